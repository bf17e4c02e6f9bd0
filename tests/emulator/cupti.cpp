// A double of the CUPTI calls that need a driver. It emits real record structs, which CUPTI's own
// iterator then walks.
#include <cupti.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "gpu.hpp"

namespace emulator {
namespace {

// The newest records of the CUPTI that this is built with, whose iterator steps by their sizes.
#if CUDART_VERSION >= 13000
using Kernel = CUpti_ActivityKernel10;
#else
using Kernel = CUpti_ActivityKernel9;
#endif
#if CUDART_VERSION >= 12080
using Copy = CUpti_ActivityMemcpy6;
using Wait = CUpti_ActivitySynchronization2;
#else
using Copy = CUpti_ActivityMemcpy5;
using Wait = CUpti_ActivitySynchronization;
#endif

// As on WSL, CUPTI's clock starts elsewhere and runs at another rate. Here it gains a second in
// ten.
uint64_t on_cupti_clock(uint64_t time) {
  static const uint64_t origin = time - 1'000'000'000'000;
  const uint64_t elapsed = time - origin;
  return elapsed + elapsed / 10;
}

std::set<CUpti_ActivityKind> enabled;
std::vector<std::pair<CUpti_ExternalCorrelationKind, uint64_t>> external_ids;
std::vector<std::vector<uint8_t>> records;
size_t dropped = 0;
uint32_t last_correlation = 0;
bool subscribed = false;
CUpti_BuffersCallbackRequestFunc request_buffer = nullptr;
CUpti_BuffersCallbackCompleteFunc complete_buffer = nullptr;

template <class Record>
void emit(const Record& record) {
  if (!enabled.contains(record.kind)) return;
  const auto* bytes = reinterpret_cast<const uint8_t*>(&record);
  records.emplace_back(bytes, bytes + sizeof record);
}

template <class Record>
Record timed(CUpti_ActivityKind kind, uint32_t correlation, uint64_t begin, uint64_t end) {
  Record record{};
  record.kind = kind;
  record.correlationId = correlation;
  const int64_t error =
      kind == CUPTI_ACTIVITY_KIND_SYNCHRONIZATION ? 0 : controls().gpu_clock_error;
  record.start = on_cupti_clock(begin + error);
  record.end = on_cupti_clock(end + error);
  return record;
}

}  // namespace

uint32_t note_call() {
  ++last_correlation;
  // External ids hang on API records, so there are none unless those are enabled.
  if (!external_ids.empty() && enabled.contains(CUPTI_ACTIVITY_KIND_RUNTIME)) {
    emit(CUpti_ActivityExternalCorrelation{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
                                           external_ids.back().first, external_ids.back().second,
                                           last_correlation, 0});
  }
  return last_correlation;
}

void note_work(Work kind, uint32_t correlation, uint64_t begin, uint64_t end) {
  if (kind == Work::Marker || enabled.empty()) return;
  if (kind == Work::Kernel && controls().lose_kernel_records) return;
  if (controls().records_to_drop > 0) {
    --controls().records_to_drop;
    ++dropped;
  } else if (kind == Work::Kernel) {
    auto record = timed<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, correlation, begin, end);
    record.name = "_Z15emulated_kernelv";
    emit(record);
  } else if (kind == Work::Memset) {
    emit(timed<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, correlation, begin, end));
  } else if (kind == Work::Wait) {
    auto record = timed<Wait>(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, correlation, begin, end);
    record.type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE;
    emit(record);
  } else {
    auto record = timed<Copy>(CUPTI_ACTIVITY_KIND_MEMCPY, correlation, begin, end);
    record.copyKind = kind == Work::Upload
                          ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD
                          : (kind == Work::Download ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                                    : CUPTI_ACTIVITY_MEMCPY_KIND_DTOD);
    emit(record);
  }
}

}  // namespace emulator

using namespace emulator;

extern "C" {

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc /*callback*/,
                           void* /*user_data*/) {
  if (controls().cupti_is_taken || std::exchange(subscribed, true))
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&subscribed);
  return CUPTI_SUCCESS;
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  subscribed = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  request_buffer = request;
  complete_buffer = complete;
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc /*clock*/) {
  require(
      false,
      "with a timestamp callback, CUPTI 12.6 Update 2 to 13.1 gives some kernels a time of zero");
  return CUPTI_ERROR_UNKNOWN;
}
CUptiResult cuptiGetTimestamp(uint64_t* time) {
  *time = on_cupti_clock(now());
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  enabled.insert(kind);
  return CUPTI_SUCCESS;
}
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  enabled.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                   uint64_t id) {
  external_ids.emplace_back(kind, id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind /*kind*/,
                                                  uint64_t* /*last*/) {
  require(!external_ids.empty(), "an external id was popped that was never pushed");
  external_ids.pop_back();
  return CUPTI_SUCCESS;
}

// Last record first and few to a buffer, since CUPTI promises no order.
CUptiResult cuptiActivityFlushAll(uint32_t /*flag*/) {
  constexpr int kRecordsPerBuffer = 500;
  while (!records.empty()) {
    uint8_t* buffer = nullptr;
    size_t size = 0;
    size_t most_records = 0;
    request_buffer(&buffer, &size, &most_records);
    require(reinterpret_cast<uintptr_t>(buffer) % 8 == 0, "a CUPTI buffer is not aligned");
    size_t used = 0;
    for (int i = 0; i < kRecordsPerBuffer && !records.empty(); ++i) {
      used = std::ranges::copy(records.back(), buffer + used).out - buffer;
      records.pop_back();
    }
    complete_buffer(nullptr, 0, buffer, size, used);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/,
                                              size_t* count) {
  *count = std::exchange(dropped, 0);
  return CUPTI_SUCCESS;
}
}
