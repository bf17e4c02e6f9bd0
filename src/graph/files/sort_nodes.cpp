#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "loading.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/name_map.hpp"
#include "proto.hpp"
#include "walk.hpp"

namespace ortdiag::graph {
namespace {

constexpr const char* kAdvice = "mend the step that edited the model, or export it again";

// A tensor that a graph reads and does not make.
struct Capture {
  std::string_view name;
  const onnx::NodeProto* reader;  // Null if it is an output of the graph.
};

std::vector<Capture> sort_graph(onnx::GraphProto& graph);

// One graph, or the body of one function.
class Scope {
 public:
  explicit Scope(NodeProtos& nodes) : nodes_(nodes), sources_(nodes.size()) {
    makers_.reserve(nodes.size());
  }

  void add_input(const std::string& name) { define(name, kNoNode); }
  // An input may have one, as its default.
  void add_initializer(const std::string& name) { makers_.emplace(name, kNoNode); }

  void sort() {
    for (int i = 0; i < nodes_.size(); ++i) {
      for (const std::string& output : nodes_[i].output()) define(output, i);
    }
    for (int i = 0; i < nodes_.size(); ++i) {
      for (const std::string& input : nodes_[i].input()) read({input, &nodes_[i]}, i);
      for (onnx::GraphProto* subgraph : subgraphs_of(nodes_[i])) {
        for (const Capture& capture : sort_graph(*subgraph)) read(capture, i);
      }
    }
    if (!is_sorted_) std::ranges::copy(sources_first(), nodes_.pointer_begin());
  }

  void add_output(const std::string& name) { read({name, nullptr}, kNoNode); }
  std::vector<Capture> captures() && { return std::move(captures_); }

 private:
  static constexpr int kNoNode = -1;

  void define(const std::string& name, int node) {
    if (name.empty()) return;
    const auto [earlier, is_new] = makers_.emplace(name, node);
    if (is_new) return;
    const auto maker = [&](int id) {
      return id == kNoNode ? "an input or initializer" : node_label(nodes_[id]);
    };
    throw InputError(fmt::format("tensor '{}' is made twice, by {} and by {}; {}", name,
                                 maker(earlier->second), maker(node), kAdvice));
  }

  void read(const Capture& use, int node) {
    if (use.name.empty()) return;
    const auto maker = makers_.find(use.name);
    if (maker == makers_.end()) {
      if (captured_.insert(use.name).second) captures_.push_back(use);
    } else if (maker->second != kNoNode && node != kNoNode) {
      sources_[node].push_back(maker->second);
      is_sorted_ = is_sorted_ && maker->second < node;
    }
  }

  struct Visit {
    int node;
    size_t next_source = 0;
  };

  // Each node keeps its place, unless an earlier one needs it.
  std::vector<onnx::NodeProto*> sources_first() const {
    enum class State : uint8_t { New, Open, Done };
    std::vector<State> states(nodes_.size(), State::New);
    std::vector<onnx::NodeProto*> order;
    std::vector<Visit> path;
    const auto enter = [&](int node) {
      if (states[node] == State::Open) refuse_cycle(path, node);
      if (states[node] == State::Done) return;
      states[node] = State::Open;
      path.push_back({node});
    };
    for (int root = 0; root < nodes_.size(); ++root) {
      for (enter(root); !path.empty();) {
        if (Visit& last = path.back(); last.next_source < sources_[last.node].size()) {
          enter(sources_[last.node][last.next_source++]);
        } else {
          states[last.node] = State::Done;
          order.push_back(&nodes_[last.node]);
          path.pop_back();
        }
      }
    }
    return order;
  }

  [[noreturn]] void refuse_cycle(const std::vector<Visit>& path, int node) const {
    std::vector<std::string> members;
    for (auto visit = std::ranges::find(path, node, &Visit::node); visit != path.end(); ++visit)
      members.push_back(node_label(nodes_[visit->node]));
    throw InputError(
        fmt::format("the graph has a cycle, through {}; {}", listed(members, 4), kAdvice));
  }

  NodeProtos& nodes_;
  NameViewMap<int> makers_;
  std::vector<std::vector<int>> sources_;
  std::unordered_set<std::string_view> captured_;
  std::vector<Capture> captures_;
  bool is_sorted_ = true;
};

// ONNX Runtime takes the last of several with one name.
void drop_replaced_initializers(onnx::GraphProto& graph) {
  std::unordered_map<std::string, int> copies;
  for (const auto& tensor : graph.initializer()) ++copies[tensor.name()];
  if (std::ssize(copies) == graph.initializer_size()) return;
  google::protobuf::erase_if(*graph.mutable_initializer(), [&](const onnx::TensorProto& tensor) {
    return --copies[tensor.name()] > 0;
  });
}

std::vector<Capture> sort_graph(onnx::GraphProto& graph) {
  drop_replaced_initializers(graph);
  Scope scope(*graph.mutable_node());
  for (const auto& input : graph.input()) scope.add_input(input.name());
  for (const auto& tensor : graph.initializer()) scope.add_initializer(tensor.name());
  for (const auto& tensor : graph.sparse_initializer())
    scope.add_initializer(tensor.values().name());
  scope.sort();
  for (const auto& output : graph.output()) scope.add_output(output.name());
  return std::move(scope).captures();
}

void refuse_any(const std::vector<Capture>& undefined) {
  if (undefined.empty()) return;
  const auto& [name, reader] = undefined[0];
  throw InputError(fmt::format("nothing makes tensor '{}', which {}; {}", name,
                               reader ? node_label(*reader) + " reads" : "is listed as an output",
                               kAdvice));
}

}  // namespace

void sort_nodes(onnx::ModelProto& model) {
  refuse_any(sort_graph(*model.mutable_graph()));
  for (auto& function : *model.mutable_functions()) {
    Scope scope(*function.mutable_node());
    for (const std::string& input : function.input()) scope.add_input(input);
    scope.sort();
    for (const std::string& output : function.output()) scope.add_output(output);
    refuse_any(std::move(scope).captures());
  }
}

}  // namespace ortdiag::graph
