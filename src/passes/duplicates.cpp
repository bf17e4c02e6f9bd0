// Two nodes of one graph with the same operation and inputs become one.
#include <algorithm>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

class Merger {
 public:
  explicit Merger(const Context& c) : c_(c) {}

  Rewrite merge(const Node& node) {
    // ONNX Runtime gives each reader its own DequantizeLinear again.
    if (!is_pure(node) || node.op.is("Identity") || node.op.is("DequantizeLinear"))
      return NoMatch{};
    std::string key = node.op.type + '\0' + std::to_string(node.parent.value_or(SIZE_MAX)) + ' ' +
                      std::to_string(node.branch);
    for (const std::string& input : node.inputs) key.append(1, '\0').append(identity_of(input));
    std::vector<const Node*>& alike = seen_[key];
    const auto earlier = std::ranges::find_if(alike, [&](const Node* other) {
      return other->op.attributes == node.op.attributes &&
             std::ranges::equal(other->outputs, node.outputs, {}, &std::string::empty,
                                &std::string::empty);
    });
    if (earlier == alike.end()) {
      alike.push_back(&node);
      return NoMatch{};
    }
    for (size_t i = 0; i < node.outputs.size(); ++i)
      merged_[node.outputs[i]] = (*earlier)->outputs[i];
    return c_.patch(node).gives((*earlier)->outputs);
  }

 private:
  // Small constants count as the same if their contents are.
  std::string_view identity_of(const std::string& tensor) {
    if (const auto found = merged_.find(tensor); found != merged_.end()) return found->second;
    const Tensor* value =
        c_.graph.constant(tensor) && c_.is_small(tensor) ? c_.constant(tensor) : nullptr;
    if (!value) return tensor;
    std::string contents = std::string(name(value->dtype)) + format_shape(value->shape) + ':';
    contents.append(reinterpret_cast<const char*>(value->data.data()), value->data.size());
    const auto [first, is_new] = by_contents_.emplace(contents, tensor);
    merged_[tensor] = first->second;
    return merged_[tensor];
  }

  const Context& c_;
  std::unordered_map<std::string, std::vector<const Node*>> seen_;
  std::unordered_map<std::string, std::string> merged_;
  std::unordered_map<std::string, std::string> by_contents_;
};

void merge_duplicates(const Context& c, Proposals& proposals) {
  Merger merger(c);
  for (const Node& node : c.graph.nodes()) proposals.add(c, node, merger.merge(node));
}

}  // namespace

const Pass kDuplicates{.name = "duplicates",
                       .summary = "Merges nodes that compute the same thing.",
                       .prepares_others = true,
                       .propose = merge_duplicates,
                       .example = {18, R"(
g (float[N] x) => (y) {
  a = Exp(x)
  b = Exp(x)
  y = Add(a, b)
}
)"}};

}  // namespace ortdiag::passes
