// ONNX Runtime's own operators, which ONNX's inference does not know.
#include <algorithm>

#include "rules.hpp"

namespace ortdiag::graph {
namespace {

Exprs with_last(Exprs shape, const Expr& length) {
  item(shape, shape.size() - 1) = length;
  return shape;
}

void set_if_present(Inference& n, size_t output, Exprs shape) {
  if (output < n.outputs.size()) n.out(output).shape = std::move(shape);
}

void embed_layer_norm(Inference& n) {
  for (Inferred& output : n.outputs) output.dtype = n.in(2).dtype;
  if (n.outputs.size() > 1) n.out(1).dtype = DType::Int32;
  n.out().shape = {item(n.shape(), 0), item(n.shape(), 1), item(n.shape(2), 1)};
  set_if_present(n, 1, {item(n.shape(), 0)});
  set_if_present(n, 2, required(n.out().shape));
}

// Its cache holds keys and values in one tensor: [2, batch, heads, sequence, head size].
void projected_attention(Inference& n) {
  const bool is_quantized = n.op.type == "QAttention";
  for (Inferred& output : n.outputs) output.dtype = n.in(is_quantized ? 2 : 0).dtype;
  const Shape sizes = n.op.integers("qkv_hidden_sizes");
  const Expr hidden = sizes.empty() ? floor_div(item(n.shape(1), 1), 3) : sizes.back();
  n.out().shape = with_last(n.shape(), hidden);
  const size_t past = is_quantized ? 8 : 4;
  if (n.op.integer("past_present_share_buffer") != 0) return set_if_present(n, 1, n.shape(past));
  const Expr heads = n.op.integer("num_heads");
  const Expr total = item(n.shape(), 1) + (n.has(past) ? item(n.shape(past), 3) : 0);
  set_if_present(n, 1, {2, item(n.shape(), 0), heads, total, floor_div(hidden, heads)});
}

// Queries may hold the keys and values too, and keys the values. Rank 4 is already split by heads.
void multi_head_attention(Inference& n) {
  const Exprs& query = n.shape();
  const Expr heads = n.op.integer("num_heads");
  const Expr query_size = query.size() == 5 ? query[4] : floor_div(item(query, 2), heads);
  Expr value_size = query_size;
  if (n.has(2))
    value_size = n.shape(2).size() == 4 ? n.shape(2)[3] : floor_div(item(n.shape(2), 2), heads);
  const bool keeps_size = query.size() == 3 && (!n.has(2) || n.shape(2).size() == 3);
  n.out().shape = {query[0], query[1],
                   keeps_size ? n.shape(n.has(2) ? 2 : 0)[2] : heads * value_size};

  const Exprs& keys = n.has(1) ? n.shape(1) : query;
  const size_t past = n.op.type == "MultiHeadAttention" ? 6 : 5;
  Expr total = item(keys, keys.size() == 4 ? 2 : 1);
  // A cache that comes with its length was allocated in full.
  if (n.has(past))
    total = n.has(past + 2) ? item(n.shape(past), 2) : total + item(n.shape(past), 2);
  set_if_present(n, 1, {query[0], heads, total, query_size});
  set_if_present(n, 2, {query[0], heads, total, value_size});
}

void grouped_query_attention(Inference& n) {
  const Expr heads = n.op.integer("num_heads");
  const Expr cache_heads = n.op.integer("kv_num_heads");
  const Expr& hidden = item(n.shape(), 2);
  const Expr head_size = floor_div(hidden, n.has(1) ? heads : heads + cache_heads * 2);
  n.out().shape = with_last(n.shape(), n.has(1) ? hidden : head_size * heads);
  // The cache grows to the total length, unless it was allocated at more. A total that is fed as
  // data is the usual one.
  const Expr past = n.has(3) ? item(n.shape(3), 2) : 0;
  const Expr total = item(n.integers(6), 0);
  const bool is_fixed = (past + item(n.shape(), 1)).constant().has_value();
  const Expr length =
      total.needs_a_run() && is_fixed ? past + item(n.shape(), 1) : max(past, total);
  for (const size_t output : {1, 2}) {
    if (output < n.outputs.size() && n.has(output + 2))
      n.out(output).dtype = n.in(output + 2).dtype;
    set_if_present(
        n, output,
        {item(n.shape(), 0), cache_heads, length, n.has(3) ? item(n.shape(3), 3) : head_size});
  }
}

// In uint8 data, each byte holds several elements of the quantized axis.
void gather_block_quantized(Inference& n) {
  n.out().dtype = n.in(2).dtype;
  Exprs shape = n.shape();
  if (n.in(0).dtype == DType::Uint8) {
    Expr& packed = item(shape, resolve_axis(n.op.integer("quantize_axis", 1), shape.size()));
    packed = packed * (8 / std::clamp<int64_t>(n.op.integer("bits", 4), 1, 8));
  }
  const auto axis = shape.begin() +
                    static_cast<ptrdiff_t>(resolve_axis(n.op.integer("gather_axis"), shape.size()));
  shape.insert(shape.erase(axis), n.shape(1).begin(), n.shape(1).end());
  n.out().shape = std::move(shape);
}

void packed_product(Inference& n) { n.out().shape = with_last(n.shape(), n.op.integer("N")); }

void all_keep_shape(Inference& n) {
  for (Inferred& output : n.outputs) output.shape = n.in(0).shape;
}

void quantized_broadcast(Inference& n) { n.out().shape = broadcast_shapes(n.shape(0), n.shape(3)); }

void quantized_gemm(Inference& n) {
  n.out().dtype = n.has(8) ? n.in(8).dtype : DType::Float;
  n.out().shape = {item(n.shape(0), n.op.integer("transA") != 0 ? 1 : 0),
                   item(n.shape(3), n.op.integer("transB") != 0 ? 0 : 1)};
}

void quantized_global_pool(Inference& n) {
  Exprs shape = n.shape();
  const size_t channels = n.op.integer("channels_last") != 0 ? shape.size() - 1 : 1;
  for (size_t axis = 1; axis < shape.size(); ++axis)
    shape[axis] = axis == channels ? shape[axis] : 1;
  n.out().shape = std::move(shape);
}

// Each part comes with its scale and zero point, after those of the result.
void quantized_concat(Inference& n) {
  n.out().dtype = n.in(1).dtype;
  Exprs shape = n.shape(2);
  const size_t axis = resolve_axis(n.op.integer("axis"), shape.size());
  for (size_t part = 5; part < n.inputs.size(); part += 3)
    shape[axis] = shape[axis] + item(n.shape(part), axis);
  n.out().shape = std::move(shape);
}

void quantized_lstm(Inference& n) {
  const Expr directions = item(n.shape(1), 0);
  const Expr hidden = n.op.integer("hidden_size");
  set_if_present(n, 0, {item(n.shape(), 0), directions, item(n.shape(), 1), hidden});
  for (const size_t state : {1, 2})
    set_if_present(n, state, {directions, item(n.shape(), 1), hidden});
}

void converted_by(size_t input, DType usual, Inference& n) {
  n.out().dtype = n.has(input) ? n.in(input).dtype : usual;
  same_shape(n);
}

}  // namespace

void add_contrib_rules(Rules& rules) {
  const auto add = [&](const Rule& rule, std::initializer_list<const char*> types) {
    for (const char* type : types) rules[std::string("ms.") + type] = rule;
  };
  add(embed_layer_norm, {"EmbedLayerNormalization"});
  add(projected_attention, {"Attention", "QAttention", "DecoderMaskedSelfAttention"});
  add(multi_head_attention, {"MultiHeadAttention", "DecoderMaskedMultiHeadAttention"});
  add(grouped_query_attention, {"GroupQueryAttention"});
  add(gather_block_quantized, {"GatherBlockQuantized"});
  add(packed_product, {"MatMulNBits", "MatMulBnb4"});
  add(all_keep_shape, {"SkipGroupNorm", "MoE", "QMoE", "LongformerAttention", "QLinearSigmoid",
                       "QLinearLeakyRelu", "QLinearSoftmax"});
  add(quantized_broadcast, {"QLinearAdd", "QLinearMul"});
  add(quantized_gemm, {"QGemm"});
  add(quantized_global_pool, {"QLinearGlobalAveragePool"});
  add(quantized_concat, {"QLinearConcat"});
  add(quantized_lstm, {"DynamicQuantizeLSTM"});
  add([](Inference& n) { converted_by(2, DType::Uint8, n); }, {"QuantizeLinear"});
  add([](Inference& n) { converted_by(1, DType::Float, n); }, {"DequantizeLinear"});
  add([](Inference& n) { n.out().shape = with_last(n.shape(), floor_div(item(n.shape(), 2), 2)); },
      {"BiasSplitGelu"});
  add(
      [](Inference& n) {
        n.out().shape = {1, item(n.shape(), 1), item(n.integers(1), 0), item(n.integers(2), 0)};
      },
      {"RelativePositionBias"});
}

}  // namespace ortdiag::graph
