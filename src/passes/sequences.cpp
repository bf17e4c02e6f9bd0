// What reads a sequence of known length reads its tensors directly. SplitToSequence has no CUDA
// kernel, and Split has.
#include <algorithm>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

constexpr int64_t kLongestSequence = 1024;
using Items = std::optional<std::vector<std::string>>;

std::optional<size_t> position(const Context& c, const std::string& index, size_t length,
                               size_t past_last) {
  const std::optional<double> given = c.number(index);
  const double at = given ? *given + (*given < 0 ? static_cast<double>(length) : 0) : -1;
  return at >= 0 && at < static_cast<double>(past_last) ? std::optional(static_cast<size_t>(at))
                                                        : std::nullopt;
}

Items split(const Context& c, Patch& patch, const Node& node) {
  const std::optional<Exprs>& shape = c.shape(node.input(0));
  std::optional<Shape> sizes = node.input(1).empty() ? Shape{1} : c.list(node, "split", 1);
  if (!shape || !sizes || sizes->empty() || std::ssize(*sizes) > kLongestSequence)
    return std::nullopt;
  // There the standard and ONNX Runtime disagree.
  if (!node.input(1).empty() && node.op.integer("keepdims", 1) == 0) return std::nullopt;
  const auto axis = static_cast<int64_t>(resolve_axis(node.op.integer("axis"), shape->size()));
  if (node.input(1).empty() || c.shape(node.input(1)) == Exprs()) {
    const int64_t each = sizes->front();
    const int64_t length = (*shape)[axis].constant().value_or(0);
    if (each <= 0 || length == 0 || ceil_div(length, each) > kLongestSequence) return std::nullopt;
    sizes->assign(length / each, each);
    if (length % each != 0) sizes->push_back(length % each);
  }
  Operation op{"", "Split", c.opset(), {{"axis", axis}}};
  if (c.opset() < 13) op.attributes["split"] = *sizes;
  std::vector<std::string> items =
      patch.add(op, {node.input(0), c.opset() < 13 ? "" : patch.integers(*sizes)}, sizes->size());
  if (node.input(1).empty() && node.op.integer("keepdims", 1) == 0) {
    for (std::string& item : items) item = patch.with_axes("Squeeze", item, {axis});
  }
  return items;
}

Items items_of(const Context& c, Patch& patch, const Node& reader) {
  std::vector<const Node*> edits;
  const Node* origin = &reader;
  do {
    const std::optional<NodeId> producer = c.graph.producer(origin->input(0));
    if (!producer || std::ssize(edits) > kLongestSequence) return std::nullopt;
    origin = edits.emplace_back(&c.graph.node(*producer));
  } while (origin->op.is("SequenceInsert") || origin->op.is("SequenceErase"));
  edits.pop_back();

  Items items;
  if (origin->op.is("SequenceEmpty") || origin->op.is("SequenceConstruct")) items = origin->inputs;
  for (; items && !edits.empty(); edits.pop_back()) {
    const Node& edit = *edits.back();
    const bool inserts = edit.op.is("SequenceInsert");
    const std::string& index = edit.input(inserts ? 2 : 1);
    const size_t places = items->size() + (inserts ? 1 : 0);
    const std::optional<size_t> at =
        index.empty() && places > 0 ? places - 1 : position(c, index, items->size(), places);
    if (!at) return std::nullopt;
    const auto place = items->begin() + static_cast<ptrdiff_t>(*at);
    if (inserts) {
      items->insert(place, edit.input(1));
    } else {
      items->erase(place);
    }
  }
  patch.absorbed = {c.id_of(*origin)};
  return items;
}

Rewrite replace_sequence(const Context& c, const Node& node) {
  if (node.op.is("SplitToSequence")) {
    Patch patch = c.patch(node);
    const Items parts = split(c, patch, node);
    return parts ? Rewrite(patch.gives(patch.add("SequenceConstruct", *parts))) : NoMatch{};
  }
  if (!node.op.is("SequenceAt") && !node.op.is("SequenceLength") &&
      !node.op.is("ConcatFromSequence"))
    return NoMatch{};
  Patch patch = c.patch(node);
  Items items = items_of(c, patch, node);
  if (!items) return NoMatch{};
  if (node.op.is("SequenceLength")) return patch.gives(patch.integers({std::ssize(*items)}, true));
  if (node.op.is("SequenceAt")) {
    const std::optional<size_t> at = position(c, node.input(1), items->size(), items->size());
    return at ? Rewrite(patch.gives((*items)[*at])) : NoMatch{};
  }
  if (items->empty()) return NoMatch{};
  const int64_t axis = node.op.integer("axis");
  if (node.op.integer("new_axis") != 0) {
    for (std::string& item : *items) item = patch.with_axes("Unsqueeze", item, {axis});
  }
  return patch.gives(patch.add("Concat", *items, {{"axis", axis}}));
}

}  // namespace

const Pass kSequences{.name = "sequences",
                      .summary = "Turns sequences of known length into tensors.",
                      .propose = each_node<replace_sequence>,
                      .details = R"md(
A sequence may have up to 1,024 tensors.
)md",
                      .example = {18, R"(
g (float[N, 4] x) => (y) <int64 two = {2}, int64 last = {-1}> {
  halves = SplitToSequence<axis = 1>(x, two)
  y = SequenceAt(halves, last)
}
)"}};

}  // namespace ortdiag::passes
