#pragma once
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <optional>

#include "gpu/op_cases.hpp"
#include "ortdiag/core/shape.hpp"

namespace ortdiag::testing {

using fmt::format;

inline std::string list(const Shape& values) { return format("[{}]", fmt::join(values, ", ")); }

// Collects a node's arguments, and draws random numbers for them.
class Builder {
 public:
  Builder(std::string op_name, DType type, std::mt19937& random)
      : op(std::move(op_name)), dtype(type), random_(random) {}

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  bool coin() { return between(0, 1) == 1; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  // Short axes, and one that may be long, odd or a multiple of every pack and tile.
  Shape shape(int64_t least_rank = 1, int64_t most_rank = 4) {
    Shape dims = lengths(between(least_rank, most_rank), 1, 4);
    if (!dims.empty())
      dims[coin() ? dims.size() - 1 : axis(dims)] = one_of<int64_t>({1, 7, 16, 48, 67, 144});
    return dims;
  }
  Shape lengths(int64_t count, int64_t low, int64_t high) {
    Shape dims(count);
    for (int64_t& dim : dims) dim = between(low, high);
    return dims;
  }
  int64_t axis(const Shape& dims) { return between(0, std::ssize(dims) - 1); }
  Shape permutation(size_t length) {
    Shape order(length);
    std::iota(order.begin(), order.end(), 0);
    for (size_t i = 1; i < length; ++i)
      std::swap(order[i], order[between(0, static_cast<int64_t>(i))]);
    return order;
  }
  Shape broadcastable(Shape dims) {
    for (int64_t& dim : dims) dim = between(0, 2) == 0 ? 1 : dim;
    if (coin()) dims.erase(dims.begin(), dims.begin() + between(0, std::ssize(dims)));
    return dims;
  }

  Builder& input(const Shape& dims, std::string_view type = "", const char* prefix = "x") {
    const std::string& label = arguments_.emplace_back(format("{}{}", prefix, arguments_.size()));
    inputs_.push_back(format("{}{} {}", type.empty() ? name(dtype) : type,
                             dims.empty() ? "" : list(dims), label));
    return *this;
  }
  Builder& positive(const Shape& dims, std::string_view type = "") {
    return input(dims, type, "p");
  }
  template <class T = int64_t>
  Builder& constant(const std::vector<T>& values, std::string_view type = "int64",
                    const std::optional<Shape>& dims = {}) {
    const std::string& label = arguments_.emplace_back(format("c{}", arguments_.size()));
    const Shape declared = dims.value_or(Shape{std::ssize(values)});
    constants_.push_back(format("{}{} {} = {{{}}}", type, declared.empty() ? "" : list(declared),
                                label, fmt::join(values, ", ")));
    return *this;
  }
  Builder& omitted() {
    arguments_.emplace_back("\"\"");
    return *this;
  }
  Builder& set(const char* attribute, int64_t value) {
    return raw(attribute, std::to_string(value));
  }
  Builder& set(const char* attribute, const Shape& values) { return raw(attribute, list(values)); }
  Builder& set_text(const char* attribute, const char* text) {
    return raw(attribute, format("\"{}\"", text));
  }
  Builder& raw(const char* attribute, const std::string& value) {
    attributes_.push_back(format("{} = {}", attribute, value));
    return *this;
  }

  OpCase finish() const {
    const auto bracketed = [](const std::vector<std::string>& items) {
      return items.empty() ? "" : format("<{}>", fmt::join(items, ", "));
    };
    return {format("g ({}) => ({}) {} {{ {} = {}{}({}) }}", fmt::join(inputs_, ", "), outputs,
                   bracketed(constants_), node_outputs.empty() ? outputs : node_outputs, op,
                   bracketed(attributes_), fmt::join(arguments_, ", ")),
            opset};
  }

  std::string op;
  DType dtype;
  int opset = 18;
  std::string outputs = "y";
  std::string node_outputs;  // If the node omits some.

 private:
  std::mt19937& random_;
  std::vector<std::string> inputs_, constants_, arguments_, attributes_;
};

using Make = std::function<void(Builder&)>;

void add_transformer_cases(std::map<std::string, Make>& cases);

}  // namespace ortdiag::testing
