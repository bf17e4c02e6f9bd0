#pragma once
#include <variant>

#include "ortdiag/graph/match.hpp"

namespace ortdiag::passes {

using graph::Expr;
using graph::Exprs;
using graph::Node;
using graph::NodeId;
using Attributes = decltype(Operation::attributes);

// Another way to compute one node's outputs, from tensors that exist before it. Since every tensor
// keeps its meaning, patches cannot conflict: any set of them may be applied, and what is left
// unread is then dropped.
class Patch {
 public:
  Patch(const graph::Matcher& matcher, const Node& anchor);

  // These add nodes, and return the name of the result.
  std::string add(const std::string& type, std::vector<std::string> inputs,
                  Attributes attributes = {});
  std::vector<std::string> add(Operation op, std::vector<std::string> inputs, size_t output_count);
  std::string cast(const std::string& x, DType dtype);
  std::string reshape(const std::string& x, const Shape& target);
  std::string transpose(const std::string& x, const Shape& order);
  // These suit the model's opset, which says whether a list is an attribute or an input.
  std::string with_axes(const std::string& type, const std::string& x, const Shape& axes,
                        Attributes attributes = {});
  std::string clip(const std::string& floats, float low, float high);
  std::string slice(const std::string& x, const Shape& starts, const Shape& ends,
                    const Shape& axes);

  std::string constant(Tensor tensor);
  // For a trial, in place of a weight that would be made from the one named `source`.
  std::string blank_weight(const std::string& source, DType dtype, const Shape& shape);
  std::string constant(DType dtype, const Shape& shape, const std::vector<double>& values);
  std::string scalar(DType dtype, double value) { return constant(dtype, {}, {value}); }
  std::string integers(const Shape& values, bool is_scalar = false);

  // Moves a node of one of the anchor's subgraphs here, with its own subgraphs.
  void hoist(NodeId id) { steps.emplace_back(id); }
  // Gives an existing name to a tensor.
  void bind(const std::string& name, const std::string& tensor);

  // Makes an output of the node that was added last stand for another node's result, and drops that
  // node. Whatever still reads that result must come after the anchor.
  void take_over(const Node& node, const std::string& tensor);
  // Of the node that was added last.
  void omit_outputs(std::initializer_list<size_t> outputs);

  // Each ends the patch.
  Patch gives(const std::vector<std::string>& results);
  Patch gives(const std::string& result) { return gives(std::vector{result}); }
  // The anchor with other inputs or attributes.
  Patch becomes(Node edited);

  NodeId anchor;
  std::vector<std::variant<Node, NodeId>> steps;
  std::vector<std::pair<std::string, std::shared_ptr<const graph::Constant>>> constants;
  std::vector<NodeId> absorbed;  // Other nodes that it makes needless, for the record.
  std::vector<NodeId> taken_over;
  std::string_view assumption;  // A sentence on what it takes for granted about the inputs' values.
  bool is_cuda_only = false;    // It adds an operator that has no CPU kernel.
  bool is_asked_for = false;    // A flag named this form, so it is worth an assumption.

 private:
  const Node& anchor_node() const { return m_.graph.node(anchor); }
  int opset() const { return m_.graph.opsets.at(""); }
  std::string fresh_name(const std::string& type);

  const graph::Matcher& m_;
  int names_made_ = 0;
};

// The graph with the patches in place of their anchors, and without the nodes and constants that no
// output needs.
graph::Graph apply(const graph::Graph& graph, std::span<const Patch* const> patches, int opset);

// Whether apply() can do without an Identity from `source` to the node's first output. An output's
// name must stay.
bool can_bypass(const graph::Graph& graph, const Node& node, const std::string& source);

}  // namespace ortdiag::passes
