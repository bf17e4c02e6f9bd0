// Copies that have no Memcpy node happen where a graph begins and ends: ONNX Runtime brings each
// value that goes in to the side that reads it, and each that comes out to the side that asked for
// it. A subgraph does so on every iteration.
#include "predicted_run.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>

#include "ortdiag/core/byte_count.hpp"
#include "ortdiag/placement/placed_shapes.hpp"

namespace ortdiag::engines {
namespace {

using graph::NodeId;
using timeline::CopyKind;
using timeline::StepKind;

enum class Side : uint8_t { Host, Device };

// Past these, counts and sizes are taken as unknown, which keeps their products within 64 bits.
constexpr int64_t kMostRepeats = 1'000'000'000;
constexpr double kMostElements = 1e14;

// The main graph or one subgraph.
struct Scope {
  NodeId begin = 0;
  NodeId end = 0;
  int64_t repeats = 1;
  std::unordered_map<std::string, Side> read_on;  // For what its own nodes read.
  std::unordered_map<std::string, Side> arrived;  // For what came in from outside.
};

class RunPredictor {
 public:
  RunPredictor(const placement::Placement& placement, const graph::Shapes& shapes, bool io_on_host)
      : placement_(placement), graph_(placement.graph()), shapes_(shapes) {
    for (NodeId id = 0; id < graph_.nodes().size(); ++id) {
      const graph::Node& node = graph_.node(id);
      if (!placement::is_memcpy(node.op)) continue;
      memcpy_sites_[id] = sized_run_.copies.size();
      sized_run_.copies.push_back({graph::user_name(placement::copied_tensor(node)),
                                   CopyKind::Internal, node.op.is("MemcpyFromHost"), id,
                                   bytes_of(node.input(0))});
    }
    Scope main = open_scope(0, graph_.nodes().size(), 1);
    note_captured_inputs(main);
    for (const std::string& input : graph_.inputs) {
      const auto read = main.read_on.find(input);
      const Side side = main.arrived[input] =
          read == main.read_on.end() ? Side::Host : read->second;
      if (io_on_host) move(input, Side::Host, side, CopyKind::Input, std::nullopt, 1);
    }
    walk(main);
    for (const std::string& output : graph_.outputs) {
      if (io_on_host && graph_.producer(output))
        move(output, side_of(output, main), Side::Host, CopyKind::Output, std::nullopt, 1);
    }
  }

  timeline::SizedRun take() && { return std::move(sized_run_); }

 private:
  std::optional<Shape> shape_of(const std::string& tensor) const {
    const graph::Inferred& inferred = shapes_.of(tensor);
    std::optional<Shape> shape =
        inferred.kind == graph::ValueKind::Tensor ? inferred.fixed_shape() : std::nullopt;
    if (!shape || inferred.dtype == DType::Undefined) return std::nullopt;
    double elements = 1;
    for (const int64_t length : *shape)
      elements *= static_cast<double>(std::max<int64_t>(length, 1));
    return elements <= kMostElements ? shape : std::nullopt;
  }

  std::optional<size_t> bytes_of(const std::string& tensor) const {
    const std::optional<Shape> shape = shape_of(tensor);
    return shape ? std::optional(storage_bytes(shapes_.of(tensor).dtype, element_count(*shape)))
                 : std::nullopt;
  }

  Side side_of_node(NodeId id) const {
    return placement_.nodes[id].on_cuda() ? Side::Device : Side::Host;
  }

  Side side_of(const graph::Use& use) const {
    const placement::KernelDef* kernel = placement_.nodes[use.node].kernel;
    const bool on_host = graph_.node(use.node).op.is("MemcpyFromHost") ||
                         (kernel && kernel->reads_on_host(use.input));
    return on_host ? Side::Host : side_of_node(use.node);
  }

  Side side_of_result(NodeId id, const std::string& tensor) const {
    const graph::Node& node = graph_.node(id);
    const placement::KernelDef* kernel = placement_.nodes[id].kernel;
    const size_t index = std::ranges::find(node.outputs, tensor) - node.outputs.begin();
    return node.op.is("MemcpyToHost") || (kernel && kernel->writes_on_host(index))
               ? Side::Host
               : side_of_node(id);
  }

