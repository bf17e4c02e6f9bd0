#include "spelled_out.hpp"

#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace ortdiag::passes {
namespace {

class Speller {
 public:
  Speller(const Context& c, const Node& node)
      : c_(c), node_(node), patch_(c.patch(node)), dtype_(c.dtype(node.input(0))) {}

  Patch gelu() {
    const std::string& x = node_.input(0);
    std::string curve;
    if (node_.op.text("approximate", "none") == "tanh") {
      const std::string cubic = patch_.add("Add", {x, with("Mul", with("Pow", x, 3), 0.044715)});
      curve = patch_.add("Tanh", {with("Mul", cubic, std::sqrt(2 / std::numbers::pi))});
    } else {
      curve = patch_.add("Erf", {with("Div", x, std::numbers::sqrt2)});
    }
    const std::string half = with("Mul", x, 0.5);
    return patch_.gives(patch_.add("Mul", {half, with("Add", curve, 1)}));
  }

  std::optional<Patch> rms_norm() {
    const std::optional<Exprs>& shape = c_.shape(node_.input(0));
    if (!shape) return std::nullopt;
    Shape axes(shape->size() - resolve_axis(node_.op.integer("axis", -1), shape->size()));
    std::iota(axes.begin(), axes.end(), -std::ssize(axes));
    const DType wide = dtype_ == DType::Double ? dtype_ : DType::Float;
    const std::string x = patch_.cast(node_.input(0), wide);
    const std::string mean =
        patch_.with_axes("ReduceMean", patch_.add("Pow", {x, patch_.scalar(wide, 2)}), axes);
    const std::string padded =
        patch_.add("Add", {mean, patch_.scalar(wide, node_.op.real("epsilon", 1e-5F))});
    std::string normal = patch_.add("Div", {x, patch_.add("Sqrt", {padded})});
    if (c_.dtype(node_.output()) != wide) normal = patch_.cast(normal, c_.dtype(node_.output()));
    return patch_.gives(patch_.add("Mul", {normal, node_.input(1)}));
  }

  std::optional<Patch> rotary() {
    const std::optional<Operand> x = by_heads(0, "num_heads");
    if (!x || node_.op.integer("interleaved") != 0) return std::nullopt;
    const int64_t given = node_.op.integer("rotary_embedding_dim");
    const int64_t rotated = given == 0 ? x->size : given;
    const auto table = [&](size_t input) {
      const std::string rows = node_.input(3).empty()
                                   ? node_.input(input)
                                   : patch_.add("Gather", {node_.input(input), node_.input(3)});
      return patch_.with_axes("Unsqueeze", concat({rows, rows}, -1), {1});
    };
    const auto columns = [&](int64_t start, int64_t end) {
      return patch_.slice(x->tensor, {start}, {end}, {3});
    };
    const std::string straight =
        patch_.add("Mul", {rotated == x->size ? x->tensor : columns(0, rotated), table(1)});
    const std::string turned =
        concat({patch_.add("Neg", {columns(rotated / 2, rotated)}), columns(0, rotated / 2)}, -1);
    std::string y = patch_.add("Add", {straight, patch_.add("Mul", {turned, table(2)})});
    if (rotated < x->size) y = concat({y, columns(rotated, x->size)}, -1);
    return patch_.gives(like_input(y, x->heads * x->size));
  }

  std::optional<Patch> attention() {
    const std::optional<Operand> queries = by_heads(0, "q_num_heads");
    std::optional<Operand> keys = by_heads(1, "kv_num_heads");
    std::optional<Operand> values = by_heads(2, "kv_num_heads");
    if (!queries || !keys || !values || node_.inputs.size() > 6 || !node_.output(3).empty())
      return std::nullopt;
    if (!node_.input(4).empty()) {
      keys->tensor = concat({node_.input(4), keys->tensor}, 2);
      values->tensor = concat({node_.input(5), values->tensor}, 2);
    }
    const double scale = node_.op.real("scale", 1 / std::sqrt(static_cast<float>(queries->size)));
    const std::string turned_keys = patch_.transpose(repeated(*keys, *queries), {0, 1, 3, 2});
    std::string scores = patch_.add("MatMul", {with("Mul", queries->tensor, scale), turned_keys});
    if (const float cap = node_.op.real("softcap", 0); cap != 0)
      scores = with("Mul", patch_.add("Tanh", {with("Div", scores, cap)}), cap);
    std::string bias;
    if (node_.op.integer("is_causal") != 0)
      bias = hiding_bias(is_not_later(queries->tensor, keys->tensor));
    const std::string& mask = node_.input(3);
    if (!mask.empty()) {
      const std::string masking = c_.dtype(mask) == DType::Bool ? hiding_bias(mask) : mask;
      bias = bias.empty() ? masking : patch_.add("Add", {bias, masking});
    }
    std::string weights =
        patch_.add("Softmax", {bias.empty() ? scores : patch_.add("Add", {scores, bias})});
    if (!mask.empty())
      weights = patch_.add("Where", {sees_no_key(bias), patch_.scalar(dtype_, 0), weights});
    const std::string y = patch_.add("MatMul", {weights, repeated(*values, *queries)});
    return patch_.gives(
        {like_input(y, queries->heads * values->size), keys->tensor, values->tensor});
  }

