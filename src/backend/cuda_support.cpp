#include "ortdiag/backend/cuda_support.hpp"

#include <algorithm>

namespace ortdiag::backend {
namespace {

using enum DType;
using Types = std::vector<DType>;
using Op = const TypedOperation&;

Types operator+(Types a, const Types& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}
bool among(DType type, const Types& types) { return std::ranges::find(types, type) != types.end(); }

Types halves() { return {Float, Float16}; }
Types floats() { return {Float, Float16, Double}; }
Types numbers() { return floats() + Types{Int32, Int64}; }
Types castable() { return numbers() + Types{Int8, Uint8, Int16, Bool, Bfloat16}; }
Types any() { return castable() + Types{Uint16, Uint32, Uint64}; }

bool only_inputs(Op op, size_t count) {
  for (size_t i = count; i < op.inputs.size(); ++i) {
    if (op.has_input(i)) return false;
  }
  return true;
}
bool one_output(Op op) { return !op.has_output(1) && !op.has_output(2); }
bool up_to_3d(Op op) { return op.integers("kernel_shape").size() <= 3; }
bool no_reduction(Op op) { return op.text("reduction", "none") == "none"; }
bool byte_sized(DType type) { return type == Int8 || type == Uint8; }

bool plain_fused_attention(Op op) {
  return !op.has_input(4) && only_inputs(op, 6) && one_output(op) && op.integer("do_rotary") == 0;
}

bool has_packed_blocks(Op op) {
  const int64_t width = op.integer("bits", 4);
  return (width == 4 || width == 8) && (!op.has_input(3) || op.inputs[3] == Uint8);
}

std::vector<SupportedOp> build_table() {
  std::vector<SupportedOp> table;
  const auto add = [&](std::initializer_list<std::string_view> names, const Types& types,
                       std::string_view engine, std::string_view limit = "",
                       bool (*accepts)(Op) = nullptr) {
    for (const std::string_view name : names)
      table.push_back({name, types, engine, limit, accepts});
  };
  constexpr std::string_view kOwn = "own kernel";

  add({"Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity", "Shape", "Size"}, any(),
      "no kernel needed");

  add({"Ceil",
       "Cos",
       "Elu",
       "Erf",
       "Exp",
       "Floor",
       "Gelu",
       "HardSigmoid",
       "HardSwish",
       "IsInf",
       "IsNaN",
       "LeakyRelu",
       "Log",
       "PRelu",
       "Reciprocal",
       "Relu",
       "Round",
       "Selu",
       "Sigmoid",
       "Sin",
       "Softplus",
       "Softsign",
       "Sqrt",
       "Sum",
       "Tanh",
       "ThresholdedRelu",
       "com.microsoft.Gelu",
       "com.microsoft.BiasGelu",
       "com.microsoft.FastGelu",
       "com.microsoft.QuickGelu"},
      floats(), kOwn);
  add({"Abs", "Neg", "Sign", "Add", "Sub", "Mul", "Div", "Mod", "Max", "Min", "Greater",
       "GreaterOrEqual", "Less", "LessOrEqual"},
      numbers(), kOwn);
  add({"Pow"}, numbers(), kOwn, "an exponent of one of these types",
      [](Op op) { return among(op.inputs[1], numbers()); });
  add({"Clip"}, floats() + Types{Int64}, kOwn);
  add({"Equal", "Trilu"}, numbers() + Types{Bool}, kOwn);
  add({"And", "Or", "Xor", "Not"}, {Bool}, kOwn);
  add({"Where"}, numbers() + Types{Uint8}, kOwn);
  add({"Cast"}, castable(), kOwn, "to one of these types",
      [](Op op) { return among(op.outputs[0], castable()); });
  add({"QuantizeLinear"}, halves(), kOwn, "to 8-bit integers",
      [](Op op) { return byte_sized(op.outputs[0]) && op.inputs[0] == op.inputs[1]; });
  add({"DequantizeLinear"}, {Int8, Uint8}, kOwn, "to float or float16",
      [](Op op) { return among(op.outputs[0], halves()) && op.outputs[0] == op.inputs[1]; });

  add({"Concat", "Split", "Slice", "Expand", "Gather", "GatherElements", "ConstantOfShape"}, any(),
      kOwn);
  add({"Transpose"}, any(), "cuBLAS for one matrix of float or double; otherwise own kernel");
  add({"Tile"}, numbers(), kOwn);
  add({"GatherND"}, floats() + Types{Int64, Bool}, kOwn);
  add({"DepthToSpace", "SpaceToDepth"}, floats(), kOwn);
  add({"ScatterElements", "ScatterND"}, any(), kOwn, "no reduction", no_reduction);
  add({"Pad"}, floats() + Types{Bool}, kOwn);
  add({"Range"}, {Float, Double, Int32, Int64}, kOwn);
  add({"Resize", "Upsample"}, floats() + Types{Int32, Uint8}, kOwn, "integers in nearest mode only",
      [](Op op) { return is_floating(op.inputs[0]) || op.text("mode", "nearest") == "nearest"; });
  add({"GridSample"}, {Float}, kOwn);

  constexpr std::string_view kSums = "cuDNN; own kernel for leading or trailing axes";
  add({"ReduceSum"}, numbers(), "cuDNN; own kernel for integers, and for leading or trailing axes");
  add({"ReduceMean"}, floats() + Types{Int32}, kSums);
  add({"ReduceSumSquare", "ReduceLogSum"}, floats(), kSums);
  add({"ReduceMax", "ReduceMin"}, numbers(), "cuDNN");
  add({"ReduceProd", "ReduceL1", "ReduceL2"}, floats() + Types{Int32}, "cuDNN");
  add({"ReduceLogSumExp"}, floats(), "cuDNN and own kernels");
  add({"ArgMax", "ArgMin"}, floats(), "cuDNN; own kernel for the last axis");
  add({"Softmax", "LogSoftmax", "com.microsoft.BiasSoftmax"}, floats(), kOwn);
  add({"TopK", "CumSum"}, numbers(), "own kernels around CUB");
  add({"NonZero"}, halves() + Types{Int32, Int64, Uint8, Bool}, "own kernels around CUB");

  add({"LayerNormalization", "SimplifiedLayerNormalization", "RMSNormalization"}, floats(), kOwn,
      "a scale and result of the input's type",
      [](Op op) { return op.inputs[1] == op.inputs[0] && op.outputs[0] == op.inputs[0]; });
  add({"com.microsoft.SkipLayerNormalization", "com.microsoft.SkipSimplifiedLayerNormalization"},
      halves(), kOwn, "no statistics as outputs", one_output);
  add({"com.microsoft.GroupNorm", "com.microsoft.EmbedLayerNormalization", "RotaryEmbedding",
       "com.microsoft.RotaryEmbedding"},
      halves(), kOwn);
  add({"InstanceNormalization", "GlobalAveragePool", "GlobalMaxPool"}, floats(), "cuDNN");
  add({"BatchNormalization"}, floats(), "cuDNN", "inference", [](Op op) {
    return one_output(op) && op.integer("training_mode") == 0 && op.integer("spatial", 1) == 1;
  });
  add({"MaxPool", "AveragePool"}, floats(), "cuDNN; own kernel for what it lacks", "1-D to 3-D",
      up_to_3d);
  add({"Conv", "ConvTranspose"}, floats(), "cuDNN", "1-D to 3-D", up_to_3d);
  add({"com.microsoft.FusedConv"}, {Float}, "cuDNN", "1-D to 3-D, and Relu",
      [](Op op) { return up_to_3d(op) && op.text("activation", "") == "Relu"; });

  add({"Gemm", "MatMul", "com.microsoft.FusedMatMul"}, floats(), "cuBLAS");
  add({"Attention"}, halves(), "cuBLAS and own kernels", "no key lengths or scores as arguments",
      [](Op op) {
        return only_inputs(op, 6) && !op.has_output(3) && op.inputs[2] == op.inputs[0] &&
               (!op.has_input(3) || among(op.inputs[3], {Bool, op.inputs[0]}));
      });
  add({"com.microsoft.Attention"}, halves(), "cuBLAS and own kernels",
      "no past state or rotary embedding", plain_fused_attention);

  add({"com.microsoft.MultiHeadAttention"}, halves(), "cuBLAS and own kernels",
      "separate keys and values, and no shared cache or scores",
      [](Op op) { return op.has_input(2) && only_inputs(op, 8) && !op.has_output(3); });
  add({"com.microsoft.GroupQueryAttention"}, {Float16}, "cuBLAS and own kernels",
      "no bias, positions, sinks or quantized cache", [](Op op) {
        return only_inputs(op, 9) && !op.has_output(3) && op.integer("smooth_softmax") != 1 &&
               (!op.has_input(3) || op.inputs[3] == op.inputs[0]);
      });
  add({"com.microsoft.MatMulNBits"}, halves(), "cuBLAS and own kernels",
      "4 or 8 bits, packed zero points, and no group indices", [](Op op) {
        return has_packed_blocks(op) && !op.has_input(4) && op.integer("weight_prepacked") == 0;
      });
  add({"com.microsoft.GatherBlockQuantized"}, halves(), kOwn,
      "rows of a uint8 table of 4 or 8 bits", [](Op op) {
        return has_packed_blocks(op) && op.inputs[0] == Uint8 && op.integer("gather_axis") == 0;
      });
  add({"com.microsoft.NhwcConv"}, halves(), "cuDNN", "1-D to 3-D", up_to_3d);

  std::ranges::sort(table, {}, &SupportedOp::name);
  return table;
}

}  // namespace

std::span<const SupportedOp> cuda_supported_ops() {
  static const std::vector<SupportedOp> table = build_table();
  return table;
}

DType principal_type(const TypedOperation& operation) {
  const bool first_input_is_not_data = operation.is("Where") || operation.is("ConstantOfShape") ||
                                       operation.type == "EmbedLayerNormalization" ||
                                       operation.type == "GatherBlockQuantized" ||
                                       operation.inputs.empty();
  return first_input_is_not_data ? operation.outputs.at(0) : operation.inputs[0];
}

bool cuda_supports(const TypedOperation& operation) {
  const auto table = cuda_supported_ops();
  const std::string name = operation.qualified_type();
  const auto row = std::ranges::lower_bound(table, name, {}, &SupportedOp::name);
  return row != table.end() && row->name == name && among(principal_type(operation), row->types) &&
         (!row->accepts || row->accepts(operation));
}

}  // namespace ortdiag::backend
