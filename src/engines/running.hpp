// What the engines that run a model share.
#pragma once
#include <chrono>

#include "placed_model.hpp"

namespace ortdiag::engines {

// Says why ONNX Runtime should not be asked to run the model, if it should not.
std::optional<std::string> why_too_large(const graph::Model& model, const Schedule& schedule);
std::optional<std::string> why_too_new(const graph::Model& model);
std::optional<std::string> why_not_loadable(const placement::Placement& placement);
// An estimate, with a warning that gives that reason.
std::unique_ptr<Session> estimate_instead(PlacedModel model, const std::string& why,
                                          const SessionConfig& config, const Progress& progress);

// A default may not suit the model, as with a sequence longer than its position table. So while
// `observe` throws RunError, other defaults are tried. The result gains the inputs' description.
Observation try_default_sizes(const graph::Model& model, const inputs::InputRequest& request,
                              const Progress& progress,
                              const std::function<Observation(inputs::Inputs)>& observe);

class Budget {
 public:
  explicit Budget(double seconds) : seconds_(seconds) {}

  // Whether a run as long as the last would end within that share of the budget.
  bool allows(double share) const {
    return elapsed() + static_cast<double>(last_) * 1e-9 <= share * seconds_;
  }
  void record(timeline::Nanoseconds latency) { last_ = latency; }
  double elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  double seconds_;
  timeline::Nanoseconds last_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

inline double microseconds(timeline::Nanoseconds time) { return static_cast<double>(time) / 1e3; }

// By duration. These are the typical runs.
std::vector<timeline::Run> middle_half(std::vector<timeline::Run> runs);

// The mock GPU computes nothing. So its reports carry a warning, and its outputs are checked only
// if that is forced.
Notes notes_on_gpu(const std::string& gpu);
bool wants_check(CheckOutputs check, const std::optional<std::string>& gpu);

// Of a short budget, a slow tracer or a faulty one. The remedy is for the last.
Notes notes_on_timing(const observation::Timing& timing, const std::string& remedy);

struct Agreement {
  double error = 0;
  bool is_within_rounding = true;
};
Agreement agreement_of(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected);

}  // namespace ortdiag::engines
