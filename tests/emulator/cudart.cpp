// A double of the CUDA runtime.
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "gpu.hpp"

namespace emulator {
namespace {

constexpr size_t kArenaBytes = size_t{16} << 30U;
constexpr size_t kAlignment = 256;

// Addresses are not reused until all are free, and the gaps between blocks are poisoned.
class Memory {
 public:
  void* allocate(size_t bytes) {
    if (live_bytes_ + bytes > controls().memory_limit ||
        used_ + bytes + 2 * kAlignment > kArenaBytes)
      return nullptr;
    char* block = base_ + used_ + kAlignment;
    const size_t taken = (bytes / kAlignment + 2) * kAlignment;
    ASAN_POISON_MEMORY_REGION(base_ + used_, taken + kAlignment);
    ASAN_UNPOISON_MEMORY_REGION(block, bytes);
    used_ += taken;
    live_bytes_ += bytes;
    controls().peak_bytes = std::max(controls().peak_bytes, live_bytes_);
    blocks_[block] = bytes;
    // Reads as NaN. It goes through the stream, since the host may not touch the block.
    queue(Work::Marker, [block, bytes] { std::memset(block, 0xFF, bytes); });
    return block;
  }

  void free(void* block) {
    const auto found = blocks_.find(static_cast<char*>(block));
    require(found != blocks_.end(), "cudaFree of a pointer that is not allocated");
    ASAN_POISON_MEMORY_REGION(block, found->second);
    live_bytes_ -= found->second;
    blocks_.erase(found);
    if (blocks_.empty()) madvise(base_, std::exchange(used_, 0), MADV_DONTNEED);
  }

  bool holds(const void* address, size_t bytes) const {
    const auto* begin = static_cast<const char*>(address);
    const auto after = blocks_.upper_bound(begin);
    return after != blocks_.begin() &&
           begin + bytes <= std::prev(after)->first + std::prev(after)->second;
  }

  void protect(int access) const { mprotect(base_, used_, access); }

