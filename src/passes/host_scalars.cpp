// A length that GPU arithmetic needs is uploaded by a Memcpy node, which also rules out CUDA
// graphs. Range reads its start on the host and writes it on the GPU, so a Range of one element
// does the same job as a kernel's argument.
#include <algorithm>
#include <cmath>

#include "context.hpp"

namespace ortdiag::passes {
namespace {

class Uploader {
 public:
  Uploader(const Context& c, Patch& patch) : c_(c), patch_(patch) {}

  // The same value on the GPU. What the host derived from whole numbers is derived there instead.
  std::optional<std::string> upload(const std::string& tensor) {
    if (const auto done = uploaded_.find(tensor); done != uploaded_.end()) return done->second;
    const std::optional<NodeId> producer = c_.graph.producer(tensor);
    if (!producer) return tensor;
    const Node& node = c_.graph.node(*producer);
    const std::optional<Shape> shape = c_.shapes.of(tensor).fixed_shape();
    const bool is_length = node.op.is("Shape") || node.op.is("Size");
    if (!shape || (!is_length && (!c_.on_cpu(node) || c_.obstacle(node))) || launches_left_ == 0)
      return std::nullopt;
    --launches_left_;
    if (element_count(*shape) == 1 && fits_in_range(tensor))
      return uploaded_[tensor] = as_argument(tensor, *shape);

    const bool has_host_arguments =
        node.op.is("Unsqueeze") || node.op.is("Squeeze") || node.op.is("Reshape");
    if (!node.op.is(Trait::Elementwise) && !node.op.is("Concat") && !has_host_arguments)
      return std::nullopt;
    std::vector<std::string> inputs = node.inputs;
    for (std::string& input : std::span(inputs).first(has_host_arguments ? 1 : inputs.size())) {
      const std::optional<std::string> on_gpu = upload(input);
      if (!on_gpu) return std::nullopt;
      input = *on_gpu;
    }
    return uploaded_[tensor] = patch_.add(node.op, inputs, 1)[0];
  }

 private:
  // One step from any start within this limit passes it. Unlike start + 1, a fixed limit needs no
  // node on the CPU.
  static constexpr int64_t kLimit = int64_t{1} << 61;

  // A size is far below the limit. A seed, a hash or an entry of a table need not be.
  bool fits_in_range(const std::string& tensor) const {
    if (c_.dtype(tensor) != DType::Int64) return c_.dtype(tensor) == DType::Int32;
    return is_known_to_fit(tensor) || holds_only_sizes(tensor);
  }

  bool is_known_to_fit(const std::string& tensor) const {
    const std::optional<Exprs> value = c_.shapes.of(tensor).integers();
    if (!value) return false;
    const Expr& number = value->front();
    return std::max(number.most(), -number.least()) < static_cast<double>(kLimit);
  }

  // Even a size that cannot be worked out is that of a tensor, and so is a product of a shape.
  bool holds_only_sizes(std::string tensor) const {
    while (const std::optional<NodeId> producer = c_.graph.producer(tensor)) {
      const Node& node = c_.graph.node(*producer);
      if (node.op.is(Trait::ReadsShape)) return true;
      const bool passes_on = node.op.is(Trait::View) || node.op.is(Trait::Extracts);
      if (!passes_on && !node.op.is("ReduceProd")) break;
      tensor = node.input(0);
    }
    return false;
  }

  std::string as_argument(const std::string& tensor, const Shape& shape) {
    std::string start = patch_.cast(tensor, DType::Int64);
    if (!shape.empty()) start = patch_.add("Squeeze", {start});
    const std::string range = patch_.add(
        "Range", {start, patch_.integers({kLimit}, true), patch_.integers({2 * kLimit}, true)});
    // Where shape inference cannot tell that the Range has one element, the Reshape tells it.
    const bool has_its_shape = shape == Shape{1} && is_known_to_fit(tensor);
    const std::string shaped = has_its_shape ? range : patch_.reshape(range, shape);
    return c_.dtype(tensor) == DType::Int64 ? shaped : patch_.cast(shaped, c_.dtype(tensor));
  }

  const Context& c_;
  Patch& patch_;
  std::map<std::string, std::string> uploaded_;
  int launches_left_ = 8;  // More would cost more than the copy.
};

Rewrite upload_inputs(const Context& c, const Node& reader, const std::set<std::string>& tensors) {
  Patch patch = c.patch(reader);
  Uploader uploader(c, patch);
  Node edited = reader;
  for (std::string& input : edited.inputs) {
    if (tensors.contains(input)) input = uploader.upload(input).value_or(input);
  }
  if (edited.inputs == reader.inputs) return NoMatch{};
  return patch.becomes(std::move(edited));
}

void pass_scalars_as_arguments(const Context& c, Proposals& proposals) {
  if (c.opset() < 11) return;
  std::map<NodeId, std::set<std::string>> wanted;
  for (const placement::PredictedCopy& copy : c.placed.copies) {
    for (const NodeId reader : copy.readers) {
      if (copy.to_device) wanted[reader].insert(copy.tensor);
    }
  }
  // A length beside one of the model's inputs pulls real work onto the CPU.
  for (const Node& node : c.graph.nodes()) {
    if (c.on_cpu(node) && node.op.is(Trait::Elementwise) && !c.is_small(node.output()) &&
        !c.obstacle(node))
      wanted[c.id_of(node)] = {node.inputs.begin(), node.inputs.end()};
  }
  for (const auto& [id, tensors] : wanted)
    proposals.add(c, c.graph.node(id), upload_inputs(c, c.graph.node(id), tensors));
}

}  // namespace

const Pass kHostScalars{.name = "host-scalars",
                        .summary = "Hands a size to the GPU as a kernel's argument, not by a copy.",
                        .goal = Goal::RemoveFallbacks,
                        .propose = pass_scalars_as_arguments,
                        .details = R"md(
A size lives on the host, so GPU arithmetic on it needs a Memcpy node. But Range reads its start on
the host and writes it on the GPU, and with a step past its limit it writes nothing else.
)md",
                        .example = {18, R"(
g (float[N] x) => (y) {
  a = Neg(x)
  size = Shape(a)
  count = Cast<to = 1>(size)
  y = Div(a, count)
}
)"}};

}  // namespace ortdiag::passes
