// Attention, and products with quantized weights.
#include "gpu/case_builder.hpp"

namespace ortdiag::testing {
namespace {

void attention(Builder& b) {
  const int64_t tokens = b.between(1, 5);
  b.opset = 23;
  b.outputs = "y, keys, values";
  b.set("is_causal", b.between(0, 1))
      .input({2, 4, tokens, 8})
      .input({2, 2, tokens, 8})
      .input({2, 2, tokens, 8});
  b.input({tokens, tokens + 3}).input({2, 2, 3, 8}).input({2, 2, 3, 8});
}

void multi_head_attention(Builder& b) {
  b.set("num_heads", 2).input({2, 3, 16});
  if (b.coin()) {
    b.input({2, 2, 5, 8}).input({2, 2, 5, 8});
    return;
  }
  b.outputs = "y, keys, values";
  b.set("unidirectional", b.between(0, 1)).input({2, 3, 16}).input({2, 3, 16}).input({48});
  b.constant({1, 1, 0, 1, 1, 1, 0, 1, 1, 1}, "int32", Shape{2, 5})
      .input({1, 2, 3, 5})
      .input({2, 2, 2, 8})
      .input({2, 2, 2, 8});
}

void grouped_attention(Builder& b) {
  const int64_t past = b.one_of<int64_t>({0, 4});
  const int64_t tokens = past == 0 ? 3 : 1;
  const int64_t total = past + tokens;
  b.outputs = "y, keys, values";
  b.set("num_heads", 4).set("kv_num_heads", 2).set("local_window_size", b.one_of({-1, 2}));
  if (b.coin()) {
    b.input({2, tokens, 128}).omitted().omitted();
  } else {
    b.input({2, tokens, 64}).input({2, tokens, 32}).input({2, tokens, 32});
  }
  b.input({2, 2, past, 16})
      .input({2, 2, past, 16})
      .constant(Shape(2, total - 1), "int32")
      .constant(Shape{total}, "int32", Shape());
  if (b.coin())
    b.set("do_rotary", 1).set("rotary_interleaved", b.between(0, 1)).input({8, 8}).input({8, 8});
}

void block_quantized(Builder& b) {
  const int64_t bits = b.one_of({4, 8});
  const bool multiplies = b.op == "com.microsoft.MatMulNBits";
  const std::vector<int64_t> bytes = b.lengths(36 * bits, 0, 255);
  b.set("bits", bits).set("block_size", 16);
  if (multiplies) {
    b.set("K", 48)
        .set("N", 6)
        .input({b.one_of({1, 5}), 48})
        .constant(bytes, "uint8", Shape{6, 3, 2 * bits});
  } else {
    b.constant(bytes, "uint8", Shape{6, 6 * bits})
        .constant(b.lengths(4, 0, 5), "int64", Shape{2, 2});
  }
  b.input({6, 3});
  const int64_t zero_bytes = bits == 4 ? 2 : 3;
  if (b.coin()) b.constant(b.lengths(6 * zero_bytes, 0, 255), "uint8", Shape{6, zero_bytes});
}

void fused_attention(Builder& b) {
  b.set("num_heads", 2)
      .set("unidirectional", b.between(0, 1))
      .input({2, 4, 8})
      .input({8, 24})
      .input({24});
  if (b.coin()) {
    b.constant({4, 2}, "int32");
  } else {
    b.constant({1, 1, 0, 1, 1, 0, 0, 0}, "int32", Shape{2, 4});
  }
  if (b.coin()) b.omitted().input({1, 2, 4, 4});
}

}  // namespace

void add_transformer_cases(std::map<std::string, Make>& cases) {
  cases["Attention"] = attention;
  cases["com.microsoft.Attention"] = fused_attention;
  cases["com.microsoft.MultiHeadAttention"] = multi_head_attention;
  cases["com.microsoft.GroupQueryAttention"] = grouped_attention;
  cases["com.microsoft.MatMulNBits"] = block_quantized;
  cases["com.microsoft.GatherBlockQuantized"] = block_quantized;
}

}  // namespace ortdiag::testing
