#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/patterns.hpp"
#include "ortdiag/inputs/input_sizes.hpp"

namespace ortdiag::findings {
namespace {

// The rest is for CUDA's context, the libraries' workspaces and gaps in the arena.
constexpr double kUsableShare = 0.85;

struct Batch {
  int64_t size;
  std::set<uint64_t> symbols;  // Of the first axis of each input that has one of that size.
};

std::optional<Batch> find_batch(const Evidence& evidence) {
  if (!inputs::has_open_dim(evidence.original, "batch")) return std::nullopt;
  std::optional<Batch> batch;
  for (const observation::Input& input : evidence.seen.inputs) {
    const std::optional<graph::Exprs>& shape = evidence.shapes.of(input.name).shape;
    if (!shape || shape->empty() || shape->front().constant() || input.shape.empty()) continue;
    if (!batch) batch = {input.shape[0]};
    if (batch->size == input.shape[0]) batch->symbols.merge(shape->front().symbols());
  }
  return batch;
}

// The tensors that depend on the batch are taken to grow in proportion.
std::optional<int64_t> largest_batch(const Evidence& evidence, const graph::PeakMemory& peak,
                                     double room) {
  const std::optional<Batch> batch = find_batch(evidence);
  if (!batch || batch->size < 1) return std::nullopt;
  double growing = 0;
  for (const graph::LiveTensor& tensor : peak.tensors) {
    const std::optional<graph::Exprs>& shape = evidence.shapes.of(tensor.name).shape;
    const graph::Expr elements = shape ? graph::product(*shape) : graph::Expr::unknown();
    const auto is_batch = [&](uint64_t symbol) { return batch->symbols.contains(symbol); };
    if (elements.needs_a_run() || std::ranges::any_of(elements.symbols(), is_batch))
      growing += tensor.bytes;
  }
  if (growing == 0) return std::nullopt;
  const double fitting =
      (room - (peak.bytes - growing)) / growing * static_cast<double>(batch->size);
  return static_cast<int64_t>(std::clamp(fitting, 0.0, 1e15));
}

bool holds_attention_scores(const Evidence& evidence, const std::vector<NodeId>& nodes) {
  for (NodeId id = 0; id < evidence.placement.nodes.size(); ++id) {
    const auto core = graph::match_attention_core(evidence.graph(), evidence.shapes, id);
    if (core && std::ranges::find_first_of(core->between, nodes) != core->between.end())
      return true;
  }
  return false;
}

void report_shortage(const Evidence& evidence, Findings& findings, const graph::PeakMemory& peak,
                     const timeline::Gpu& card) {
  std::vector<NodeId> nodes;
  std::vector<std::string> parts;
  if (peak.weights >= peak.bytes / 10)
    parts.push_back(fmt::format("the weights ({})", format_bytes(peak.weights)));
  for (const graph::LiveTensor& tensor : peak.tensors) {
    if (tensor.bytes < peak.bytes / 10) break;
    const std::optional<NodeId> producer = evidence.graph().producer(tensor.name);
    if (producer) nodes.push_back(*producer);
    parts.push_back(fmt::format("{} ({})",
                                producer ? "the result of " + node_label(evidence, *producer)
                                         : "input " + quoted(tensor.name),
                                format_bytes(tensor.bytes)));
  }
  // A cache is many small tensors.
  double small_interface = 0;
  double small_others = 0;
  for (const graph::LiveTensor& tensor : peak.tensors) {
    const bool is_interface =
        !evidence.graph().producer(tensor.name) || evidence.graph().is_output(tensor.name);
    if (tensor.bytes < peak.bytes / 10) {
      double& sum = is_interface ? small_interface : small_others;
      sum += tensor.bytes;
    }
  }
  if (small_interface >= peak.bytes / 4)
    parts.insert(parts.begin(), fmt::format("many inputs and outputs, such as a cache ({})",
                                            format_bytes(small_interface)));
  if (small_others >= peak.bytes / 4)
    parts.push_back(fmt::format("many smaller results ({})", format_bytes(small_others)));
  std::string remedy = "Use smaller sizes or float16.";
  if (peak.weights > peak.bytes / 2)
    remedy = "Use float16 or 4-bit weights (MatMulNBits), or a larger card.";
  const std::optional<int64_t> batch =
      largest_batch(evidence, peak, kUsableShare * card.memory_bytes());
  if (batch > 0) remedy = fmt::format("The largest batch that fits in memory is about {}.", *batch);
  if (batch == 0) remedy = "Not even a batch of 1 fits. " + remedy;
  if (holds_attention_scores(evidence, nodes))
    remedy += " Fused attention would never store the scores.";
  const bool is_over = peak.bytes > card.memory_bytes();
  add(findings, kGpuMemory, Severity::Warning, names_of(evidence, nodes),
      fmt::format("A run needs {} of GPU memory at its peak (estimated), {} the {} of the {}. Most "
                  "of it is {}.",
                  format_bytes(peak.bytes), is_over ? "more than" : "which leaves little of",
                  format_bytes(card.memory_bytes()), card.name, listed(parts, 3)),
      remedy);
}

void report_growing_arena(const Evidence& evidence, Findings& findings,
                          const graph::PeakMemory& peak) {
  constexpr double kNotableBytes = 200e6;
  const auto has_open_size = [&](const graph::LiveTensor& tensor) {
    return varies(evidence, tensor.name, 1);
  };
  if (peak.bytes - peak.weights < kNotableBytes ||
      std::ranges::none_of(peak.tensors, has_open_size))
    return;
  add(findings, kGpuMemory, Severity::Info, {},
      fmt::format(
          "At these sizes the tensors take {} at their peak (estimated), and the sizes are open. "
          "ONNX Runtime's arena doubles to fit the largest run, and never gives memory back.",
          format_bytes(peak.bytes - peak.weights)),
      Remedy::optional(
          "If memory grows too far, run your largest size first. Or grow the arena by no more than "
          "is asked, and shrink it after a large run:\n"
          "    cuda_options = {\"arena_extend_strategy\": \"kSameAsRequested\"}  # gpu_mem_limit "
          "sets a cap in bytes\n"
          "    session = ort.InferenceSession(path, providers=[(\"CUDAExecutionProvider\", "
          "cuda_options)])\n"
          "    shrink = ort.RunOptions()\n"
          "    shrink.add_run_config_entry(\"memory.enable_memory_arena_shrinkage\", \"gpu:0\")\n"
          "    outputs = session.run(None, feeds, shrink)"));
}

void check_gpu_memory(const Evidence& evidence, Findings& findings) {
  if (!evidence.seen.prediction) return;
  const graph::PeakMemory& peak = evidence.seen.prediction->memory;
  // A run on a GPU has shown that it fits.
  const std::optional<timeline::Gpu>& card = evidence.seen.card;
  const bool ran_on_gpu = evidence.seen.basis() == timeline::TimeBasis::Gpu;
  if (card && !ran_on_gpu && peak.bytes > kUsableShare * card->memory_bytes())
    return report_shortage(evidence, findings, peak, *card);
  report_growing_arena(evidence, findings, peak);
}

}  // namespace

const Rule kGpuMemory{
    .about = {.code = "gpu-memory",
              .title = "The run may not fit in GPU memory",
              .finds = "A peak of weights and live tensors over 85% of the card's memory, which is "
                       "a warning. And open sizes other than the batch, "
                       "if the tensors take 200 MB or more.",
              .matters = "ONNX Runtime fails in the middle of a run when its arena cannot grow. "
                         "The arena doubles as it grows and keeps what it has, "
                         "so a program that sees many sizes holds far more than any one run needs.",
              .remedy = "`ortdiag diagnose MODEL --dim ... --gpu ...` gives the peak, the tensors "
                        "that make it and the largest batch that fits. "
                        "The provider options `arena_extend_strategy` and `gpu_mem_limit`, and the "
                        "run option `memory.enable_memory_arena_shrinkage`, bound the arena.",
              .cues = {"failed to allocate memory for requested buffer",
                       "is smaller than requested bytes", "out of memory",
                       "cudaerrormemoryallocation", "cublas_status_alloc_failed",
                       "cudnn_status_alloc_failed", "bfc_arena"}},
    .needs = Needs::Edges,
    .check = check_gpu_memory};

}  // namespace ortdiag::findings