  Side side_of(const std::string& tensor, const Scope& scope) {
    if (const auto arrived = scope.arrived.find(tensor); arrived != scope.arrived.end())
      return arrived->second;
    if (const auto producer = graph_.producer(tensor)) return side_of_result(*producer, tensor);
    // An initializer is loaded where the outermost of its readers wants it.
    const auto [known, is_new] = initializers_.try_emplace(tensor, Side::Host);
    if (const auto uses = graph_.uses(tensor); is_new && !uses.empty()) {
      known->second = side_of(
          std::ranges::min(uses, {}, [&](const graph::Use& use) { return depth(use.node); }));
    }
    return known->second;
  }

  int depth(NodeId id) const {
    return graph_.node(id).parent ? 1 + depth(*graph_.node(id).parent) : 0;
  }

  Scope open_scope(NodeId begin, NodeId end, int64_t repeats) const {
    Scope scope{begin, end, repeats};
    for (NodeId id = begin; id < end; id = graph_.end_of(id)) {
      const std::vector<std::string>& inputs = graph_.node(id).inputs;
      for (size_t i = 0; i < inputs.size(); ++i) scope.read_on[inputs[i]] = side_of({id, i});
    }
    return scope;
  }

  // An input that only subgraphs read goes to the side of the nodes that hold them, or stays if
  // those differ.
  void note_captured_inputs(Scope& main) const {
    std::unordered_map<std::string, Side> captured;
    for (NodeId id = main.begin; id < main.end; id = graph_.end_of(id)) {
      if (!graph_.node(id).has_subgraphs()) continue;
      for (const std::string& tensor : graph_.captured(id)) {
        captured.try_emplace(tensor, side_of_node(id));
        Side& side = captured.at(tensor);
        side = std::min(side, side_of_node(id));
      }
    }
    main.read_on.merge(captured);
  }

  void add_copy_step(size_t site, int64_t repeats) {
    timeline::Copy& copy = sized_run_.copies[site];
    const auto bytes = static_cast<double>(copy.bytes.value_or(0));
    copy.count += repeats;
    copy.total_bytes = capped_bytes(bytes * static_cast<double>(copy.count));
    sized_run_.run.steps.push_back({StepKind::Copy, copy.node, site});
    sized_run_.sizes.push_back(
        {.work = {0, bytes}, .repeats = repeats, .is_known = copy.bytes.has_value()});
  }

  void move(const std::string& tensor, Side from, Side to, CopyKind kind,
            std::optional<NodeId> node, int64_t repeats) {
    if (from == to || bytes_of(tensor) == 0 || repeats == 0) return;
    sized_run_.copies.push_back(
        {graph::user_name(tensor), kind, to == Side::Device, node, bytes_of(tensor)});
    add_copy_step(sized_run_.copies.size() - 1, repeats);
  }

  timeline::StepSize size_of(const graph::Node& node, int64_t repeats) const {
    bool is_known = true;
    const auto shaped = [&](const std::vector<std::string>& tensors) {
      std::vector<timeline::Shaped> all(std::max<size_t>(tensors.size(), 1));
      for (size_t i = 0; i < tensors.size(); ++i) {
        if (std::optional<Shape> shape = shape_of(tensors[i])) {
          all[i] = {shapes_.of(tensors[i]).dtype, std::move(*shape)};
        } else if (!tensors[i].empty() && (i == 0 || !graph_.uses(tensors[i]).empty())) {
          is_known = false;
        }
      }
      return all;
    };
    const auto views = [](const std::vector<timeline::Shaped>& tensors) {
      std::vector<TensorView> all;
      for (const timeline::Shaped& tensor : tensors) all.push_back({tensor.dtype, tensor.shape});
      return all;
    };
    const std::vector<timeline::Shaped> inputs = shaped(node.inputs);
    const std::vector<timeline::Shaped> outputs = shaped(node.outputs);
    if (is_known)
      return {graph::count_work(node.op, views(inputs), views(outputs)), inputs[0], outputs[0],
              repeats};
    // A view costs nothing, whatever its size.
    const std::array<TensorView, 1> scalar{{{DType::Float}}};
    return {{},
            inputs[0],
            outputs[0],
            repeats,
            graph::count_work({node.op.domain, node.op.type}, scalar, scalar).bytes == 0};
  }

  void walk(const Scope& scope) {
    for (NodeId id = scope.begin; id < scope.end; id = graph_.end_of(id)) {
      const graph::Node& node = graph_.node(id);
      if (placement::is_memcpy(node.op)) {
        add_copy_step(memcpy_sites_.at(id), scope.repeats);
        continue;
      }
      const bool on_cuda = placement_.nodes[id].on_cuda();
      sized_run_.run.steps.push_back({.kind = on_cuda ? StepKind::CudaNode : StepKind::CpuNode,
                                      .node = id,
                                      .seen_by_profiler = node.has_subgraphs()});
      sized_run_.sizes.push_back(size_of(node, scope.repeats));
      if (node.has_subgraphs()) walk_subgraph(id, scope);
    }
  }

