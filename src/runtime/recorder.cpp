#include "recorder.hpp"

#include <utility>

namespace ortdiag::runtime {
namespace {

std::vector<TensorView> views(const std::vector<OrtInvocation::Argument>& arguments) {
  std::vector<TensorView> result;
  result.reserve(arguments.size());
  for (const OrtInvocation::Argument& argument : arguments) result.push_back(argument.view);
  return result;
}

}  // namespace

timeline::StepSize measure_step(const Operation& op, std::span<const TensorView> inputs,
                                std::span<const TensorView> outputs) {
  const auto first = [](std::span<const TensorView> tensors) {
    return tensors.empty() ? timeline::Shaped{}
                           : timeline::Shaped{tensors[0].dtype, to_shape(tensors[0].shape)};
  };
  return {graph::count_work(op, inputs, outputs), first(inputs), first(outputs)};
}

void Recorder::start(Detail detail, uint64_t first_region) {
  detail_ = detail;
  first_region_ = first_region;
  recording_ = {};
  names_.clear();
  unnamed_uploads_.clear();
  recording_.run.begin = backend::now();
}

Recording Recorder::finish() {
  recording_.run.end = backend::now();
  detail_.reset();
  return std::move(recording_);
}

void Recorder::open_step(timeline::StepKind kind, std::optional<graph::NodeId> node,
                         backend::ActivityKind expected) {
  std::vector<timeline::Step>& steps = recording_.run.steps;
  if (detail_ == Detail::SizedRun) backend_.take_routines();  // Those of earlier work.
  steps.push_back({.kind = kind, .node = node, .begin = backend::now()});
  backend_.enter(first_region_ + steps.size() - 1, expected);
}

void Recorder::close_step() {
  backend_.leave();
  recording_.run.steps.back().end = backend::now();
  if (detail_ != Detail::SizedRun) return;
  recording_.sizes.emplace_back();
  recording_.copies.emplace_back();
}

void Recorder::note_node(const graph::Node& node, const OrtInvocation& invocation) {
  if (detail_ != Detail::SizedRun) return;
  const std::vector<TensorView> inputs = views(invocation.inputs());
  const std::vector<TensorView> outputs = views(invocation.outputs());
  recording_.sizes.back() = measure_step(node.op, inputs, outputs);
  recording_.sizes.back().routines = backend_.take_routines();

  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto upload = unnamed_uploads_.extract(inputs[i].data);
    if (!upload) continue;
    if (std::optional<SeenCopy>& copy = recording_.copies[upload.mapped()])
      copy->tensor = node.inputs[i];
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    names_[outputs[i].data] = node.outputs[i];
    unnamed_uploads_.erase(outputs[i].data);
  }
}

void Recorder::note_copy(const TensorView& from, const TensorView& to, bool to_device) {
  if (detail_ != Detail::SizedRun) return;
  SeenCopy copy{to_device, from.bytes(), to_device ? from.data : to.data};
  // A download is named after the node that wrote it, and an upload after the node that goes on to
  // read it.
  if (to_device) {
    unnamed_uploads_[to.data] = recording_.copies.size() - 1;
    names_.erase(to.data);
  } else if (const auto known = names_.find(from.data); known != names_.end()) {
    copy.tensor = known->second;
  }
  recording_.sizes.back().work.bytes = static_cast<double>(copy.bytes);
  recording_.copies.back() = std::move(copy);
}

}  // namespace ortdiag::runtime
