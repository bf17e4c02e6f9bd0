// Times each region between two CUDA events. Unlike CUPTI's figures, these include the gaps between
// its launches.
#include <vector>

#include "ortdiag/core/error.hpp"
#include "tracer.hpp"

namespace ortdiag::cuda {
namespace {

class EventTracer : public Tracer {
 public:
  EventTracer(Device& device, std::string why_not_cupti)
      : stream_(device.stream()), why_not_cupti_(std::move(why_not_cupti)) {
    device.synchronize();
    marks_.emplace_back(stream_);
    device.synchronize();
    origin_ = backend::now();
  }

  void enter(uint64_t region, backend::ActivityKind expected) override {
    regions_.push_back({.kind = expected, .name = "between CUDA events", .region = region});
    marks_.emplace_back(stream_);
  }

  void leave() override { marks_.emplace_back(stream_); }

  backend::Trace finish() override {
    // Stepping from mark to mark keeps the precision that a float of milliseconds loses over a long
    // trace.
    backend::Nanoseconds time = origin_;
    for (size_t i = 1; i < marks_.size(); ++i) {
      time += marks_[i].since(marks_[i - 1]);
      backend::Activity& region = regions_[(i - 1) / 2];
      backend::Nanoseconds& bound = i % 2 == 1 ? region.begin : region.end;
      bound = time;
    }
    std::erase_if(regions_,
                  [](const auto& region) { return region.kind == backend::ActivityKind::Wait; });
    return {backend::TraceSource::CudaEvents, why_not_cupti_, std::move(regions_)};
  }

 private:
  cudaStream_t stream_;
  std::string why_not_cupti_;
  backend::Nanoseconds origin_ = 0;
  std::vector<Event> marks_;  // The origin, then two for each region.
  std::vector<backend::Activity> regions_;
};

}  // namespace

std::unique_ptr<Tracer> start_event_tracer(Device& device, std::string why_not_cupti) {
  return std::make_unique<EventTracer>(device, std::move(why_not_cupti));
}

std::unique_ptr<Tracer> start_tracer(Device& device) {
  if (!device.options().cupti) return start_event_tracer(device, "it was switched off");
  try {
    return trace::start_cupti_tracer(device.options().keeps_records);
  } catch (const EnvironmentError& refusal) {
    return start_event_tracer(device, refusal.what());
  }
}

}  // namespace ortdiag::cuda
