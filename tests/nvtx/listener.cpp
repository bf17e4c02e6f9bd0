// Attaches to NVTX as Nsight Systems does, and prints each range on standard error.
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

namespace {

int push(const char* name) { return std::fprintf(stderr, "push %s\n", name); }
int pop() { return std::fputs("pop\n", stderr); }

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  NvtxFunctionTable functions = nullptr;
  unsigned count = 0;
  static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &functions, &count);
  *functions[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
  *functions[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}
