#pragma once
#include <optional>
#include <unordered_map>

#include "invocation.hpp"
#include "ortdiag/timeline/timeline.hpp"

namespace ortdiag::runtime {

// One transfer between host and device, before it is known what it belongs to.
struct SeenCopy {
  bool to_device = false;
  size_t bytes = 0;
  const void* host_address = nullptr;
  std::optional<std::string> tensor;
};

struct Recording {
  timeline::Run run;
  // In a sized run, one of each for every step.
  std::vector<timeline::StepSize> sizes;
  std::vector<std::optional<SeenCopy>> copies;
};

// Notes the provider's steps between start() and finish(), and costs nothing at other times.
class Recorder {
 public:
  enum class Detail : uint8_t { Times, SizedRun };

  explicit Recorder(backend::Backend& backend) : backend_(backend) {}

  void start(Detail detail, uint64_t first_region);
  Recording finish();

  template <class Body>
  void step(timeline::StepKind kind, std::optional<graph::NodeId> node,
            backend::ActivityKind expected, Body body) {
    if (!detail_) return body();
    open_step(kind, node, expected);
    try {
      body();
    } catch (...) {
      close_step();
      throw;
    }
    close_step();
  }

  // These describe the step that has just ended. They do nothing outside a sized run.
  void note_node(const graph::Node& node, const OrtInvocation& invocation);
  void note_copy(const TensorView& from, const TensorView& to, bool to_device);

 private:
  void open_step(timeline::StepKind kind, std::optional<graph::NodeId> node,
                 backend::ActivityKind expected);
  void close_step();

  backend::Backend& backend_;
  std::optional<Detail> detail_;
  uint64_t first_region_ = 0;
  Recording recording_;
  // Copies that no node makes come with addresses only, so these follow names through memory.
  std::unordered_map<const void*, std::string> names_;
  std::unordered_map<const void*, size_t> unnamed_uploads_;
};

timeline::StepSize measure_step(const Operation& op, std::span<const TensorView> inputs,
                                std::span<const TensorView> outputs);

}  // namespace ortdiag::runtime
