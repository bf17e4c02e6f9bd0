// The rules of shape inference, one for each operator.
#pragma once
#include <functional>

#include "ortdiag/core/error.hpp"
#include "ortdiag/graph/shapes.hpp"
#include "size_facts.hpp"

namespace ortdiag::graph {

// Thrown by a rule that lacks what it needs. What it has set by then stands.
struct NotInferable : std::exception {};

// An axis, an element or an argument that a valid node has. A model may lack it all the same.
template <class List>
decltype(auto) item(List&& list, size_t index) {
  if (index >= list.size()) throw NotInferable();
  if constexpr (std::is_lvalue_reference_v<List>) {
    return list[index];
  } else {
    return typename std::remove_cvref_t<List>::value_type(list[index]);
  }
}

// One node, as its rule sees it. The outputs start with the first input's type and no shape.
struct Inference {
  const Node& node;
  const Operation& op;
  SizeFacts& facts;
  std::vector<const Inferred*> inputs;
  std::vector<Inferred> outputs;

  bool has(size_t input) const { return !node.input(input).empty(); }
  const Inferred& in(size_t input) const { return *item(inputs, input); }
  Inferred& out(size_t output = 0) { return item(outputs, output); }
  // The node fails unless that size is at least 1. That tells nothing if the node may be skipped.
  void require_positive(const Expr& size) const {
    if (!node.parent) facts.require_positive(size);
  }
  // These throw NotInferable.
  const Exprs& shape(size_t input = 0) const;
  Exprs integers(size_t input) const;
  Shape fixed_integers(size_t input) const;
  // What older opsets give as an attribute and newer ones as an input. Empty if it is neither.
  std::optional<Exprs> list(std::string_view attribute, size_t input) const;
  std::optional<std::vector<size_t>> axes(size_t input, size_t rank) const;
};

template <class T>
const T& required(const std::optional<T>& value) {
  if (!value) throw NotInferable();
  return *value;
}

using Rule = std::function<void(Inference&)>;
using Rules =
    std::unordered_map<std::string, Rule>;  // By op type; Microsoft's have the prefix "ms.".

void add_arithmetic_rules(Rules& rules);
void add_layout_rules(Rules& rules);
void add_layer_rules(Rules& rules);
void add_contrib_rules(Rules& rules);
// For an operator that keeps its shape and has no other rule.
void same_shape(Inference& inference);
// ONNX's own inference, for an operator with no rule. It passes symbols on, but cannot compute with
// them.
void infer_with_onnx(Inference& inference);

Exprs broadcast_shapes(const Exprs& a, const Exprs& b);
// The elements of `from` at the indices that a walk over `shape` with those strides visits. Empty
// if there are too many.
std::optional<std::vector<Element>> pick_elements(const Inferred& from, const Exprs& shape,
                                                  Dims strides, int64_t offset = 0);
std::optional<std::vector<Element>> broadcast_elements(const Inferred& from, const Exprs& shape);
std::vector<Element> to_elements(const Exprs& integers);
std::optional<std::vector<Element>> to_elements(const Tensor& tensor);
// floor(length * scale), for a scale of few digits, such as 2, 1.5 or 1/4.
Expr scaled_length(const Expr& length, double scale);

}  // namespace ortdiag::graph
