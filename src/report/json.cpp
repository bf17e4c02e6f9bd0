#include <cmath>

#include "json_text.hpp"
#include "ortdiag/report/report.hpp"

namespace ortdiag::report {
namespace {

// To the nanosecond.
Json time(std::optional<double> microseconds) {
  return microseconds ? Json(std::round(*microseconds * 1e3) / 1e3) : Json();
}

template <class T, class Describe>
Json list(const std::vector<T>& items, Describe describe) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(describe(item));
  return array;
}

Json describe_input(const Input& input) {
  return {{"name", input.name}, {"dtype", input.dtype}, {"shape", input.shape}, {"values", input.values}};
}

Json describe_node(const Node& node) {
  Json kernels = Json::array();
  for (const auto& [kernel, microseconds] : node.kernels)
    kernels.push_back({{"name", kernel}, {"time_us", time(microseconds)}});
  const bool ran = node.calls > 0;
  return {{"name", node.name},
          {"op_type", node.op_type},
          {"device", node.fallback ? "cpu" : "cuda"},
          {"reason", node.fallback ? Json(placement::code(node.fallback->reason)) : Json()},
          {"reason_detail", node.fallback ? Json(node.fallback->detail) : Json()},
          {"builtin_kernel", node.fallback ? Json() : Json(node.builtin_kernel)},
          {"time_us", time(node.time.measured)},
          {"estimated_us", time(node.time.estimated)},
          {"calls", node.calls},
          {"flops", ran ? Json(node.work.flops) : Json()},
          {"bytes", ran ? Json(node.work.bytes) : Json()},
          {"output_shape", or_null(node.output_shape)},
          {"parent", or_null(node.parent)},
          {"origins", node.origins},
          {"kernels", kernels}};
}

Json describe_copy(const Copy& copy) {
  return {{"tensor", or_null(copy.site.tensor)},
          {"direction", copy.site.to_device ? "host_to_device" : "device_to_host"},
          {"kind", name(copy.site.kind)},
          {"bytes", or_null(copy.site.bytes)},
          {"count", copy.is_count_known ? Json(copy.site.count) : Json()},
          {"node", or_null(copy.node)},
          {"producer", or_null(copy.producer)},
          {"consumers", copy.consumers},
          {"root_cause", or_null(copy.root_cause)},
          {"loop", or_null(copy.loop)},
          {"shape", or_null(copy.shape)},
          {"time_us", time(copy.time.measured)},
          {"estimated_us", time(copy.time.estimated)}};
}

Json describe_island(const Island& island) {
  return {{"nodes", island.nodes},
          {"copies", island.copies},
          {"edges", island.edges},
          {"shape_arithmetic", island.is_shape_arithmetic}};
}

Json describe_split(const Split& split) {
  return {{"total_us", time(split.total)},
          {"cuda_nodes_us", time(split.cuda_nodes)},
          {"cpu_nodes_us", time(split.cpu_nodes)},
          {"copies_us", time(split.copies)},
          {"detours_us", time(split.detours)},
          {"unattributed_us", time(split.unattributed)},
          {"idle_us", time(split.idle)}};
}

Json describe_timing(const Timing& timing) {
  const Latency& latency = timing.latency;
  const auto on_gpu = [&](const Json& value) { return timing.gpu ? value : Json(); };
  const auto if_timed = [&](double microseconds) { return latency.runs > 0 ? time(microseconds) : Json(); };
  return {{"engine", timing.gpu ? "cuda" : "host"},
          {"gpu", or_null(timing.gpu)},
          {"libraries", on_gpu(timing.libraries)},
          {"io", timing.io_on_host ? "host" : "device"},
          {"runs", latency.runs},
          {"cut_short", timing.cut_short},
          {"first_run_us", time(latency.first_run)},
          {"median_us", if_timed(latency.median)},
          {"p10_us", if_timed(latency.p10)},
          {"p90_us", if_timed(latency.p90)},
          {"split", describe_split(timing.split)},
          {"traced_runs", timing.traced_runs},
          {"tracer", on_gpu(timing.tracer == backend::TraceSource::Cupti ? "cupti" : "cuda-events")},
          {"dropped_records", on_gpu(timing.dropped_records)},
          {"launches", timing.tracer == backend::TraceSource::Cupti ? Json(std::round(timing.launches)) : Json()},
          {"allocations_in_timed_runs", on_gpu(timing.allocations)}};
}

Json describe_check(const SelfCheck& check) {
  constexpr std::array kStatuses{"match", "amplified-rounding", "mismatch"};
  return {{"status", kStatuses.at(static_cast<size_t>(check.status))},
          {"relative_error", or_null(check.error)},
          {"node", or_null(check.node)}};
}

Json describe_sweep(const Sweep& sweep) {
  return {{"dim", sweep.dim}, {"points", list(sweep.points, [](const SweepPoint& point) -> Json {
                                 return {{"length", point.length},
                                         {"time_us", time(point.latency.measured)},
                                         {"estimated_us", time(point.latency.estimated)}};
                               })}};
}

}  // namespace

std::string to_json(const Report& report) {
  const auto describe_finding = [&](const findings::Finding& finding) -> Json {
    return {{"code", finding.code},
            {"severity", name(finding.severity)},
            {"nodes", finding.nodes},
            {"message", finding.message},
            {"remedy", finding.remedy},
            {"passes", finding.passes},
            {"cost_us", time(finding.cost_us)},
            {"cost_basis", finding.cost_us ? Json(report.estimate ? "estimated" : "measured") : Json()}};
  };
  return json_text(
      {{"schema_version", kSchemaVersion},
       {"ortdiag_version", report.tool_version},
       {"model", report.model},
       {"onnxruntime", {{"release", report.ort_release}, {"library", report.ort_library}, {"level", report.level}}},
       {"inputs", list(report.inputs, describe_input)},
       {"defaulted_dims", report.defaulted_dims},
       {"verdict", report.verdict},
       {"notes", report.notes},
       {"timing", report.timing ? describe_timing(*report.timing) : Json()},
       {"estimate", report.estimate
                        ? Json{{"gpu", report.estimate->gpu}, {"split", describe_split(report.estimate->split)}}
                        : Json()},
       {"self_check", report.self_check ? describe_check(*report.self_check) : Json()},
       {"sweep", report.sweep ? describe_sweep(*report.sweep) : Json()},
       {"findings", list(report.findings, describe_finding)},
       {"islands", list(report.islands, describe_island)},
       {"copies", list(report.copies, describe_copy)},
       {"nodes", list(report.nodes, describe_node)}},
      2);
}

}  // namespace ortdiag::report
