#pragma once
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ortdiag/core/operation.hpp"
#include "ortdiag/graph/constant.hpp"
#include "ortdiag/graph/name_list.hpp"
#include "ortdiag/graph/name_map.hpp"

namespace onnx {
class NodeProto;
}

namespace ortdiag::graph {

// A fixed length, or an open one, which may have a name.
struct Dim {
  std::optional<int64_t> length;
  std::string symbol;
};

enum class ValueKind : uint8_t { Tensor, Sequence, Other };

// A tensor or a sequence of them, as the model declares it. An optional is described as what it
// holds.
struct Value {
  ValueKind kind = ValueKind::Tensor;
  DType dtype = DType::Undefined;
  std::optional<std::vector<Dim>> shape;
  std::shared_ptr<const Constant> constant;  // Null for a sparse initializer too.
  bool is_initializer = false;
  bool is_overridable = false;  // An initializer that a caller may replace, and so no constant.
  bool is_optional = false;
};

using NodeId = size_t;

struct Subgraph {
  std::string attribute;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct Node {
  std::string name;
  Operation op;
  std::vector<std::string> inputs;  // An omitted one is "".
  std::vector<std::string> outputs;
  std::optional<NodeId> parent;  // The If, Loop or Scan whose subgraph holds this node,
  size_t branch = 0;             // and which of its subgraphs that is.
  std::vector<Subgraph> subgraphs;
  const onnx::NodeProto* source = nullptr;  // What it was read from, which the Model keeps alive.

  bool has_subgraphs() const { return !subgraphs.empty(); }
  // Of an If: which of its subgraphs runs.
  size_t branch_for(bool condition) const {
    return (subgraphs.at(0).attribute == "then_branch") == condition ? 0 : 1;
  }
  // "" if it is omitted, or past the last.
  const std::string& input(size_t index) const;
  const std::string& output(size_t index = 0) const;
};

struct Use {
  NodeId node;
  size_t input;
};

// A model's graph and all its subgraphs, whose tensors all have different names. Nodes are in
// topological order, and each is followed by those of its subgraphs. A Constant node is not listed:
// it counts as an initializer.
class Graph {
 public:
  NameList inputs;  // Those that a caller must feed.
  NameList outputs;
  NameMap<Value> values;
  std::map<std::string, int> opsets;  // By domain.

  void reserve(size_t nodes);
  NodeId add(Node node);
  const std::vector<Node>& nodes() const { return nodes_; }
  const Node& node(NodeId id) const { return nodes_[id]; }
  std::optional<NodeId> producer(const std::string& tensor) const;
  // As an input of a node. Being the output of a graph is no use.
  std::span<const Use> uses(const std::string& tensor) const;
  // Of the main graph or of a subgraph.
  bool is_output(const std::string& tensor) const;
  // Null if nothing is declared about it.
  const Value* value(const std::string& tensor) const;
  // Null unless it is the same on every run.
  const Constant* constant(const std::string& tensor) const;
  // The innermost Loop or Scan around a node.
  std::optional<NodeId> enclosing_loop(NodeId id) const;
  // The first node after this one that is not in its subgraphs, or the number of nodes.
  NodeId end_of(NodeId id) const { return ends_[id]; }
  // What a node's subgraphs take from outside it, in the order of first use.
  std::vector<std::string> captured(NodeId id) const;

 private:
  std::vector<Node> nodes_;
  std::vector<NodeId> ends_;
  NameMap<NodeId> producers_;
  NameMap<std::vector<Use>> uses_;
  std::unordered_set<std::string> subgraph_outputs_;
};

// Loading makes names unique across subgraphs by adding a mark. This takes it out again, wherever
// it is in a text.
std::string user_name(std::string text);

}  // namespace ortdiag::graph