 private:
  char* base_ = static_cast<char*>(
      mmap(nullptr, kArenaBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  size_t used_ = 0;
  size_t live_bytes_ = 0;
  std::map<const char*, size_t> blocks_;
};

Memory& memory() {
  static Memory instance;
  return instance;
}

struct Queued {
  Work kind;
  uint32_t correlation;
  std::function<void()> work;
};
std::vector<Queued> stream;
std::set<const void*> pinned_blocks;
char the_handle;

template <class Use>
void visit(cudaDataType type, Use use) {
  if (type == CUDA_R_16F) return use(_Float16{});
  if (type == CUDA_R_64F) return use(double{});
  use(float{});
}

}  // namespace

Controls& controls() {
  static Controls instance;
  return instance;
}

void require(bool condition, const char* complaint) {
  if (condition) return;
  std::fprintf(stderr, "emulated GPU: %s\n", complaint);
  std::abort();
}

void require_on_device(const void* address, size_t bytes) {
  require(bytes == 0 || memory().holds(address, bytes),
          "a range is not within one device allocation");
}

uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void queue(Work kind, std::function<void()> work) {
  stream.push_back({kind, note_call(), std::move(work)});
}

void drain() {
  if (stream.empty()) return;
  memory().protect(PROT_READ | PROT_WRITE);
  Work previous = Work::Wait;
  for (const Queued& item : std::exchange(stream, {})) {
    const uint64_t begin = now();
    const bool is_behind_kernel =
        std::exchange(previous, item.kind) == Work::Kernel && item.kind == Work::Kernel;
    if (!is_behind_kernel || !controls().lose_queued_kernels) item.work();
    note_work(item.kind, item.correlation, begin, now());
  }
  memory().protect(PROT_NONE);
}

std::vector<double> read(const void* device, size_t count, cudaDataType type) {
  std::vector<double> values;
  visit(type, [&]<class T>(T /*tag*/) {
    require_on_device(device, count * sizeof(T));
    values.assign(static_cast<const T*>(device), static_cast<const T*>(device) + count);
  });
  return values;
}

void write(void* device, const std::vector<double>& values, cudaDataType type) {
  visit(type, [&]<class T>(T /*tag*/) {
    require_on_device(device, values.size() * sizeof(T));
    for (size_t i = 0; i < values.size(); ++i)
      static_cast<T*>(device)[i] = static_cast<T>(values[i]);
  });
}

double scalar(const void* host, cudaDataType tensor_type) {
  return tensor_type == CUDA_R_64F ? *static_cast<const double*>(host)
                                   : *static_cast<const float*>(host);
}

}  // namespace emulator

using emulator::Work;

extern "C" {

emulator::Controls* ortdiag_emulator_controls() { return &emulator::controls(); }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}
cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "an emulated error"; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {.name = "an emulated GPU"};
  properties->major = 9;
  properties->totalGlobalMem = size_t{16} << 30U;
  // Few, so that small tensors are enough to split work across blocks, and to leave some unsplit.
  properties->multiProcessorCount = 2;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = std::min(emulator::kArenaBytes, emulator::controls().memory_limit);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** block, size_t bytes) {
  ++emulator::controls().mallocs;
  *block = emulator::memory().allocate(bytes);
  return *block ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* block) {
  emulator::drain();
  emulator::memory().free(block);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** block, size_t bytes) {
  *block = std::memset(new char[bytes], 0xFF, bytes);
  emulator::pinned_blocks.insert(*block);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* block) {
  emulator::drain();
  emulator::pinned_blocks.erase(block);
  delete[] static_cast<char*>(block);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = reinterpret_cast<cudaStream_t>(&emulator::the_handle);
  return cudaSuccess;
}
cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) {
  emulator::drain();
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  const uint32_t correlation = emulator::note_call();
  const uint64_t begin = emulator::now();
  if (!emulator::controls().ignore_waits) emulator::drain();
  emulator::note_work(Work::Wait, correlation, begin, emulator::now());
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* block, int value, size_t bytes, cudaStream_t /*stream*/) {
  emulator::require_on_device(block, bytes);
  emulator::queue(Work::Memset, [=] { std::memset(block, value, bytes); });
  return cudaSuccess;
}

// Pageable memory is staged on the way up, and makes the call block on the way down.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t /*stream*/) {
  if (kind != cudaMemcpyDeviceToHost) emulator::require_on_device(to, bytes);
  if (kind == cudaMemcpyHostToDevice) {
    const std::vector<char> staged(static_cast<const char*>(from),
                                   static_cast<const char*>(from) + bytes);
    emulator::queue(Work::Upload, [=] { std::memcpy(to, staged.data(), bytes); });
    return cudaSuccess;
  }
  emulator::require_on_device(from, bytes);
  emulator::queue(kind == cudaMemcpyDeviceToHost ? Work::Download : Work::DeviceCopy,
                  [=] { std::memcpy(to, from, bytes); });
  if (kind == cudaMemcpyDeviceToHost && !emulator::pinned_blocks.contains(to)) emulator::drain();
  return cudaSuccess;
}

// An event is the time at which the stream reached it.
cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = reinterpret_cast<cudaEvent_t>(new uint64_t(0));
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  emulator::drain();
  delete reinterpret_cast<uint64_t*>(event);
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
  emulator::queue(Work::Marker, [event] { *reinterpret_cast<uint64_t*>(event) = emulator::now(); });
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t begin, cudaEvent_t end) {
  const uint64_t from = *reinterpret_cast<uint64_t*>(begin);
  const uint64_t to = *reinterpret_cast<uint64_t*>(end);
  *milliseconds = static_cast<float>(to - from) / 1e6F;
  return from == 0 || to == 0 ? cudaErrorNotReady : cudaSuccess;
}
}
