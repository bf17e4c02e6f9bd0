// A field that the first release did not write is optional, and one that a later release adds is
// passed over.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "field.hpp"
#include "ortdiag/core/byte_count.hpp"
#include "ortdiag/core/encoding.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/report/report.hpp"
#include "spellings.hpp"

namespace ortdiag::report {
namespace {

using ParsedJson = nlohmann::json;

Times read_times(const Field& field) {
  return {field["time_us"].if_known(&Field::real), field["estimated_us"].if_known(&Field::real)};
}

int64_t read_count(const Field& owner, const std::string& key) {
  return owner[owner[key] ? key : "assumed_" + key].or_zero(&Field::count);
}

Input read_input(const Field& input) {
  return {input["name"].text(), input["dtype"].text(), input["shape"].or_zero(&Field::shape),
          input["values"].text_or_empty(), static_cast<bool>(input["shape"])};
}

placement::Reason read_reason(const std::string& code) {
  auto reason = placement::Reason{};
  while (reason != placement::Reason::Unknown && placement::code(reason) != code)
    reason = static_cast<placement::Reason>(static_cast<int>(reason) + 1);
  return reason;
}

Node read_node(const Field& field) {
  Node node{.name = field["name"].text(),
            .op_type = field["op_type"].text(),
            .builtin_kernel = field["builtin_kernel"].or_zero(&Field::flag),
            .parent = field["parent"].if_known(&Field::text),
            .origins = field["origins"].names(),
            .calls = read_count(field, "calls"),
            .output_shape = field["output_shape"].if_known(&Field::shape),
            .work = {field["flops"].or_zero(&Field::real), field["bytes"].or_zero(&Field::real)},
            .time = read_times(field),
            .is_count_known = static_cast<bool>(field["calls"]),
            .is_work_known = static_cast<bool>(field["flops"]),
            .provider = field["provider"].text_or_empty(),
            .library_calls = field["library_calls"].or_zero(&Field::names),
            .has_own_kernel = field["own_kernel"].or_zero(&Field::flag),
            .planning = field["planning_us"].if_known(&Field::real)};
  if (field["launches"])
    node.effort = {.launches = field["launches"].count(),
                   .uploads = field["uploads"].or_zero(&Field::count),
                   .waits = field["waits"].count()};
  if (field["device"].is_first_of("cpu", "cuda"))
    node.fallback = {read_reason(field["reason"].text_or_empty()),
                     field["reason_detail"].text_or_empty()};
  const auto kernels = field["kernels"].each([](const Field& kernel) {
    return std::pair(kernel["name"].text(), kernel["time_us"].real());
  });
  node.kernels.insert(kernels.begin(), kernels.end());
  return node;
}

Copy read_copy(const Field& field) {
  const std::optional<int64_t> bytes = field["bytes"].if_known(&Field::bytes);
  const auto count = read_count(field, "count");
  const int64_t total_bytes = field["total_bytes"]
                                  .if_known(&Field::bytes)
                                  .value_or(capped_bytes(static_cast<double>(bytes.value_or(0)) *
                                                         static_cast<double>(count)));
  return {.site = {.tensor = field["tensor"].if_known(&Field::text),
                   .kind = static_cast<timeline::CopyKind>(
                       field["kind"].one_of(std::array{"input", "output", "internal", "implicit"})),
                   .to_device = field["direction"].is_first_of("host_to_device", "device_to_host"),
                   .bytes = bytes,
                   .total_bytes = static_cast<size_t>(total_bytes),
                   .count = count},
          .node = field["node"].if_known(&Field::text),
          .time = read_times(field),
          .producer = field["producer"].if_known(&Field::text),
          .consumers = field["consumers"].or_zero(&Field::names),
          .root_cause = field["root_cause"].if_known(&Field::text),
          .loop = field["loop"].if_known(&Field::text),
          .shape = field["shape"].if_known(&Field::names),
          .is_count_known = static_cast<bool>(field["count"])};
}

findings::Finding read_finding(const Field& field) {
  return {.code = field["code"].text(),
          .severity = static_cast<Severity>(
              field["severity"].one_of(std::array{"info", "warning", "error"})),
          .nodes = field["nodes"].names(),
          .message = field["message"].text(),
          .remedy = field["remedy"].text(),
          .cost_us = field["cost_us"].if_known(&Field::real),
          .headline = field["headline"].text_or_empty(),
          .passes = field["passes"].or_zero(&Field::names)};
}

Island read_island(const Field& field, const Report& report) {
  const auto node = [&](const Field& index) { return index.index_below(report.nodes.size()); };
  const auto edge = [&](const Field& ends) {
    if (ends.size() != 2) ends.fail("is not a pair");
    const std::vector<size_t> indices = ends.each(node);
    return std::pair(indices[0], indices[1]);
  };
  if (field["nodes"].size() == 0) field["nodes"].fail("is empty");
  return {field["nodes"].each(node), field["copies"].each([&](const Field& index) {
            return index.index_below(report.copies.size());
          }),
          field["edges"].each(edge), field["shape_arithmetic"].flag()};
}

Split read_split(const Field& split) {
  const auto time = [&](const char* key) { return split[key].real(); };
  return {time("total_us"),   time("cuda_nodes_us"),   time("cpu_nodes_us"), time("copies_us"),
          time("detours_us"), time("unattributed_us"), time("idle_us")};
}

// A report that states no basis is from one of three engines, whose basis the rest of it tells.
observation::Source read_source(const Field& timing, const Report& report) {
  using timeline::TimeBasis;
  const std::string engine = timing["engine"].text();
  if (const Field basis = timing["basis"])
    return {engine, static_cast<TimeBasis>(basis.one_of(kTimeBases)), timing["method"].text()};
  timing["engine"].one_of(std::array{"onnxruntime", "cuda", "host"});
  if (engine == "cuda") return {engine, TimeBasis::Gpu, "with ortdiag's kernels"};
  if (engine == "host") return {engine, TimeBasis::Cpu, "by ortdiag on the CPU, with no GPU"};
  const std::string method = "by ONNX Runtime's profiler";
  const bool is_all_on_cpu =
      std::ranges::all_of(report.nodes, [](const Node& node) { return node.fallback.has_value(); });
  if (is_all_on_cpu && report.copies.empty()) return {engine, TimeBasis::Cpu, method};
  if (timing["tracer"]) return {engine, TimeBasis::Gpu, method};
  return {engine, TimeBasis::LaunchOnly, method + ", on the host only"};
}

Estimate read_estimate(const Field& field) {
  Estimate estimate{field["gpu"].text(), read_split(field["split"])};
  if (const Field range = field["range_us"]) {
    const std::vector<double> ends = range.each(&Field::real);
    if (ends.size() != 2) range.fail("is not a pair");
    estimate.range = {ends[0], ends[1]};
  }
  return estimate;
}

// The first reports that had memory measured it, and did not say so.
observation::Memory read_memory(const Field& field) {
  return {.peak_bytes = static_cast<size_t>(field["peak_bytes"].bytes()),
          .gpu_bytes = static_cast<size_t>(field["gpu_bytes"].bytes()),
          .is_measured = !field["basis"] || field["basis"].is_first_of("measured", "estimated"),
          .is_whole = field["is_whole"].if_known(&Field::flag).value_or(true)};
}

observation::ShapeGroup read_shape_group(const Field& field) {
  return {field["shape"].text(), field["runs"].count(), field["median_us"].real()};
}

std::optional<observation::OutsideNodes> read_outside_nodes(const Field& timing) {
  if (!timing["before_nodes_us"]) return std::nullopt;
  return observation::OutsideNodes{timing["before_nodes_us"].real(),
                                   timing["after_nodes_us"].real()};
}

Timing read_timing(const Field& field, const Report& report) {
  using backend::TraceSource;
  const auto first_run = field["first_run_us"].real();
  const auto runs = [&](const char* key) { return static_cast<int>(field[key].whole(INT32_MAX)); };
  const Field tracer = field["tracer"];
  return {.source = read_source(field, report),
          .gpu = field["gpu"].if_known(&Field::text),
          .libraries = field["libraries"].text_or_empty(),
          .io_on_host =
              field["io"] ? std::optional(field["io"].is_first_of("host", "device")) : std::nullopt,
          .latency = {runs("runs"), field["median_us"].if_known(&Field::real).value_or(first_run),
                      field["p10_us"].if_known(&Field::real).value_or(first_run),
                      field["p90_us"].if_known(&Field::real).value_or(first_run), first_run},
          .cut_short = field["cut_short"].flag(),
          .split = read_split(field["split"]),
          .traced_runs = runs("traced_runs"),
          .tracer = !tracer
                        ? TraceSource::None
                        : (tracer.is_first_of("cupti", "cuda-events") ? TraceSource::Cupti
                                                                      : TraceSource::CudaEvents),
          .dropped_records = static_cast<uint64_t>(field["dropped_records"].or_zero(&Field::count)),
          .allocations = field["allocations_in_timed_runs"].if_known(&Field::count),
          .launches = field["launches"].or_zero(&Field::real),
          .untrusted_trace = field["untrusted_trace"].if_known(&Field::text),
          .shape_groups = field["shape_groups"] ? field["shape_groups"].each(read_shape_group)
                                                : std::vector<observation::ShapeGroup>(),
          .outside_nodes = read_outside_nodes(field),
          .provider_options = field["provider_options"].or_zero(&Field::texts_by_key),
          .profiler_overhead = field["profiler_overhead_us"].if_known(&Field::real)};
}

std::vector<Span> read_spans(const Field& list) {
  const size_t count = list.size();
  return list.each([&](const Field& span) -> Span {
    return {static_cast<Span::Track>(span["track"].one_of(kTracks)),
            span["name"].text(),
            span["category"].text(),
            span["detail"].text(),
            span["begin_us"].real(),
            span["end_us"].real(),
            span["cause"] ? std::optional(span["cause"].index_below(count)) : std::nullopt};
  });
}

RankedChange read_change(const Field& field) {
  return {.title = field["title"].text(),
          .parts = field["parts"].names(),
          .conditions = field["conditions"].names(),
          .command = field["command"].text_or_empty(),
          .code = field["code"].text_or_empty(),
          .before = field["before_us"].real(),
          .after = field["estimated_us"].real(),
          .basis = field["basis"].text(),
          .changes_results = field["changes_results"].flag()};
}

Batching read_batching(const Field& field) {
  return {field["batch"].count(), field["estimated_us_per_sample"].real(),
          field["larger_batch"].count(), field["larger_estimated_us_per_sample"].real()};
}

Generation read_generation(const Field& field) {
  const auto read_step = [](const Field& step) {
    return GenerationStep{step["new_tokens"].count(), step["past_tokens"].count(),
                          read_times(step)};
  };
  Generation generation{.decode = read_step(field["decode"]),
                        .cache_bytes = field["cache_bytes"].real()};
  if (const Field prefill = field["prefill"]) generation.prefill = read_step(prefill);
  return generation;
}

Report read_report(const Field& root) {
  const Field runtime = root["onnxruntime"];
  Report report{
      .tool_version = root["ortdiag_version"].text(),
      .model = root["model"].text(),
      .ort_release = runtime["release"].text_or_empty(),
      .ort_library = runtime["library"].text_or_empty(),
      .level = runtime["level"].text_or_empty(),
      .provider_failure = runtime["provider_failure"].if_known(&Field::text),
      .inputs = root["inputs"].each(read_input),
      .defaulted_dims = root["defaulted_dims"].lengths(),
      .verdict = root["verdict"].text(),
      .notes = root["notes"].each([](const Field& note) { return Note::from_text(note.text()); }),
      .nodes = root["nodes"].each(read_node),
      .copies = root["copies"].each(read_copy),
      .findings = root["findings"].each(read_finding)};
  if (const Field islands = root["islands"])
    report.islands = islands.each([&](const Field& island) { return read_island(island, report); });
  if (const Field timing = root["timing"]; timing || !root["estimate"])
    report.timing = read_timing(timing, report);
  if (const Field estimate = root["estimate"]) report.estimate = read_estimate(estimate);
  if (const Field memory = root["memory"]) report.memory = read_memory(memory);
  if (const Field check = root["self_check"]) {
    report.self_check = {static_cast<SelfCheck::Status>(check["status"].one_of(kCheckStatuses)),
                         check["relative_error"].if_known(&Field::real),
                         check["node"].if_known(&Field::text)};
  }
  if (const Field sweep = root["sweep"]) {
    report.sweep = {sweep["dim"].text(), sweep["points"].each([](const Field& point) {
                      return SweepPoint{point["length"].whole(), read_times(point)};
                    })};
  }
  if (const Field changes = root["changes"]) report.changes = changes.each(read_change);
  if (const Field batching = root["batching"]) report.batching = read_batching(batching);
  if (const Field generation = root["generation"]) report.generation = read_generation(generation);
  if (const Field spans = root["spans"]) report.spans = read_spans(spans);
  return report;
}

// The report that an HTML page of ours holds, or else the whole text.
std::string_view embedded_report(std::string_view text) {
  constexpr std::string_view kOpening = R"(<script id="report" type="application/json">)";
  const size_t opening = text.starts_with('<') ? text.find(kOpening) : std::string_view::npos;
  if (opening == std::string_view::npos) return text;
  text.remove_prefix(opening + kOpening.size());
  return text.substr(0, text.find('<'));
}

ParsedJson parse(std::string_view text, const std::string& file_name) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first != std::string_view::npos && text[first] == '[') {
    throw InputError(
        fmt::format("{0} is a list, not a report; if ONNX Runtime's profiler wrote it, use "
                    "`ortdiag import {0}`",
                    file_name));
  }
  if (text.starts_with('\x08'))
    throw InputError(
        fmt::format("{0} is a model, not a report; use `ortdiag diagnose {0}`", file_name));
  try {
    return ParsedJson::parse(text);
  } catch (const ParsedJson::exception& error) {
    // The library's message starts with its own code, and may end with a token of any length.
    const std::string_view message = error.what();
    throw InputError(
        fmt::format("{} is not valid JSON ({:.160}); give a whole file that --json wrote, in UTF-8",
                    file_name, message.substr(message.find("] ") + 2)));
  }
}

}  // namespace

Report from_json(std::string_view text, const std::string& file_name) {
  const ParsedJson document = parse(embedded_report(utf8_text(text, file_name)), file_name);
  if (!document.is_object() || !document.contains("schema_version") ||
      !document["schema_version"].is_number())
    throw InputError(
        file_name + " has no schema_version, so it is not a report; give a file that --json wrote");
  if (const double version = document["schema_version"]; version > kSchemaVersion) {
    throw InputError(fmt::format(
        "{} has schema_version {}, and this ortdiag reads up to {}; use a newer ortdiag", file_name,
        version, kSchemaVersion));
  }
  try {
    return read_report(Field(document, ""));
  } catch (const InputError& fault) {
    throw InputError(fmt::format(
        "{} is not a whole report: {}; give a file that profile, diagnose or import wrote",
        file_name, fault.what()));
  }
}

}  // namespace ortdiag::report
