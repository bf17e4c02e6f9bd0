#include <fmt/format.h>

#include "checks.hpp"

namespace ortdiag::findings {
namespace {

void check_quantized_ops(const Evidence& evidence, Findings& findings) {
  const std::vector<NodeId> nodes =
      select_nodes(evidence, [](const graph::Node& node, const placement::PlacedNode& /*placed*/) {
        return node.op.is(Trait::Quantized);
      });
  std::vector<NodeId> on_cpu;
  std::vector<NodeId> converters;
  bool has_int32_bias = false;
  for (const NodeId id : nodes) {
    const graph::Node& node = evidence.graph().node(id);
    if (!evidence.placement.nodes[id].on_cuda()) {
      on_cpu.push_back(id);
      has_int32_bias |= node.op.type == "DequantizeLinear" &&
                        evidence.shapes.of(node.input(0)).dtype == DType::Int32;
    } else if (node.op.is(Trait::Quantizes)) {
      converters.push_back(id);
    }
  }
  if (on_cpu.empty() && converters.empty()) return;

  std::string message =
      "The model is quantized, and the CUDA provider gains next to nothing from 8-bit operators.";
  if (!on_cpu.empty()) {
    message += fmt::format(
        " It leaves {} to the CPU{}.", count_op_types(evidence, on_cpu),
        has_int32_bias ? "; an int32 bias is dequantized there and uploaded on every run" : "");
  }
  const double cost = time_of(evidence, converters);
  if (!converters.empty()) {
    message +=
        fmt::format(" On the GPU, converting to integers and back ({}) takes {}.",
                    count_op_types(evidence, converters), time_in_words(evidence, converters));
  }
  add(findings, kQuantizedOps, severity_by_cost(evidence, cost), names_of(evidence, nodes), message,
      "Start from the float model and convert it to float16. To keep the file small, quantize only "
      "the weights, with MatMulNBits. For int8 arithmetic on a GPU, run a QDQ model on the "
      "TensorRT provider.",
      converters.empty() ? std::nullopt : std::optional(cost),
      converters.empty() ? "" : "quantizing and dequantizing");
}

}  // namespace

const Rule kQuantizedOps{
    .about =
        {.code = "quantized-ops",
         .title = "Quantized operators on the CUDA provider",
         .finds = "QLinear and Integer operators, dynamic quantization, and QuantizeLinear and "
                  "DequantizeLinear nodes. Its cost is that of the conversions on the GPU; "
                  "`cpu-fallback` counts those on the CPU.",
         .matters = "Most quantized operators have no CUDA kernel. The provider does not fuse QDQ "
                    "pairs either, so it computes in float and converts as well. Such a model is "
                    "usually slower than the float one.",
         .remedy =
             "Use the float16 model, weight-only quantization with MatMulNBits, or the TensorRT "
             "provider. `ortdiag rewrite --dequantize` turns the model back to float, which "
             "changes its numbers.",
         .passes = {&passes::kDequantize}},
    .needs = Needs::Edges,
    .check = check_quantized_ops,
    .explains_fallback = true};

}  // namespace ortdiag::findings
