#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include <numeric>
#include "channels_last.hpp"
#include "checks.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::findings {
namespace {

// The slow nodes of one op type.
struct SlowNodes {
  std::vector<NodeId> nodes;
  double time = 0;
  double allowed = 0;
  std::map<std::string, double> kernels;
};

bool has_no_roofline(const graph::Node& node) {
  return node.has_subgraphs() || node.op.is(Trait::Serial);
}

// Libraries are often far from the peak on small or narrow matrices, and no user can change that.
double least_slowdown(const Operation& op) {
  return op.is(Trait::Convolution) || op.is(Trait::MatrixProduct) ? 10 : 5;
}

double allowed_time(const Evidence& evidence, NodeId id) {
  const timeline::NodeTotals& totals = evidence.totals[id];
  const double roofline = timeline::roofline_time(*evidence.seen.card, evidence.graph().node(id).op,
                                                  totals.output.dtype, totals.work);
  return roofline +
         evidence.seen.card->launch_us * static_cast<double>(evidence.seen.efforts[id].launches);
}

// The nodes whose time another finding has put down to a cause.
std::set<std::string> explained_nodes(const Findings& findings) {
  std::set<std::string> explained;
  for (const Finding& finding : findings) {
    if (!finding.headline.empty()) explained.insert(finding.nodes.begin(), finding.nodes.end());
  }
  return explained;
}

std::map<std::string, SlowNodes> find_slow_nodes(const Evidence& evidence,
                                                 const Findings& findings) {
  const std::set<std::string> explained = explained_nodes(findings);
  const auto is_candidate = [&](const graph::Node& node, const placement::PlacedNode& placed) {
    return placed.on_cuda() && !has_no_roofline(node) &&
           !explained.contains(graph::user_name(node.name));
  };
  std::map<std::string, SlowNodes> by_type;
  for (const NodeId id : select_nodes(evidence, is_candidate)) {
    const Operation& op = evidence.graph().node(id).op;
    const double time = evidence.time.by_node[id];
    const double allowed = allowed_time(evidence, id);
    if (allowed == 0 || time < least_slowdown(op) * allowed) continue;
    SlowNodes& slow = by_type[op.type];
    slow.nodes.push_back(id);
    slow.time += time;
    slow.allowed += allowed;
    for (const auto& [kernel, kernel_time] : evidence.time.kernels_by_node[id])
      slow.kernels[short_kernel_name(kernel)] += kernel_time;
  }
  return by_type;
}

struct KnownCause {
  const char* cause;
  const char* remedy;
};

KnownCause known_cause(placement::SlowKernel kernel) {
  using enum placement::SlowKernel;
  switch (kernel) {
    case NearestResize:
      return {"The general kernel for nearest Resize works out each element's place with divisions",
              "Write a whole-number upscale as Reshape, Expand and Reshape, or resize only the "
              "last two axes."};
    case CudnnReduction:
      return {
          "This reduction goes to cudnnReduceTensor, which one user measured at 12 times PyTorch's "
          "time",
          "Sums and means have fast kernels along the first or the last axes. A maximum over a "
          "window can be a MaxPool, and an ArgMax a TopK."};
    case CumSum:
      return {
          "Each thread of CumSum adds up all the elements before its own, so the time grows with "
          "the square of the axis",
          "Split the axis into blocks: take the CumSum of each block, and add the CumSum of the "
          "blocks' totals."};
    case ScatterSlices:
      return {"One thread of ScatterND copies each whole slice",
              "Join the parts with Concat, or use ScatterElements, which has a thread for each "
              "element."};
    case FewRows:
      return {"One thread block normalizes each row, and there are too few rows to fill the GPU",
              "Use a larger batch, or com.microsoft's GroupNorm, which splits each row over many "
              "blocks."};
    case Bnb4:
      return {"MatMulBnb4 is reported slower than a product in float16",
              "Quantize to MatMulNBits, or keep the weights in float16."};
    default: return {"", ""};
  }
}

std::string known_remedy(const Evidence& evidence, NodeId id) {
  const placement::KernelUse& use = evidence.kernels[id];
  const bool depends_on_release = use.slow != placement::SlowKernel::FewRows;
  const placement::Release* later =
      depends_on_release ? evidence.placement.release->first_to_mend(use.path) : nullptr;
  if (!later) return known_cause(use.slow).remedy;
  return fmt::format("Upgrade to ONNX Runtime {} or later, which has a kernel for this. Or: {}",
                     later->name(), known_cause(use.slow).remedy);
}

std::string remedy_for(const Evidence& evidence, NodeId id) {
  const Operation& op = evidence.graph().node(id).op;
  if (evidence.kernels[id].slow != placement::SlowKernel::None) return known_remedy(evidence, id);
  if (op.is(Trait::Convolution)) {
    const bool is_channels_last = op.domain.ends_with("nhwc");
    std::string layout = is_channels_last ? "`--provider-option prefer_nhwc=0`, " : "";
    if (channels_last_may_help(evidence)) layout = "`--provider-option prefer_nhwc=1`, ";
    return fmt::format(
        "cuDNN chose a poor algorithm for this shape. Try {}float16 or channel counts that are "
        "multiples of 8, and leave `cudnn_conv_algo_search` at its default.",
        layout);
  }
  if (op.is(Trait::MatrixProduct)) {
    return "cuBLAS is slow on these shapes. Try float16 or sizes that are multiples of 8, and "
           "merge many small products into one.";
  }
  return std::string(kSlowKernel.about.remedy);
}

void check_traced_kernels(const Evidence& evidence, Findings& findings) {
  for (auto& [type, slow] : find_slow_nodes(evidence, findings)) {
    if (!is_costly(evidence, slow.time) || slow.kernels.empty()) continue;
    std::ranges::stable_sort(slow.nodes, std::greater(),
                             [&](NodeId id) { return evidence.time.by_node[id]; });
    const std::string& kernel =
        std::ranges::max_element(slow.kernels, {}, [](const auto& k) { return k.second; })->first;
    const bool is_one = slow.nodes.size() == 1;
    const std::string message = fmt::format(
        "{} {}, mostly in the kernel {}. That is {:.0f} times the {} that {} bytes and FLOPs allow "
        "on {} (estimated).",
        is_one ? node_label(evidence, slow.nodes[0]) + " takes"
               : count_op_types(evidence, slow.nodes) + " nodes take",
        cost_in_words(evidence, slow.time), printable(kernel), slow.time / slow.allowed,
        format_time(slow.allowed), is_one ? "its" : "their", evidence.seen.card->name);
    add(findings, kSlowKernel, severity_by_cost(evidence, slow.time),
        names_of(evidence, slow.nodes), message, remedy_for(evidence, slow.nodes[0]), slow.time,
        fmt::format("a slow kernel for {}", type));
  }
}

// For a run whose kernels were not ONNX Runtime's, or that never happened.
void check_known_kernels(const Evidence& evidence, Findings& findings) {
  const timeline::Gpu card = evidence.seen.card.value_or(
      timeline::gpu_named(evidence.seen.timing ? evidence.seen.timing->gpu.value_or("") : "")
          .value_or(timeline::find_gpu(timeline::kDefaultGpu)));
  const std::set<std::string> explained = explained_nodes(findings);
  std::map<std::string, SlowNodes> by_type;
  for (size_t i = 0; i < evidence.sized_run.sizes.size(); ++i) {
    const std::optional<NodeId> id = evidence.sized_run.run.steps[i].node;
    const timeline::StepSize& size = evidence.sized_run.sizes[i];
    if (!id || evidence.kernels[*id].slow == placement::SlowKernel::None || !size.is_known)
      continue;
    const graph::Node& node = evidence.graph().node(*id);
    const std::vector<double> kernels =
        timeline::kernel_times(card, node.op, size, evidence.kernels[*id]);
    const double time = std::reduce(kernels.begin(), kernels.end());
    const double allowed =
        timeline::roofline_time(card, node.op, size.first_input.dtype, size.work);
    constexpr double kLeastSlowdown = 3;
    const bool is_short =
        time < card.launch_us * static_cast<double>(kernels.size()) * kLeastSlowdown;
    if (is_short || time < kLeastSlowdown * allowed ||
        explained.contains(graph::user_name(node.name)))
      continue;
    SlowNodes& slow = by_type[node.op.type];
    if (std::ranges::count(slow.nodes, *id) == 0) slow.nodes.push_back(*id);
    slow.time += time * static_cast<double>(size.repeats);
    slow.allowed += allowed * static_cast<double>(size.repeats);
  }
  for (const auto& [type, slow] : by_type) {
    if (!is_costly(evidence, slow.time)) continue;
    // A run of ortdiag's own kernels does not have this cost.
    const double cost = time_of(evidence, slow.nodes);
    const std::string time = evidence.is_measured
                                 ? format_time(slow.time) + " in ONNX Runtime (estimated)"
                                 : cost_in_words(evidence, cost);
    add(findings, kSlowKernel, severity_by_cost(evidence, slow.time),
        names_of(evidence, slow.nodes),
        fmt::format("{}. {} {}, where {} would do on {}.",
                    known_cause(evidence.kernels[slow.nodes[0]].slow).cause,
                    slow.nodes.size() == 1 ? node_label(evidence, slow.nodes[0]) + " takes"
                                           : count_op_types(evidence, slow.nodes) + " nodes take",
                    time, format_time(slow.allowed), card.name),
        known_remedy(evidence, slow.nodes[0]),
        evidence.is_measured ? std::nullopt : std::optional(cost),
        evidence.is_measured ? "" : fmt::format("a slow kernel for {}", type));
  }
}

void check_slow_kernel(const Evidence& evidence, Findings& findings) {
  const bool has_traced_kernels = evidence.is_measured && !evidence.seen.efforts.empty();
  if (has_traced_kernels) return check_traced_kernels(evidence, findings);
  if (evidence.seen.prediction) check_known_kernels(evidence, findings);
}

}  // namespace

const Rule kSlowKernel{
    .about = {.code = "slow-kernel",
              .title = "A kernel is far slower than the card allows",
              .finds = "Kernels that are known to be slow at the node's shapes in the chosen "
                       "release, if they take a tenth of the run. With `--engine onnxruntime`: any "
                       "nodes that take five times what their bytes "
                       "and FLOPs allow on the card, or ten times for convolutions and matrix "
                       "products, and a tenth of the run for their op type. A card that ortdiag "
                       "does not know is taken for that of `--gpu`.",
              .matters = "Many of ONNX Runtime's kernels are fast for common ranks and layouts, "
                         "and have a general path that is not. The node is on CUDA, so no log "
                         "says a word.",
              .remedy = "Try the newest ONNX Runtime: `ortdiag compare MODEL --python OLD --python "
                        "NEW` shows the gain. Or write the node in another form, such as with "
                        "fewer axes or along the last one."},
    .needs = Needs::Copies,
    .check = check_slow_kernel,
    .lists_nodes = true};

}  // namespace ortdiag::findings
