// What can be known of each tensor without a run. It is worked out from the inputs alone:
// value_info is often stale.
#pragma once
#include "ortdiag/graph/expr.hpp"
#include "ortdiag/graph/size_assumptions.hpp"

namespace ortdiag::graph {

// One element of a small tensor: `whole` times `scale`. Only a floating-point one has a scale other
// than 1.
struct Element {
  Expr whole;
  double scale = 1;

  std::optional<double> number() const;
  bool operator==(const Element&) const = default;
};

// Elements are followed through tensors of up to this many.
constexpr int64_t kMostTrackedElements = 64;

struct Inferred {
  ValueKind kind = ValueKind::Tensor;
  DType dtype = DType::Undefined;
  bool is_optional = false;
  // A length that depends on the data is a symbol of its own, named "?".
  std::optional<Exprs> shape;
  std::optional<std::vector<Element>> elements;

  bool is_plain_tensor() const { return kind == ValueKind::Tensor && !is_optional; }
  std::optional<Shape> fixed_shape() const { return shape ? constants(*shape) : std::nullopt; }
  // The elements of an integer or boolean tensor. Some may be unknown.
  std::optional<Exprs> integers() const;
  // The tensor, if each element is a known number.
  std::optional<Tensor> value() const;
};

struct TripCount {
  Expr most = Expr::unknown();
  bool is_exact = false;  // Otherwise the loop's condition may end it sooner.
};

struct Shapes {
  NameMap<Inferred> tensors;
  std::unordered_map<NodeId, TripCount> trip_counts;  // Of each Loop and Scan.
  SizeAssumptions assumed;  // All this holds for the inputs that meet these.

  // Nothing is known about an omitted argument.
  const Inferred& of(const std::string& tensor) const;
  TypedOperation typed(const Node& node) const;
};

// Whether that floating-point type holds length * scale exactly, whatever the length.
bool holds_exactly(DType dtype, const Expr& length, double scale);

// Each dynamic axis of an input is a symbol. An assumption is given up if the model speaks against
// it, as by comparing a size with 0 or by appending to it as to a cache.
Shapes infer_shapes_assuming(const Graph& graph, const SizeAssumptions& assumed);
// For the inputs' shapes that are given, and under the usual assumptions for the others.
Shapes infer_shapes(const Graph& graph, const std::map<std::string, Shape>& input_shapes = {});

}  // namespace ortdiag::graph