  std::pair<NodeId, NodeId> nodes_of_branch(NodeId id, size_t branch) const {
    const NodeId end = graph_.end_of(id);
    NodeId first = id + 1;
    while (first < end && graph_.node(first).branch < branch) first = graph_.end_of(first);
    NodeId last = first;
    while (last < end && graph_.node(last).branch == branch) last = graph_.end_of(last);
    return {first, last};
  }

  // In launches, of which a megabyte or ten million operations take about as long as one.
  double weigh_branch(NodeId id, size_t branch) const {
    const auto [begin, end] = nodes_of_branch(id, branch);
    double weight = 0;
    for (NodeId inner = begin; inner < end; ++inner) {
      const timeline::StepSize size = size_of(graph_.node(inner), 1);
      if (size.work.bytes > 0 || !size.is_known)
        weight += 1 + size.work.bytes / 1e6 + size.work.flops / 1e7;
    }
    return weight;
  }

  // The larger branch stands in for one that the data chooses.
  size_t choose_branch(NodeId id) {
    const graph::Node& node = graph_.node(id);
    if (!node.op.is("If") || node.subgraphs.size() != 2) return 0;
    const std::optional<Tensor> condition = shapes_.of(node.input(0)).value();
    if (condition && condition->view().count() == 1)
      return node.branch_for(element(condition->view(), 0) != 0);
    sized_run_.guessed.push_back(id);
    return weigh_branch(id, 0) >= weigh_branch(id, 1) ? 0 : 1;
  }

  int64_t count_trips(NodeId id, int64_t outer_repeats) {
    if (graph_.node(id).op.is("If")) return 1;
    const auto found = shapes_.trip_counts.find(id);
    const graph::TripCount iterations =
        found == shapes_.trip_counts.end() ? graph::TripCount{} : found->second;
    const std::optional<int64_t> most = iterations.most.constant();
    const int64_t room = kMostRepeats / outer_repeats;
    if (most && iterations.is_exact && *most <= room) return *most;
    sized_run_.guessed.push_back(id);
    return most && (iterations.is_exact || *most <= placement::kLargestRealLimit)
               ? std::min(*most, room)
               : 1;
  }

  void walk_subgraph(NodeId id, const Scope& outer) {
    const graph::Node& node = graph_.node(id);
    const size_t branch = choose_branch(id);
    const auto [begin, end] = nodes_of_branch(id, branch);
    Scope scope = open_scope(begin, end, outer.repeats * count_trips(id, outer.repeats));
    if (scope.repeats == 0) return;

    const auto bring_in = [&](const std::string& tensor, Side from) {
      const auto read = scope.read_on.find(tensor);
      const Side to = scope.arrived[tensor] = read == scope.read_on.end() ? from : read->second;
      move(tensor, from, to, CopyKind::Implicit, id, scope.repeats);
    };
    // A Loop counts its iterations and tests its condition on the host.
    const graph::Subgraph& body = node.subgraphs[branch];
    for (size_t i = 0; i < body.inputs.size(); ++i)
      bring_in(body.inputs[i], node.op.is("Loop") && i < 2 ? Side::Host : side_of_node(id));
    for (const std::string& tensor : graph_.captured(id)) bring_in(tensor, side_of(tensor, outer));
    walk(scope);
    for (size_t i = 0; i < body.outputs.size(); ++i) {
      move(body.outputs[i], side_of(body.outputs[i], scope),
           node.op.is("Loop") && i == 0 ? Side::Host : side_of_node(id), CopyKind::Implicit, id,
           scope.repeats);
    }
  }

  const placement::Placement& placement_;
  const graph::Graph& graph_;
  const graph::Shapes& shapes_;
  std::map<NodeId, size_t> memcpy_sites_;
  std::unordered_map<std::string, Side> initializers_;
  timeline::SizedRun sized_run_;
};

}  // namespace

timeline::SizedRun predict_sized_run(const placement::Placement& placement,
                                     const graph::Shapes& shapes, bool io_on_host) {
  return RunPredictor(placement, shapes, io_on_host).take();
}

}  // namespace ortdiag::engines
