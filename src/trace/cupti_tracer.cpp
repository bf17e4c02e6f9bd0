// Holds CUPTI for the length of a trace and collects its buffers. They are decoded afterwards,
// outside the runs.

#include <array>
#include <mutex>
#include <utility>

#include "cupti_records.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/trace/tracer.hpp"

namespace ortdiag::trace {
namespace {

// External correlation hangs on the API records, and libraries launch through either API.
// CONCURRENT_KERNEL, since plain KERNEL serialises the GPU.
constexpr std::array kKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                            CUPTI_ACTIVITY_KIND_MEMCPY,
                            CUPTI_ACTIVITY_KIND_MEMSET,
                            CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                            CUPTI_ACTIVITY_KIND_RUNTIME,
                            CUPTI_ACTIVITY_KIND_DRIVER,
                            CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION};
// Thousands of launches: CUPTI rarely has to ask for another during a run.
constexpr size_t kBufferBytes = size_t{4} << 20U;

struct alignas(8) Block {
  std::array<uint8_t, kBufferBytes> bytes;
};
struct FilledBlock {
  std::unique_ptr<Block> block;
  size_t used;
};

// CUPTI's callbacks take no context, and may come on a thread of its own.
std::mutex filled_mutex;
std::vector<FilledBlock> filled_blocks;

void CUPTIAPI lend_buffer(uint8_t** buffer, size_t* size, size_t* most_records) {
  auto* block = new (std::nothrow) Block;
  *buffer = reinterpret_cast<uint8_t*>(block);
  *size = block ? kBufferBytes : 0;  // With no buffer CUPTI drops records, and counts them.
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer,
                          size_t /*size*/, size_t used) {
  const std::scoped_lock lock(filled_mutex);
  filled_blocks.push_back({std::unique_ptr<Block>(reinterpret_cast<Block*>(buffer)), used});
}

// The lock is held only here: a flush calls take_buffer, and would deadlock under it.
std::vector<FilledBlock> drain_blocks() {
  const std::scoped_lock lock(filled_mutex);
  return std::exchange(filled_blocks, {});
}

void check(CUptiResult status, const char* call) {
  if (status == CUPTI_SUCCESS) return;
  if (status == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    throw EnvironmentError("another profiler holds it, so run ortdiag outside that profiler");
  const char* why = "an unknown error";
  cuptiGetResultString(status, &why);
  throw EnvironmentError(std::string(call) + " failed: " + why);
}

struct ReleaseCupti {
  void operator()(CUpti_SubscriberHandle subscriber) const noexcept {
    for (const CUpti_ActivityKind kind : kKinds) cuptiActivityDisable(kind);
    cuptiUnsubscribe(subscriber);
  }
};

// CUPTI could be handed our clock, but from 12.6 Update 2 to 13.1 it then gives some kernels a time
// of zero.
backend::ClockPair read_both_clocks() {
  constexpr int kTries = 5;
  backend::ClockPair best;
  backend::Nanoseconds shortest = INT64_MAX;
  for (int i = 0; i < kTries; ++i) {
    uint64_t theirs = 0;
    const backend::Nanoseconds before = backend::now();
    check(cuptiGetTimestamp(&theirs), "cuptiGetTimestamp");
    const backend::Nanoseconds taken = backend::now() - before;
    // The quickest reading is the one that nothing interrupted.
    if (taken < shortest) best = {theirs, before + taken / 2};
    shortest = std::min(shortest, taken);
  }
  return best;
}

class CuptiTracer : public Tracer {
 public:
  explicit CuptiTracer(bool keeps_records) : keeps_records_(keeps_records) {
    // Subscribing is how CUPTI reveals that it already has a client.
    CUpti_SubscriberHandle subscriber = nullptr;
    check(cuptiSubscribe(&subscriber, nullptr, nullptr), "cuptiSubscribe");
    subscriber_.reset(subscriber);
    drain_blocks();  // What an abandoned trace left behind.
    check(cuptiActivityRegisterCallbacks(lend_buffer, take_buffer),
          "cuptiActivityRegisterCallbacks");
    for (const CUpti_ActivityKind kind : kKinds)
      check(cuptiActivityEnable(kind), "cuptiActivityEnable");
    start_ = read_both_clocks();
  }

  void enter(uint64_t region, backend::ActivityKind /*expected*/) override {
    check(cuptiActivityPushExternalCorrelationId(kRegionKind, region),
          "cuptiActivityPushExternalCorrelationId");
  }

  void leave() override { cuptiActivityPopExternalCorrelationId(kRegionKind, nullptr); }

  backend::Trace finish() override {
    backend::CuptiRecords records{.start = start_, .end = read_both_clocks()};
    check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "cuptiActivityFlushAll");
    size_t dropped = 0;
    check(cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped),
          "cuptiActivityGetNumDroppedRecords");
    for (const auto& [block, used] : drain_blocks()) {
      if (used > 0) records.buffers.emplace_back(block->bytes.begin(), block->bytes.begin() + used);
    }
    copy_kernel_names(records);
    backend::Trace trace = decode(records);
    // The decoder also notices some of the records that CUPTI has counted.
    trace.dropped_records = std::max<uint64_t>(trace.dropped_records, dropped);
    if (keeps_records_) trace.records = std::move(records);
    return trace;
  }

 private:
  bool keeps_records_;
  backend::ClockPair start_;
  std::unique_ptr<std::remove_pointer_t<CUpti_SubscriberHandle>, ReleaseCupti> subscriber_;
};

}  // namespace

std::unique_ptr<Tracer> start_cupti_tracer(bool keeps_records) {
  return std::make_unique<CuptiTracer>(keeps_records);
}

}  // namespace ortdiag::trace
