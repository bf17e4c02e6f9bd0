#include <fmt/format.h>

#include <algorithm>

#include "checks.hpp"

namespace ortdiag::findings {
namespace {

void check_cpu_spinning(const Evidence& evidence, Findings& findings) {
  const auto found = [&](const Rule& rule) { return has_finding(findings, rule); };
  const bool has_cpu_nodes =
      !std::ranges::all_of(evidence.placement.nodes, &placement::PlacedNode::on_cuda);
  if (!has_cpu_nodes || found(kCpuFallback) || !(found(kLoopSync) || found(kLaunchBound))) return;

  std::string message =
      "If the CPU shows 100% while the GPU idles, that is waiting and not model work: idle ONNX "
      "Runtime threads spin, and the thread that calls run() stays busy launching and waiting for "
      "the GPU.";
  if (evidence.seen.busy_cores)
    message += fmt::format(" The timed runs kept {:.1f} cores busy (measured).",
                           *evidence.seen.busy_cores);
  add(findings, kCpuSpinning, Severity::Info, {}, message,
      "Stop the idle threads from spinning. It frees their cores, though not the calling "
      "thread's.\n"
      "    options = ort.SessionOptions()\n"
      "    options.add_session_config_entry(\"session.intra_op.allow_spinning\", \"0\")\n"
      "    options.intra_op_num_threads = 1  # shape arithmetic needs no more\n"
      "    session = ort.InferenceSession(path, options, providers=[\"CUDAExecutionProvider\"])");
}

}  // namespace

const Rule kCpuSpinning{
    .about =
        {.code = "cpu-spinning",
         .title = "A busy CPU that is only waiting",
         .finds = "A model with shape arithmetic and no fallback, whose GPU idles because of small "
                  "launches or a loop. Never a warning.",
         .matters = "A CPU at 100% beside an idle GPU looks like a fallback. Here it is ONNX "
                    "Runtime's idle threads, which wait by spinning, and the calling thread, which "
                    "launches kernels.",
         .remedy =
             "Set `session.intra_op.allow_spinning` to 0 and `intra_op_num_threads` to 1. That "
             "frees cores; it does not shorten the run."},
    .needs = Needs::Edges,
    .check = check_cpu_spinning};

}  // namespace ortdiag::findings
