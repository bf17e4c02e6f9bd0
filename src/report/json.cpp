#include <fmt/format.h>

#include <cmath>

#include "json_text.hpp"
#include "ortdiag/report/report.hpp"
#include "spellings.hpp"

namespace ortdiag::report {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json input_json(const Input& input) {
  return {{"name", input.name},
          {"dtype", input.dtype},
          {"shape", input.is_shape_known ? Json(input.shape) : Json()},
          {"values", input.values}};
}

Json node_json(const Node& node, const std::optional<Timing>& timing) {
  const bool is_ours_to_run = !node.fallback && node.provider.empty();
  const bool ran_on_gpu = timing && timing->gpu && node.builtin_kernel && is_ours_to_run;
  Json kernels = Json::array();
  for (const auto& [kernel, microseconds] : node.kernels)
    kernels.push_back({{"name", kernel}, {"time_us", time(microseconds)}});
  const bool has_work = node.calls > 0 && node.is_work_known;
  const bool has_reason = node.fallback && node.fallback->reason != placement::Reason::Unknown;
  return {{"name", node.name},
          {"op_type", node.op_type},
          {"device", node.fallback ? "cpu" : "cuda"},
          {"provider", text_or_null(node.provider)},
          {"reason", has_reason ? Json(placement::code(node.fallback->reason)) : Json()},
          {"reason_detail", node.fallback ? text_or_null(node.fallback->detail) : Json()},
          {"builtin_kernel", is_ours_to_run ? Json(node.builtin_kernel) : Json()},
          {"time_us", time(node.time.measured)},
          {"estimated_us", time(node.time.estimated)},
          {"calls", node.is_count_known ? Json(node.calls) : Json()},
          {"assumed_calls", node.is_count_known ? Json() : Json(node.calls)},
          {"flops", has_work ? Json(node.work.flops) : Json()},
          {"bytes", has_work ? Json(node.work.bytes) : Json()},
          {"output_shape", node.output_shape},
          {"parent", node.parent},
          {"origins", node.origins},
          {"kernels", kernels},
          {"launches", node.effort ? Json(node.effort->launches) : Json()},
          {"uploads", node.effort ? Json(node.effort->uploads) : Json()},
          {"waits", node.effort ? Json(node.effort->waits) : Json()},
          {"planning_us", time(node.planning)},
          {"library_calls", ran_on_gpu ? Json(node.library_calls) : Json()},
          {"own_kernel", ran_on_gpu ? Json(node.has_own_kernel) : Json()}};
}

Json copy_json(const Copy& copy) {
  return {{"tensor", copy.site.tensor},
          {"direction", copy.site.to_device ? "host_to_device" : "device_to_host"},
          {"kind", name(copy.site.kind)},
          {"bytes", copy.site.bytes},
          {"total_bytes", copy.site.bytes ? Json(copy.site.total_bytes) : Json()},
          {"count", copy.is_count_known ? Json(copy.site.count) : Json()},
          {"assumed_count", copy.is_count_known ? Json() : Json(copy.site.count)},
          {"node", copy.node},
          {"producer", copy.producer},
          {"consumers", copy.consumers},
          {"root_cause", copy.root_cause},
          {"loop", copy.loop},
          {"shape", copy.shape},
          {"time_us", time(copy.time.measured)},
          {"estimated_us", time(copy.time.estimated)}};
}

Json island_json(const Island& island) {
  return {{"nodes", island.nodes},
          {"copies", island.copies},
          {"edges", island.edges},
          {"shape_arithmetic", island.is_shape_arithmetic}};
}

Json split_json(const Split& split) {
  return {{"total_us", time(split.total)},
          {"cuda_nodes_us", time(split.cuda_nodes)},
          {"cpu_nodes_us", time(split.cpu_nodes)},
          {"copies_us", time(split.copies)},
          {"detours_us", time(split.detours)},
          {"unattributed_us", time(split.unattributed)},
          {"idle_us", time(split.idle)}};
}

Json tracer_json(backend::TraceSource tracer) {
  if (tracer == backend::TraceSource::None) return {};
  return tracer == backend::TraceSource::Cupti ? "cupti" : "cuda-events";
}

Json shape_group_json(const observation::ShapeGroup& group) {
  return {{"shape", group.shape}, {"runs", group.runs}, {"median_us", time(group.median)}};
}

Json timing_json(const Timing& timing) {
  const Latency& latency = timing.latency;
  const auto on_gpu = [&](const Json& value) { return timing.gpu ? value : Json(); };
  const auto if_timed = [&](double microseconds) {
    return latency.runs > 0 ? time(microseconds) : Json();
  };
  return {{"engine", timing.source.engine},
          {"basis", kTimeBases.at(static_cast<size_t>(timing.source.basis))},
          {"method", timing.source.method},
          {"gpu", timing.gpu},
          {"libraries", on_gpu(timing.libraries)},
          {"io", timing.io_on_host ? Json(*timing.io_on_host ? "host" : "device") : Json()},
          {"provider_options", timing.provider_options},
          {"runs", latency.runs},
          {"cut_short", timing.cut_short},
          {"first_run_us", time(latency.first_run)},
          {"median_us", if_timed(latency.median)},
          {"p10_us", if_timed(latency.p10)},
          {"p90_us", if_timed(latency.p90)},
          {"split", split_json(timing.split)},
          {"before_nodes_us", timing.outside_nodes ? time(timing.outside_nodes->before) : Json()},
          {"after_nodes_us", timing.outside_nodes ? time(timing.outside_nodes->after) : Json()},
          {"shape_groups", list(timing.shape_groups, shape_group_json)},
          {"profiler_overhead_us", time(timing.profiler_overhead)},
          {"traced_runs", timing.traced_runs},
          {"tracer", tracer_json(timing.tracer)},
          {"dropped_records", on_gpu(timing.dropped_records)},
          {"untrusted_trace", timing.untrusted_trace},
          {"launches", timing.tracer == backend::TraceSource::Cupti && !timing.untrusted_trace
                           ? Json(std::round(timing.launches))
                           : Json()},
          {"allocations_in_timed_runs", timing.allocations}};
}

Json memory_json(const observation::Memory& memory) {
  return {{"peak_bytes", memory.peak_bytes},
          {"gpu_bytes", memory.gpu_bytes},
          {"basis", memory.is_measured ? "measured" : "estimated"},
          {"is_whole", memory.is_whole}};
}

Json estimate_json(const Estimate& estimate) {
  Json range;
  if (estimate.range) range = {time(estimate.range->front()), time(estimate.range->back())};
  return {{"gpu", estimate.gpu}, {"split", split_json(estimate.split)}, {"range_us", range}};
}

Json check_json(const SelfCheck& check) {
  return {{"status", kCheckStatuses.at(static_cast<size_t>(check.status))},
          {"relative_error", check.error},
          {"node", check.node}};
}

Json sweep_json(const Sweep& sweep) {
  return {{"dim", sweep.dim}, {"points", list(sweep.points, [](const SweepPoint& point) -> Json {
                                 return {{"length", point.length},
                                         {"time_us", time(point.latency.measured)},
                                         {"estimated_us", time(point.latency.estimated)}};
                               })}};
}

Json ranked_change_json(const RankedChange& change) {
  return {{"title", change.title},
          {"parts", change.parts},
          {"command", text_or_null(change.command)},
          {"code", text_or_null(change.code)},
          {"before_us", time(change.before)},
          {"time_us", Json()},
          {"estimated_us", time(change.after)},
          {"basis", change.basis},
          {"changes_results", change.changes_results},
          {"conditions", change.conditions}};
}

Json batching_json(const Batching& batching) {
  return {{"batch", batching.batch},
          {"estimated_us_per_sample", time(batching.per_sample)},
          {"larger_batch", batching.larger_batch},
          {"larger_estimated_us_per_sample", time(batching.per_sample_then)}};
}

Json step_json(const GenerationStep& step) {
  return {{"new_tokens", step.new_tokens},
          {"past_tokens", step.past_tokens},
          {"time_us", time(step.latency.measured)},
          {"estimated_us", time(step.latency.estimated)}};
}

Json generation_json(const Generation& generation) {
  return {{"prefill", generation.prefill ? step_json(*generation.prefill) : Json()},
          {"decode", step_json(generation.decode)},
          {"cache_bytes", generation.cache_bytes}};
}

Json span_json(const Span& span) {
  return {{"track", kTracks.at(static_cast<size_t>(span.track))},
          {"name", span.name},
          {"category", span.category},
          {"detail", span.detail},
          {"begin_us", time(span.begin)},
          {"end_us", time(span.end)},
          {"cause", span.cause}};
}

// These lists grow with the model, so each record takes one line and no document holds them all.
template <class T, class ToJson>
void append_list(std::string& text, std::string_view key, const std::vector<T>& items,
                 ToJson to_json_value) {
  text += fmt::format(",\n  \"{}\": [", key);
  for (const T& item : items) {
    text += &item == items.data() ? "\n    " : ",\n    ";
    text += json_text(to_json_value(item), -1);
    text.pop_back();
  }
  text += items.empty() ? "]" : "\n  ]";
}

}  // namespace

