#include "ortdiag/runtime/executor.hpp"

#include <chrono>
#include <regex>

#include "crash_notice.hpp"
#include "executing_provider.hpp"
#include "loop_guard.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "sized_run.hpp"

namespace ortdiag::runtime {

class Executor::Session {
 public:
  Session(const placement::Placement& placed, backend::Backend& device, std::span<const Feed> feeds,
          Io io)
      : placement_(placed),
        backend_(device),
        provider_(placed, device),
        given_(feeds),
        feeds_(feeds) {
    translating_errors([&] {
      Ort::SessionOptions options = session_options(ORT_DISABLE_ALL, placed.model.folder());
      options.EnableProfiling((folder_.path() / "profile").c_str());
      session_ = provider_.open_session(runnable_model(placed), options);
      if (io == Io::Device) bind();
    });
  }

  timeline::Nanoseconds run() {
    results_.clear();
    // The inputs stay the same, so a model that has finished once will again.
    std::optional<LoopGuard> guard;
    std::optional<CrashNotice> notice;
    if (!has_finished_a_run_) {
      guard.emplace(placement_.graph(), given_, run_options_);
      notice.emplace(CrashNotice::Activity::Running);
    }
    const auto begin = std::chrono::steady_clock::now();
    try {
      translating_errors([&] {
        if (binding_) return session_.Run(run_options_, binding_);
        results_ = session_.Run(run_options_, feeds_.names.data(), feeds_.values.data(),
                                feeds_.values.size(), output_names_.data(), output_names_.size());
      });
    } catch (const RunError&) {
      if (guard) guard->explain_failure();
      throw;
    }
    has_finished_a_run_ = true;
    return std::chrono::nanoseconds(std::chrono::steady_clock::now() - begin).count();
  }

  std::vector<Tensor> outputs() const {
    const auto download = [&](void* to, const TensorView& from) {
      backend_.copy(to, from.data, from.bytes(), backend::Transfer::Download);
    };
    return binding_ ? to_tensors(binding_.GetOutputValues(), download)
                    : to_tensors(results_, download);
  }

  Recording recorded_run(Recorder::Detail detail, uint64_t first_region) {
    results_.clear();  // Freeing the last outputs is no part of this run.
    provider_.recorder().start(detail, first_region);
    run();
    return provider_.recorder().finish();
  }

  timeline::Nanoseconds sizing_run() {
    sizing_recording_ = recorded_run(Recorder::Detail::SizedRun, 0);
    return sizing_recording_.run.end - sizing_recording_.run.begin;
  }

  timeline::SizedRun take_sized_run() {
    const auto origin = static_cast<timeline::Nanoseconds>(session_.GetProfilingStartTimeNs());
    const Ort::AllocatedStringPtr file =
        session_.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions());
    return assemble_sized_run(placement_, sizing_recording_,
                              read_profile(file.get(), origin, placement_, sizing_recording_.run),
                              host_ends());
  }

  std::optional<Divergence> find_divergence() {
    provider_.check_nodes(true);
    run();
    provider_.check_nodes(false);
    return provider_.take_divergence();
  }

 private:
  HostEnds host_ends() const {
    HostEnds ends;
    const auto note = [](auto& by_address, const Ort::Value& value, const char* name) {
      if (value && value.HasValue() && value.IsTensor())
        by_address[value.GetTensorRawData()] = name;
    };
    for (size_t i = 0; i < feeds_.values.size(); ++i)
      note(ends.inputs, feeds_.values[i], feeds_.names[i]);
    for (size_t i = 0; i < results_.size(); ++i) note(ends.outputs, results_[i], output_names_[i]);
    return ends;
  }

  // Binding an input copies it, once, to where the model reads it. Outputs stay where they are
  // made.
  void bind() {
    binding_ = Ort::IoBinding(session_);
    for (size_t i = 0; i < feeds_.names.size(); ++i)
      binding_.BindInput(feeds_.names[i], feeds_.values[i]);
    const std::vector<Ort::ConstMemoryInfo> homes = session_.GetMemoryInfoForOutputs();
    for (size_t i = 0; i < output_names_.size(); ++i)
      binding_.BindOutput(output_names_[i], homes[i]);
  }

  template <class Body>
  void translating_errors(Body body) {
    try {
      provider_.take_failure();
      body();
    } catch (const Ort::Exception& error) {
      if (const std::exception_ptr ours = provider_.take_failure()) std::rethrow_exception(ours);
      throw_run_error(with_user_names(plain_message(error.what())));
    }
  }

  std::string with_user_names(std::string message) const {
    static const std::regex kNode(R"( node\. Name:')" + std::string(kNodeNamePrefix) +
                                  R"((\d+)' Status Message:)");
    std::string result;
    for (std::smatch match; std::regex_search(message, match, kNode);
         message = match.suffix().str()) {
      result += match.prefix().str() + " node '" +
                placement_.graph().node(std::stoul(match[1])).name + "':";
    }
    return result + message;
  }

  const placement::Placement& placement_;
  backend::Backend& backend_;
  ExecutingProvider provider_;
  TemporaryFolder folder_;
  Ort::Session session_{nullptr};
  std::span<const Feed> given_;
  OrtFeeds feeds_;
  std::vector<const char*> output_names_ = c_strings(placement_.graph().outputs);
  Ort::RunOptions run_options_;
  Ort::IoBinding binding_{nullptr};
  std::vector<Ort::Value> results_;
  Recording sizing_recording_;
  bool has_finished_a_run_ = false;
};

Executor::Executor(const placement::Placement& placement, backend::Backend& backend,
                   std::span<const Feed> feeds, Io io)
    : session_(std::make_unique<Session>(placement, backend, feeds, io)) {}

Executor::~Executor() = default;

timeline::Nanoseconds Executor::sizing_run() { return session_->sizing_run(); }
timeline::SizedRun Executor::take_sized_run() { return session_->take_sized_run(); }
timeline::Nanoseconds Executor::run() { return session_->run(); }
timeline::Run Executor::traced_run(uint64_t first_region) {
  return session_->recorded_run(Recorder::Detail::Times, first_region).run;
}
std::vector<Tensor> Executor::outputs() const { return session_->outputs(); }
std::optional<Divergence> Executor::find_divergence() { return session_->find_divergence(); }

}  // namespace ortdiag::runtime
