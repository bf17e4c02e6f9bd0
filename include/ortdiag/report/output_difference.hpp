// How the outputs of two models differ on the same inputs. docs/json.md describes each field.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "ortdiag/core/shape.hpp"

namespace ortdiag::report {

template <class T>
struct Pair {
  T a{};
  T b{};

  bool differs() const { return a != b; }
};

// The figures are over the elements that are finite in both. They are empty if the shapes differ.
struct TensorDifference {
  std::string name;
  Pair<Shape> shape;
  std::optional<double> absolute;
  std::optional<double> relative;  // `absolute` as a share of A's largest value.
  std::optional<double> cosine;
  std::optional<double> top1_agreement;
  Pair<int64_t> nans;
  Pair<int64_t> infinities;
  double tolerance = 0;
  std::string problem;  // Follows the tensor's name. Empty if it is within the tolerance.
};

struct OutputDifference {
  std::string basis;  // On what the two ran, and on which inputs.
  std::vector<TensorDifference> outputs;
  std::optional<TensorDifference> first_divergence;
  std::string problem;  // Follows "B". Empty if its outputs are A's.
};

}  // namespace ortdiag::report
