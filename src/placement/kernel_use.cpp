#include "ortdiag/placement/kernel_use.hpp"

#include <algorithm>

#include "kernel_paths.hpp"
#include "ortdiag/placement/placed_shapes.hpp"

namespace ortdiag::placement {
namespace {

using graph::Node;
using graph::NodeId;

class KernelPredictor {
 public:
  KernelPredictor(const Placement& placement, const graph::Shapes& shapes)
      : placement_(placement), model_{placement.graph(), shapes}, uses_(placement.nodes.size()) {}

  std::vector<KernelUse> predict() && {
    for (NodeId id = 0; id < uses_.size(); ++id) {
      const Node& node = model_.graph.node(id);
      follow_sequences(id);
      if (!placement_.nodes[id].on_cuda() || is_memcpy(node.op) || node.has_subgraphs()) continue;
      uses_[id] =
          look_up(works_on_sequences(node) ? sequence_path(node) : choose_path(model_, node));
    }
    // An inner loop comes after the one that holds it, and is part of its work.
    for (NodeId id = uses_.size(); id-- > 0;) {
      if (placement_.nodes[id].on_cuda() && model_.graph.node(id).op.is("Loop"))
        uses_[id] = loop_use(id);
    }
    return std::move(uses_);
  }

 private:
  KernelUse look_up(const KernelPath& path) const {
    const PathRecord* record = placement_.release->path(path.name);
    if (!record || record->state == PathRecord::State::Fails) return {path.name, {.launches = 1}};
    KernelUse use{path.name, record->fixed};
    use.effort.add(record->for_each_unit, path.units);
    // Every release gives a row to one block, which only the sizes make slow.
    if (record->state == PathRecord::State::IsSlow || path.slow == SlowKernel::FewRows) {
      use.slow = path.slow;
      use.serial_length = path.serial_length;
    }
    return use;
  }

  int64_t iterations(NodeId loop) const {
    const auto found = model_.shapes.trip_counts.find(loop);
    if (found == model_.shapes.trip_counts.end()) return 1;
    const int64_t most = found->second.most.constant().value_or(1);
    return found->second.is_exact || most <= kLargestRealLimit ? std::max<int64_t>(most, 0) : 1;
  }

  // ONNX Runtime waits for the stream after each iteration, since it must read the condition. At
  // the end it copies each carried tensor, and each iteration's part of a scan output.
  KernelUse loop_use(NodeId id) const {
    const Node& loop = model_.graph.node(id);
    bool queues_work = false;
    int64_t downloads = 0;
    for (NodeId inner = id + 1; inner < model_.graph.end_of(id); ++inner) {
      queues_work = queues_work || uses_[inner].effort.launches > 0;
      const Node& node = model_.graph.node(inner);
      if (node.parent == id && node.op.is("MemcpyToHost")) downloads = 1;
    }
    KernelUse use;
    if (queues_work) use.effort.add({.waits = 1 + downloads}, iterations(id));
    for (size_t i = 0; i < loop.outputs.size(); ++i) {
      if (!model_.shapes.of(loop.outputs[i]).is_plain_tensor()) continue;
      const bool is_carried = i + 2 < loop.inputs.size();
      use.effort.add({.launches = 1}, is_carried ? 1 : iterations(id));
    }
    return use;
  }

  bool works_on_sequences(const Node& node) const {
    const auto is_sequence = [&](const std::string& tensor) {
      return model_.shapes.of(tensor).kind == graph::ValueKind::Sequence;
    };
    return is_sequence(node.input(0)) || is_sequence(node.output());
  }

  double length_of(const std::string& sequence) const {
    const auto found = lengths_.find(sequence);
    return found == lengths_.end() ? 1 : found->second;
  }

  // Inside a loop, a sequence that grows has its mean length.
  void follow_sequences(NodeId id) {
    const Node& node = model_.graph.node(id);
    if (node.op.is("SequenceEmpty")) lengths_[node.output()] = 0;
    if (node.op.is("SequenceConstruct"))
      lengths_[node.output()] = static_cast<double>(node.inputs.size());
    if (node.op.is("SequenceInsert")) lengths_[node.output()] = length_of(node.input(0)) + 1;
    if (!node.op.is("Loop") || node.subgraphs.empty()) return;
    const std::vector<std::string>& body_inputs = node.subgraphs[0].inputs;
    for (size_t i = 2; i < std::min(node.inputs.size(), body_inputs.size()); ++i) {
      if (!lengths_.contains(node.inputs[i])) continue;
      const auto inserts = [&](const graph::Use& use) {
        return model_.graph.node(use.node).op.is("SequenceInsert");
      };
      const bool grows = std::ranges::any_of(model_.graph.uses(body_inputs[i]), inserts);
      const double added = grows ? static_cast<double>(iterations(id)) : 0;
      const double at_first = length_of(node.inputs[i]);
      lengths_[body_inputs[i]] = at_first + std::max(added - 1, 0.0) / 2;
      lengths_[node.output(i - 2)] = at_first + added;
    }
  }

  // These kernels copy every tensor of the sequence.
  KernelPath sequence_path(const Node& node) const {
    constexpr double kLongest = 1e9;
    const auto length = static_cast<int64_t>(std::min(length_of(node.input(0)), kLongest));
    if (node.op.is("SequenceEmpty") || node.op.is("SequenceLength")) return {"no-kernel"};
    if (node.op.is("SequenceConstruct")) return {"sequence-construct", std::ssize(node.inputs)};
    if (node.op.is("SequenceInsert")) return {"sequence-insert", length};
    if (node.op.is("SequenceAt")) return {};
    return {"sequence-concat", length};
  }

  const Placement& placement_;
  graph::Matcher model_;
  std::vector<KernelUse> uses_;
  std::unordered_map<std::string, double> lengths_;
};

}  // namespace

std::vector<KernelUse> predict_kernel_uses(const Placement& placement,
                                           const graph::Shapes& shapes) {
  return KernelPredictor(placement, shapes).predict();
}

}  // namespace ortdiag::placement