 private:
  // As [batch, heads, sequence, size].
  struct Operand {
    std::string tensor;
    int64_t heads;  // 0 if only a run can tell.
    int64_t size;
  };

  std::string with(const char* type, const std::string& a, double b) {
    return patch_.add(type, {a, patch_.scalar(dtype_, b)});
  }
  std::string concat(const std::vector<std::string>& parts, int64_t axis) {
    return patch_.add("Concat", parts, {{"axis", axis}});
  }

  std::optional<Operand> by_heads(size_t input, const char* attribute) {
    const std::string& x = node_.input(input);
    const Exprs shape = c_.shape(x).value_or(Exprs());
    if (shape.size() < 3 || !shape.back().constant()) return std::nullopt;
    const int64_t last = *shape.back().constant();
    const int64_t heads =
        shape.size() == 4 ? shape[1].constant().value_or(0) : node_.op.integer(attribute);
    if (shape.size() == 4) return Operand{x, heads, last};
    if (heads < 1) return std::nullopt;
    return Operand{patch_.transpose(patch_.reshape(x, {0, 0, heads, last / heads}), {0, 2, 1, 3}),
                   heads, last / heads};
  }

  std::string like_input(const std::string& heads, int64_t width) {
    if (c_.shape(node_.input(0))->size() == 4) return heads;
    return patch_.reshape(patch_.transpose(heads, {0, 2, 1, 3}), {0, 0, width});
  }

  std::string repeated(const Operand& shared, const Operand& queries) {
    if (shared.heads == queries.heads && shared.heads > 0) return shared.tensor;
    const auto heads_of = [&](const Operand& x) {
      return x.heads > 0
                 ? patch_.integers({x.heads})
                 : patch_.add("Shape", {x.tensor}, {{"start", int64_t{1}}, {"end", int64_t{2}}});
    };
    const std::string ones = patch_.integers({1, 1});
    const std::string factors =
        concat({ones, patch_.add("Div", {heads_of(queries), heads_of(shared)}), ones}, 0);
    const std::string all =
        patch_.add("Expand", {patch_.with_axes("Unsqueeze", shared.tensor, {2}), factors});
    return patch_.add(
        "Reshape",
        {all,
         concat({patch_.integers({0}), heads_of(queries), patch_.integers({-1, shared.size})}, 0)});
  }

  std::string hiding_bias(const std::string& is_seen) {
    return patch_.add("Where",
                      {is_seen, patch_.scalar(dtype_, 0), patch_.scalar(dtype_, -INFINITY)});
  }

  // Such a query gives zeros. ONNX Runtime takes the type's lowest number for minus infinity.
  std::string sees_no_key(const std::string& bias) {
    constexpr double kLowestHalf = -65504;
    const double lowest =
        dtype_ == DType::Float16 ? kLowestHalf : std::numeric_limits<float>::lowest();
    return with("LessOrEqual", patch_.with_axes("ReduceMax", bias, {-1}), lowest);
  }

  // The first query comes after the cache.
  std::string is_not_later(const std::string& queries, const std::string& keys) {
    const auto length = [&](const std::string& x) {
      return patch_.add("Gather", {patch_.add("Shape", {x}), patch_.integers({2}, true)});
    };
    const auto positions = [&](const std::string& x) {
      return patch_.add("Range",
                        {patch_.integers({0}, true), length(x), patch_.integers({1}, true)});
    };
    std::string rows = positions(queries);
    if (!node_.input(4).empty()) rows = patch_.add("Add", {rows, length(node_.input(4))});
    const std::string column = patch_.with_axes("Unsqueeze", rows, {1});
    return patch_.add("LessOrEqual", {positions(keys), column});
  }

  const Context& c_;
  const Node& node_;
  Patch patch_;
  DType dtype_;
};

}  // namespace

bool must_be_spelled_out(const Operation& op, int opset) {
  if (op.is("Gelu")) return op.opset >= 20 && opset < 20;
  // The pieces are written as from opset 18 on.
  const bool is_of_opset_23 =
      op.is("Attention") || op.is("RMSNormalization") || op.is("RotaryEmbedding");
  return is_of_opset_23 && opset >= 18 && opset < 23;
}

std::optional<Patch> spell_out(const Context& c, const Node& node) {
  Speller speller(c, node);
  if (node.op.is("Gelu")) return speller.gelu();
  const bool is_loadable = c.opset() <= c.options.release->newest_opset();
  if (node.op.is("Attention"))
    return is_loadable && !c.on_cpu(node) ? std::nullopt : speller.attention();
  return node.op.is("RMSNormalization") ? speller.rms_norm() : speller.rotary();
}

}  // namespace ortdiag::passes