std::string to_json(const Report& report) {
  const auto finding_json = [&](const findings::Finding& finding) -> Json {
    return {{"code", finding.code},
            {"severity", name(finding.severity)},
            {"nodes", finding.nodes},
            {"headline", text_or_null(finding.headline)},
            {"message", finding.message},
            {"remedy", finding.remedy.text},
            {"passes", finding.passes},
            {"cost_us", time(finding.cost_us)},
            {"cost_basis",
             finding.cost_us ? Json(report.estimate ? "estimated" : "measured") : Json()}};
  };
  std::string text =
      json_text({{"schema_version", kSchemaVersion},
                 {"ortdiag_version", report.tool_version},
                 {"model", report.model},
                 {"onnxruntime",
                  {{"release", text_or_null(report.ort_release)},
                   {"library", text_or_null(report.ort_library)},
                   {"level", text_or_null(report.level)},
                   {"provider_failure", report.provider_failure}}},
                 {"inputs", list(report.inputs, input_json)},
                 {"defaulted_dims", report.defaulted_dims},
                 {"verdict", report.verdict},
                 {"changes", report.changes ? list(*report.changes, ranked_change_json) : Json()},
                 {"batching", report.batching ? batching_json(*report.batching) : Json()},
                 {"generation", report.generation ? generation_json(*report.generation) : Json()},
                 {"notes", to_texts(report.notes)},
                 {"timing", report.timing ? timing_json(*report.timing) : Json()},
                 {"estimate", report.estimate ? estimate_json(*report.estimate) : Json()},
                 {"memory", report.memory ? memory_json(*report.memory) : Json()},
                 {"self_check", report.self_check ? check_json(*report.self_check) : Json()},
                 {"sweep", report.sweep ? sweep_json(*report.sweep) : Json()},
                 {"findings", list(report.findings, finding_json)}},
                2);
  text.resize(text.rfind("\n}"));
  append_list(text, "islands", report.islands, island_json);
  append_list(text, "copies", report.copies, copy_json);
  append_list(text, "nodes", report.nodes,
              [&](const Node& node) { return node_json(node, report.timing); });
  append_list(text, "spans", report.spans, span_json);
  text += "\n}\n";
  return text;
}

}  // namespace ortdiag::report
