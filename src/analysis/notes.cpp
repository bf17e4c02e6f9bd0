#include "notes.hpp"

#include <fmt/format.h>

#include <set>

#include "ortdiag/core/text.hpp"

namespace ortdiag::analysis {
namespace {

std::string describe_check(const report::SelfCheck& check) {
  const double error = check.error.value_or(0);
  switch (check.status) {
    case report::SelfCheck::Status::Match:
      return check.error ? fmt::format("The outputs match ONNX Runtime's on the CPU (relative error {:.1e}).", error)
                         : "Each node's result matches ONNX Runtime's on the CPU.";
    case report::SelfCheck::Status::Amplified:
      return fmt::format(
          "The outputs differ from the CPU's (relative error {:.1e}), though each node agrees with it on the same "
          "inputs: the model amplifies rounding or draws random numbers.",
          error);
    default:
      return fmt::format(
          "WRONG RESULT: node '{}' is the first to differ from the CPU (relative error {:.1e}). Unless the model "
          "overflows there, ortdiag's kernel is at fault; do not trust the times after it.",
          check.node.value_or(""), error);
  }
}

std::optional<std::string> describe_detours(const report::Report& report) {
  std::set<std::string> types;
  for (const report::Node& node : report.nodes) {
    if (!node.fallback && !node.builtin_kernel && node.calls > 0) types.insert(node.op_type);
  }
  if (types.empty()) return std::nullopt;
  return fmt::format(
      "ortdiag has no GPU kernel for {}, which ONNX Runtime runs on CUDA. It took a detour to the CPU of {}, "
      "which is in the latency but in no finding.",
      listed({types.begin(), types.end()}), format_time(report.timing->split.detours));
}

}  // namespace

std::string describe_dims(const std::map<std::string, int64_t>& dims) {
  std::vector<std::string> settings;
  settings.reserve(dims.size());
  for (const auto& [name, length] : dims) settings.push_back(fmt::format("{}={}", name, length));
  return listed(settings, 8);
}

std::vector<std::string> write_notes(const report::Report& report, const std::string& why_not_cupti) {
  const report::Timing& timing = *report.timing;
  std::vector<std::string> notes;
  if (!report.defaulted_dims.empty()) {
    notes.push_back(fmt::format("Open dimensions took defaults: {}. Set yours with --dim or --shape.",
                                describe_dims(report.defaulted_dims)));
  }
  if (!report.ort_library.starts_with(report.ort_release + ".")) {
    notes.push_back(
        fmt::format("The library is ONNX Runtime {}, whose optimizers may leave other nodes than those of {}.",
                    report.ort_library, report.ort_release));
  }
  constexpr int kEnoughRuns = 10;
  if (timing.cut_short && timing.latency.runs < kEnoughRuns) {
    notes.push_back(
        fmt::format("The time budget allowed {}; raise --budget for more.",
                    timing.latency.runs == 0 ? "only the first run" : counted(timing.latency.runs, "timed run")));
  }
  if (!timing.gpu) return notes;

  if (timing.tracer == backend::TraceSource::CudaEvents) {
    notes.push_back(fmt::format(
        "CUPTI is unavailable ({}), so CUDA events timed the nodes; their times include launch gaps.", why_not_cupti));
  }
  if (timing.dropped_records > 0) {
    notes.push_back(fmt::format("CUPTI dropped {}, so some GPU time shows as idle; try fewer --runs.",
                                counted(static_cast<int64_t>(timing.dropped_records), "record")));
  }
  if (const double slowdown = timing.split.total - timing.latency.median; slowdown > 0.1 * timing.latency.median) {
    notes.push_back(fmt::format(
        "Tracing slows launches and made the run {} longer, so idle time and small copies look larger than they are.",
        format_share(slowdown, timing.latency.median)));
  }
  if (auto detours = describe_detours(report)) notes.push_back(std::move(*detours));
  if (report.self_check) notes.push_back(describe_check(*report.self_check));
  return notes;
}

}  // namespace ortdiag::analysis
