#pragma once
#include "device.hpp"
#include "ortdiag/runtime/values.hpp"

namespace ortdiag::runner {

// One session of the user's ONNX Runtime. There is a method for each Command, in their order.
class ModelRunner {
 public:
  std::string load(const std::filesystem::path& library);
  void configure(const ProviderOptions& provider_options);
  void open(const SessionRequest& request);
  void feed(std::vector<inputs::Feed> feeds, bool on_device);
  Runs run(const RunRequest& request);
  std::string start_trace();
  TraceResult finish_trace();
  std::vector<Tensor> outputs() const;
  Machine read_machine() const { return device_->read_machine(); }

 private:
  void bind_on_device();
  double time_one_run();

  std::filesystem::path provider_library_;
  int device_id_ = 0;
  std::unique_ptr<Device> device_;
  Ort::Env environment_{nullptr};
  Ort::SessionOptions options_{nullptr};
  Ort::Session session_{nullptr};
  std::vector<inputs::Feed> feeds_;
  std::unique_ptr<runtime::OrtFeeds> inputs_;
  std::vector<std::string> output_names_;
  std::vector<Ort::Value> outputs_;
  Ort::IoBinding binding_{nullptr};
  std::string profile_prefix_;
  bool is_tracing_ = false;
};

}  // namespace ortdiag::runner
