#include "ortdiag/graph/traits.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "files/proto.hpp"

namespace ortdiag::graph {
namespace {

std::string compact_equation(const Operation& op) {
  std::string text = op.text("equation", "");
  std::erase(text, ' ');
  text.erase(std::ranges::unique(text, [](char a, char b) { return a == '.' && b == '.'; }).begin(),
             text.end());
  return text;
}

}  // namespace

bool is_described_whole(const Node& node) {
  return !node.source ||
         std::ranges::all_of(node.source->attribute(), [&](const onnx::AttributeProto& attribute) {
           return node.op.has(attribute.name()) || attribute.has_g() || to_attribute(attribute);
         });
}

Shape transpose_order(const Operation& op, size_t rank) {
  Shape reversed(rank);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return op.integers("perm", reversed);
}

std::vector<std::string> einsum_operands(const Operation& op) {
  const std::string text = compact_equation(op);
  std::vector<std::string> terms;
  for (const auto term : std::views::split(std::string_view(text).substr(0, text.find("->")), ','))
    terms.emplace_back(term.begin(), term.end());
  return terms;
}

std::optional<std::string> einsum_result(const Operation& op) {
  const std::string text = compact_equation(op);
  const size_t arrow = text.find("->");
  return arrow == std::string::npos ? std::nullopt : std::optional(text.substr(arrow + 2));
}

Value value_holding(std::shared_ptr<const Constant> constant) {
  std::vector<Dim> dims;
  for (const int64_t length : constant->shape()) dims.push_back({length, ""});
  const DType dtype = constant->dtype();
  return {ValueKind::Tensor, dtype, std::move(dims), std::move(constant), true};
}

}  // namespace ortdiag::graph
