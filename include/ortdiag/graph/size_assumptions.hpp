#pragma once
#include <set>

#include "ortdiag/graph/graph.hpp"

namespace ortdiag::graph {

struct InputAxis {
  std::string input;
  size_t axis = 0;

  // The id of the symbol that stands for its size. Two axes of one name have two symbols, since
  // ONNX Runtime lets them differ.
  uint64_t symbol() const;
  auto operator<=>(const InputAxis&) const = default;
};

// The axes of the inputs that the model does not fix.
std::vector<InputAxis> open_axes(const Graph& graph);
// As --dim takes it: the dimension's name, or "input[2]".
std::string label_of(const Graph& graph, const InputAxis& axis);

// The sizes of some axes, and a number, added up.
struct SumOfAxes {
  std::vector<InputAxis> axes;
  int64_t added = 0;

  bool operator==(const SumOfAxes&) const = default;
};

// What is taken for granted about dynamic axes, though the model does not force it.
struct SizeAssumptions {
  std::set<InputAxis> not_empty;
  // A limit lets float32 and int32 hold a size, and small multiples of it, exactly.
  std::map<InputAxis, int64_t> at_most;
  // The axes in a sum are not themselves listed here.
  std::map<InputAxis, SumOfAxes> equal_to;
  bool windows_fit = false;  // No convolution's input is shorter than its kernel.

  bool operator==(const SizeAssumptions&) const = default;
};

constexpr int64_t kUsualLongestAxis = 1 << 20;

// Only a cache is empty, and only a waveform or a list of points is longer than kUsualLongestAxis.
SizeAssumptions usual_assumptions(const Graph& graph);

}  // namespace ortdiag::graph
