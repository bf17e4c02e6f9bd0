#include "ortdiag/verify/difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ortdiag/core/text.hpp"

namespace ortdiag::verify {
namespace {

using report::TensorDifference;

// An element that both have at this or below is a score with a mask of -10,000 or less. It must not
// set the scale for the others, and is held to its own.
constexpr double kMaskValue = -9e3;

bool is_half(DType dtype) { return is_floating(dtype) && bits(dtype) < 32; }

int64_t index_of_largest(const TensorView& scores, int64_t row) {
  const int64_t classes = scores.shape.back();
  int64_t best = row * classes;
  for (int64_t i = best; i < (row + 1) * classes; ++i) {
    if (std::isnan(element(scores, i))) return -1;
    if (element(scores, i) > element(scores, best)) best = i;
  }
  return best;
}

// It fits scores along the last axis, for each sample or each token.
std::optional<double> top1_agreement(const TensorView& a, const TensorView& b) {
  if (!is_floating(a.dtype) || a.rank() < 2 || a.rank() > 3 || a.shape.back() < 2 || a.count() == 0)
    return std::nullopt;
  const int64_t rows = a.count() / a.shape.back();
  int64_t agreeing = 0;
  for (int64_t row = 0; row < rows; ++row)
    agreeing += index_of_largest(a, row) == index_of_largest(b, row) ? 1 : 0;
  return static_cast<double>(agreeing) / static_cast<double>(rows);
}

// Returns how many elements are NaN or infinite in one and something else in the other.
int64_t measure_elements(const TensorView& a, const TensorView& b, TensorDifference& difference) {
  int64_t unlike = 0;
  int64_t finite = 0;
  double error = 0;
  double masked_error = 0;
  double masked_share = 0;
  double largest = 0;
  double dot = 0;
  report::Pair<double> squares;
  for (int64_t i = 0, count = a.count(); i < count; ++i) {
    const double x = element(a, i);
    const double y = element(b, i);
    if (std::isfinite(x) && std::isfinite(y)) {
      ++finite;
      if (x <= kMaskValue && y <= kMaskValue) {
        masked_error = std::max(masked_error, std::abs(x - y));
        masked_share = std::max(masked_share, std::abs(x - y) / -x);
        continue;
      }
      error = std::max(error, std::abs(x - y));
      largest = std::max(largest, std::abs(x));
      dot += x * y;
      squares = {squares.a + x * x, squares.b + y * y};
      continue;
    }
    difference.nans.a += std::isnan(x) ? 1 : 0;
    difference.nans.b += std::isnan(y) ? 1 : 0;
    difference.infinities.a += std::isinf(x) ? 1 : 0;
    difference.infinities.b += std::isinf(y) ? 1 : 0;
    unlike += x == y || (std::isnan(x) && std::isnan(y)) ? 0 : 1;
  }
  if (finite == 0 && a.count() > 0) return unlike;

  // Integers past 2^53 can differ unseen in a double.
  if (error == 0 && masked_error == 0 && !is_floating(a.dtype) && !is_floating(b.dtype))
    error = integers(a) == integers(b) ? 0 : 1;
  difference.absolute = std::max(error, masked_error);
  // An output that should be zero has only rounding to measure against.
  const double scale = std::max(largest, 1e-3);
  difference.relative = std::max(error / scale, std::min(masked_share, masked_error / scale));
  const double norms = std::sqrt(squares.a) * std::sqrt(squares.b);
  if (std::isnormal(norms)) difference.cosine = std::clamp(dot / norms, -1.0, 1.0);
  return unlike;
}

std::string shape_in_words(const Shape& shape) {
  return shape.empty() ? "of a scalar" : format_shape(shape);
}

}  // namespace

bool has_half_precision(const graph::Graph& graph) {
  const auto holds_half = [](const auto& entry) { return is_half(entry.second.dtype); };
  const auto casts_to_half = [](const graph::Node& node) {
    return node.op.is("Cast") && is_half(dtype_from_onnx(node.op.integer("to")));
  };
  return std::ranges::any_of(graph.values, holds_half) ||
         std::ranges::any_of(graph.nodes(), casts_to_half);
}

bool rounds_coarsely(const graph::Graph& graph) {
  const auto quantizes = [](const graph::Node& node) { return node.op.is(Trait::Quantized); };
  return has_half_precision(graph) || std::ranges::any_of(graph.nodes(), quantizes);
}

double rounding_tolerance(DType output, bool is_coarse) {
  if (!is_floating(output)) return 0;
  if (is_coarse || is_half(output)) return 3e-2;
  return output == DType::Double ? 1e-4 : 1e-3;
}

TensorDifference measure_difference(const Tensor& a, const Tensor& b, double tolerance) {
  TensorDifference difference{.shape = {a.shape, b.shape}, .tolerance = tolerance};
  if (a.shape != b.shape) {
    difference.problem = fmt::format("has the shape {} in place of {}", shape_in_words(b.shape),
                                     shape_in_words(a.shape));
    return difference;
  }
  if (!has_element_access(a.dtype) || !has_element_access(b.dtype)) {
    if (a != b) difference.problem = "has other bytes";
    return difference;
  }
  const int64_t unlike = measure_elements(a.view(), b.view(), difference);
  difference.top1_agreement = top1_agreement(a.view(), b.view());
  if (unlike > 0) {
    difference.problem = fmt::format("differs by a NaN or an infinity in {} of {}", unlike,
                                     counted(a.view().count(), "element"));
  } else if (difference.relative > tolerance) {
    difference.problem =
        fmt::format("differs by {:.2g} of its largest value, where {:.2g} is allowed",
                    difference.relative.value_or(0), tolerance);
  }
  return difference;
}

}  // namespace ortdiag::verify
