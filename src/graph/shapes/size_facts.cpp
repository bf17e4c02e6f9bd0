#include "size_facts.hpp"

#include <algorithm>
#include <cmath>

#include <ranges>
#include "rules.hpp"

namespace ortdiag::graph {

Expr SizeFacts::input_size(const InputAxis& axis, std::string name, DType dtype) {
  const bool is_positive = assumed_.not_empty.contains(axis) || positive_.contains(axis.symbol());
  const auto limit = assumed_.at_most.find(axis);
  const double most =
      limit == assumed_.at_most.end() ? Expr::kLongestAxis : static_cast<double>(limit->second);
  const auto proven = least_.find(axis.symbol());
  const double least =
      proven == least_.end() ? static_cast<double>(is_positive) : std::min(proven->second, most);
  Expr size = Expr::symbol(axis.symbol(), std::move(name), least, most);
  if (axis.axis > 0 && is_floating(dtype)) cache_lengths_.insert(size.hash());
  return size;
}

Expr SizeFacts::data_dependent_size(uint64_t id) const {
  return Expr::symbol(id, Expr::kDataDependent, positive_.contains(id) ? 1 : 0);
}

Expr SizeFacts::size_near(const Expr& usual, uint64_t id, double least, double most) const {
  if (!usual.is_known()) return usual;
  // The margin is for float32, which may round a large size up.
  most = std::floor(std::max(usual.most(), most) * (1 + 0x1p-23));
  std::string name = usual.needs_a_run() ? Expr::kDataDependent : usual.text();
  return Expr::symbol(id, std::move(name), positive_.contains(id) ? 1 : least, most);
}

void SizeFacts::require_positive(const Expr& size) {
  if (!size.may_be_zero()) return;
  for (const uint64_t symbol : size.symbols()) {
    if (size.with(symbol, 0).most() < 1) positive_.insert(symbol);
  }
  // A window that must fit makes its axis longer still. Exporters divide such sizes less a margin,
  // which is then not negative.
  const std::set<uint64_t> symbols = size.symbols();
  if (symbols.size() != 1) return;
  const auto is_too_short = [&](int64_t length) {
    const auto up_to_length = [&](uint64_t id, const Expr& /*symbol*/) {
      return Expr::symbol(id, "", 0, static_cast<double>(length));
    };
    return size.substitute(up_to_length).most() < 1;
  };
  if (!is_too_short(1)) return;
  const auto lengths = std::views::iota(int64_t{2}, kUsualLongestAxis);
  double& least = least_[*symbols.begin()];
  least =
      std::max(least, static_cast<double>(2 + (std::ranges::partition_point(lengths, is_too_short) -
                                               lengths.begin())));
}

void SizeFacts::review(const Inference& node) {
  if (assumed_ == SizeAssumptions()) return;
  review_comparison(node);
  review_large_constants(node);
  // A cache starts empty. It may be cast or unstacked on its way to the Concat that extends it.
  if (!node.op.is("Concat") || node.inputs.size() != 2 || !node.in(0).shape) return;
  const Expr& size = item(node.shape(), resolve_axis(node.op.integer("axis"), node.shape().size()));
  if (cache_lengths_.contains(size.hash())) allow_empty(size);
}

void SizeFacts::allow_empty(const Expr& size) {
  const std::set<uint64_t> symbols = size.symbols();
  if (symbols.empty()) return;
  std::erase_if(assumed_.not_empty,
                [&](const InputAxis& axis) { return symbols.contains(axis.symbol()); });
}

// A model that asks whether a size is zero expects that it can be. Exporters' tests for -1 ask
// nothing of the kind.
void SizeFacts::review_comparison(const Inference& n) {
  if (n.outputs.empty() || n.outputs[0].dtype != DType::Bool || !n.outputs[0].elements) return;
  const auto is_minus_one = [](const Element& element) { return element.whole == -1; };
  if (n.op.is("Equal") && n.in(1).elements && std::ranges::all_of(*n.in(1).elements, is_minus_one))
    return;
  const auto is_decided = [](const Element& answer) { return answer.whole.is_known(); };
  if (std::ranges::none_of(*n.outputs[0].elements, is_decided)) return;
  for (const Inferred* input : n.inputs) {
    for (const Element& element : input->elements.value_or(std::vector<Element>()))
      allow_empty(element.whole);
  }
}

// A model that holds sizes to a large limit expects to meet them. INT32_MAX only means "the end".
void SizeFacts::review_large_constants(const Inference& n) {
  if (!n.op.is(Trait::Compares) && !n.op.is("Min") && !n.op.is("Max") && !n.op.is("Slice")) return;
  const auto is_large = [](const Element& element) {
    const double magnitude = std::abs(element.number().value_or(0));
    return magnitude >= kUsualLongestAxis && magnitude < INT32_MAX;
  };
  for (const Inferred* input : n.inputs) {
    if (input->elements && std::ranges::any_of(*input->elements, is_large))
      assumed_.at_most.clear();
  }
}

}  // namespace ortdiag::graph
