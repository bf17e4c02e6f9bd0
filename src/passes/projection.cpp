#include "projection.hpp"

#include <algorithm>
#include <cstring>

namespace ortdiag::passes {
namespace {

// The tensor that this one is some columns of, and the first of those.
std::optional<std::pair<std::string, int64_t>> trace_columns(const Context& c,
                                                             const std::string& tensor) {
  const Node* split = c.made_by(tensor, "Split");
  if (split && resolve_axis(split->op.integer("axis"), 3) == 2) {
    Expr first = 0;
    for (auto part = split->outputs.begin(); *part != tensor; ++part)
      first = first + (c.shape(*part) ? c.shape(*part)->back() : Expr::unknown());
    return first.constant() ? std::optional(std::pair(split->input(0), *first.constant()))
                            : std::nullopt;
  }
  const Node* slice = c.made_by(tensor, "Slice");
  if (!slice) return std::nullopt;
  const Shape starts = c.list(*slice, "starts", 1).value_or(Shape());
  const Shape axes = c.list(*slice, "axes", 3).value_or(Shape());
  const bool takes_columns =
      starts.size() == 1 && starts[0] >= 0 && (axes == Shape{2} || axes == Shape{-1});
  const bool has_unit_step = slice->input(4).empty() || c.number(slice->input(4)) == 1.0;
  return takes_columns && has_unit_step ? std::optional(std::pair(slice->input(0), starts[0]))
                                        : std::nullopt;
}

// Exporters write a Gemm between two Reshapes for some linear layers.
void trace_gemm(const Context& c, const std::string& tensor, Projection& projection) {
  const Node* restore = c.made_by(tensor, "Reshape");
  const Node* gemm = restore ? c.made_by(restore->input(0), "Gemm") : nullptr;
  const Node* flatten = gemm ? c.made_by(gemm->input(0), "Reshape") : nullptr;
  const graph::Constant* weights = flatten ? c.graph.constant(gemm->input(1)) : nullptr;
  if (!weights || weights->shape().size() != 2) return;
  const Operation& op = gemm->op;
  if (op.integer("transA") != 0 || op.integer("transB") != 0 || op.real("alpha", 1) != 1 ||
      op.real("beta", 1) != 1)
    return;
  const Exprs& result = *c.shape(tensor);
  const Exprs columns{weights->shape()[1]};
  const bool has_row_bias = gemm->input(2).empty() || (c.graph.constant(gemm->input(2)) &&
                                                       c.shape(gemm->input(2)) == columns);
  if (!has_row_bias || result[2] != columns[0] ||
      c.shape(flatten->input(0)) != Exprs{result[0], result[1], weights->shape()[0]})
    return;
  projection.source = flatten->input(0);
  projection.weights = gemm->input(1);
  projection.bias = gemm->input(2);
  projection.unbiased.clear();
}

}  // namespace

std::optional<std::pair<std::string, std::string>> split_off_bias(const Context& c,
                                                                  const std::string& sum) {
  const Node* add = c.made_by(sum, "Add");
  const std::optional<Exprs>& shape = c.shape(sum);
  for (size_t side = 0; add && shape && !shape->empty() && side < 2; ++side) {
    const std::string& bias = add->input(1 - side);
    if (c.graph.constant(bias) && c.shape(bias) == Exprs{shape->back()} &&
        c.same_shape(add->input(side), sum))
      return {{add->input(side), bias}};
  }
  return std::nullopt;
}

Projection trace_projection(const Context& c, const std::string& tensor) {
  Projection projection{.columns = c.shape(tensor)->back().constant().value()};
  const auto part = trace_columns(c, tensor);
  std::string whole = part ? part->first : tensor;
  if (!c.shape(whole) || c.shape(whole)->size() != 3) return projection;
  if (part) projection.first_column = part->second;
  if (const auto biased = split_off_bias(c, whole)) std::tie(whole, projection.bias) = *biased;
  if (!part) projection.unbiased = whole;

  const Node* product = c.made_by(whole, "MatMul");
  const graph::Constant* weights = product ? c.graph.constant(product->input(1)) : nullptr;
  if (weights && weights->shape().size() == 2) {
    projection.source = product->input(0);
    projection.weights = product->input(1);
  } else if (projection.bias.empty()) {
    trace_gemm(c, whole, projection);
  }
  return projection;
}

std::optional<Tensor> pack_weights(const Context& c, std::span<const Projection> parts) {
  const graph::Constant& first = *c.graph.constant(parts.front().weights);
  const int64_t rows = first.shape()[0];
  int64_t columns = 0;
  for (const Projection& part : parts) columns += part.columns;
  Tensor packed = Tensor::zeros(first.dtype(), Shape{rows, columns});
  const size_t size = storage_bytes(first.dtype(), 1);
  int64_t column = 0;
  for (const Projection& part : parts) {
    const std::optional<Tensor> weights = c.graph.constant(part.weights)->read_once();
    if (!weights) return std::nullopt;
    for (int64_t row = 0; row < rows; ++row) {
      std::memcpy(&packed.data[(row * columns + column) * size],
                  &weights->data[(row * weights->shape[1] + part.first_column) * size],
                  part.columns * size);
    }
    column += part.columns;
  }
  return packed;
}

Tensor pack_biases(const Context& c, std::span<const Projection> parts, DType dtype) {
  std::vector<double> values;
  for (const Projection& part : parts) {
    const Tensor* bias = c.constant(part.bias);
    for (int64_t i = 0; i < part.columns; ++i)
      values.push_back(bias ? element(bias->view(), part.first_column + i) : 0);
  }
  Tensor packed = Tensor::zeros(dtype, Shape{std::ssize(values)});
  for (int64_t i = 0; i < std::ssize(values); ++i) set_element(packed.view(), i, values[i]);
  return packed;
}

}  // namespace ortdiag::passes
