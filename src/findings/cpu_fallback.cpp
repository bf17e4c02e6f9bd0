// Reports nodes that the CUDA provider cannot take. Nodes that fall back for the same reason make
// one finding.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

using placement::Reason;

struct Group {
  NodeId cause;
  std::string detail;
  std::vector<NodeId> nodes;
  int64_t copies = 0;
  double copied_bytes = 0;
  double copy_time = 0;
  bool are_copies_sized = true;
};

// Null if nothing is known about that operator in particular.
const char* remedy_for_operator(const Operation& op, Reason reason) {
  if (op.is("STFT"))
    return "Compute the spectrogram as a strided Conv with the windowed Fourier basis as its "
           "weights, or before the model.";
  if (op.is("SplitToSequence"))
    return "Split into a fixed number of parts with Split or Slice, so that no sequence is needed.";
  if (reason == Reason::CustomOp && op.type.find("DeformConv") != std::string::npos)
    return "Export it as the standard DeformConv (opset 19), which has a CUDA kernel from release "
           "1.25 on. If your library registers a CUDA kernel for it, this does not apply.";
  if (op.domain == "ai.onnx.ml")
    return "Traditional ML operators run on the CPU. Run that part in a CPU session of its own, or "
           "compile it to tensor operators.";
  if (reason != Reason::RefusedAttribute) return nullptr;
  if (op.is("ConvTranspose"))
    return "Export the ConvTranspose with no padding, and crop its result with a Slice.";
  if (op.is(Trait::Recurrent))
    return "cuDNN runs only the plain layer. Export it without that feature, as PyTorch's layers "
           "are (in Keras, a GRU needs reset_after=True), and check the accuracy.";
  return nullptr;
}

std::string copies_in_words(const Group& group) {
  if (group.copies == 0) return "No Memcpy node follows";
  std::string adds = "That adds " + counted(group.copies, "Memcpy node");
  if (!group.are_copies_sized && group.copied_bytes == 0) return adds;
  return fmt::format("{}, moving {}{} per run", adds, group.are_copies_sized ? "" : "at least ",
                     format_bytes(group.copied_bytes));
}

const char* remedy_for_group(const Evidence& evidence, const Findings& findings,
                             const Group& group) {
  const Reason reason = evidence.placement.nodes[group.cause].fallback->reason;
  if (reason == Reason::TakenForShapeArithmetic && has_finding(findings, kSavedMemcpy))
    return "Remove the Memcpy nodes from the file.";
  if (reason != Reason::Unknown)
    return remedy_for_fallback(evidence.graph().node(group.cause).op, reason);
  return evidence.seen.model->original
             ? "`ortdiag diagnose` with the session's `--ort` and `--level` gives the remedy for "
               "each."
             : "Add `--model` with the model that was profiled, to learn why and what to change.";
}

void check_cpu_fallback(const Evidence& evidence, Findings& findings) {
  std::map<std::string, Group> groups;
  const auto group_of = [&](NodeId id) -> Group* {
    const std::optional<NodeId> cause = evidence.causes.fallback_behind(id);
    if (!cause) return nullptr;
    // One opset is the cause of all the fallbacks for it, whatever their operators.
    const placement::Fallback& why = *evidence.placement.nodes[*cause].fallback;
    const std::string key = why.reason == Reason::NoKernelForOpset ? "" : why.detail;
    groups.try_emplace(key, Group{*cause, why.detail});
    Group& group = groups.at(key);
    if (group.detail != why.detail) group.detail = "no CUDA kernel at the model's opset";
    return &group;
  };
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    if (Group* group = evidence.placement.nodes[id].on_cuda() ? nullptr : group_of(id))
      group->nodes.push_back(id);
  }
  for (size_t i = 0; i < evidence.sized_run.copies.size(); ++i) {
    const timeline::Copy& copy = evidence.sized_run.copies[i];
    Group* group =
        copy.kind == timeline::CopyKind::Internal && copy.node ? group_of(*copy.node) : nullptr;
    if (!group) continue;
    ++group->copies;
    group->copied_bytes += static_cast<double>(copy.total_bytes);
    group->copy_time += evidence.time.by_copy[i];
    group->are_copies_sized = group->are_copies_sized && is_sized(evidence, copy);
  }

  for (const auto& [key, group] : groups) {
    const double cost = time_of(evidence, group.nodes) + group.copy_time;
    add(findings, kCpuFallback,
        group.copies > 0 || is_costly(evidence, cost) ? Severity::Warning : Severity::Info,
        names_of(evidence, group.nodes),
        fmt::format("{} on the CPU: {}. {}. In all it costs {}.{}",
                    count_op_types(evidence, group.nodes), group.detail, copies_in_words(group),
                    cost_in_words(evidence, cost,
                                  group.are_copies_sized && are_sized(evidence, group.nodes)),
                    group.copies > 0 ? caveat_on_downloads(evidence) : ""),
        remedy_for_group(evidence, findings, group), cost);
  }
}

}  // namespace

const char* remedy_for_fallback(const Operation& op, Reason reason) {
  if (op.is(Trait::Quantized) && reason != Reason::NoKernelForOpset)
    return "This quantization suits the CPU or TensorRT. On the CUDA provider, use the float or "
           "float16 model.";
  if (const char* remedy = remedy_for_operator(op, reason)) return remedy;
  switch (reason) {
    case Reason::TakenForShapeArithmetic:
      return "Export with fixed input shapes, or apply the value that comes from a shape after the "
             "first operator on the GPU.";
    case Reason::NoKernelForOpset:
      return "Export the model at one of the opsets that have a kernel.";
    case Reason::NoKernelForType:
      return "Give the operator a type that has a kernel: change the tensor's type in the model's "
             "code, or cast around it.";
    case Reason::RefusedAttribute:
      return "Export the layer without that feature, doing that part with separate operators.";
    case Reason::CustomOp:
      return "If your library registers a CUDA kernel for it, this does not apply. Otherwise add "
             "one, or export it as standard operators.";
    default:
      return "Express it with operators that CUDA has, or move it to the start or end of the "
             "model, out of the GPU's way.";
  }
}

const Rule kCpuFallback{
    .about =
        {.code = "cpu-fallback",
         .title = "Real work on the CPU",
         .finds =
             "Nodes that the CUDA provider cannot take, grouped by reason, with the Memcpy nodes "
             "and Casts around them. A warning if it causes a copy or takes a tenth of the run.",
         .matters = "The host waits for the GPU, downloads the inputs, computes and uploads the "
                    "result, while the GPU idles. The copies often cost more than the node.",
         .remedy =
             "Act on the reason: another opset, another type, or the same layer in other "
             "operators. A fallback at the very start or end of the model costs little, since "
             "the data crosses there anyway.",
         .passes = {&passes::kOpset, &passes::kSequences, &passes::kGroupNorm, &passes::kShapes},
         .goals = {passes::Goal::RemoveFallbacks}},
    .needs = Needs::Copies,
    .check = check_cpu_fallback,
    .explains_fallback = true,
    .lists_nodes = true};

}  // namespace ortdiag::findings
