#include "json_text.hpp"
#include "ortdiag/report/comparison.hpp"

namespace ortdiag::report {
namespace {

template <class T>
Json both(const Pair<T>& pair) {
  return {{"a", pair.a}, {"b", pair.b}};
}

Json change_json(const TimeChange& change) {
  return {{"a_us", time(change.time.a)},
          {"b_us", time(change.time.b)},
          {"noise_us", time(change.noise)},
          {"outcome", name(change.outcome())}};
}

Json op_type_json(const OpTypeChange& type) {
  return {{"op_type", type.op_type},
          {"device", type.on_cpu ? "cpu" : "cuda"},
          {"nodes", both(type.nodes)},
          {"time", change_json(type.change)}};
}

Json copy_change_json(const CopyChange& copy) {
  return {{"tensor", copy.tensor},
          {"direction", copy.to_device ? "host_to_device" : "device_to_host"},
          {"kind", name(copy.kind)},
          {"sites", both(copy.sites)}};
}

Json finding_change_json(const FindingChange& finding) {
  const auto spell = [](std::optional<Severity> severity) {
    return severity ? Json(name(*severity)) : Json();
  };
  return {{"code", finding.code},
          {"severity", {{"a", spell(finding.severity.a)}, {"b", spell(finding.severity.b)}}}};
}

Json tensor_difference_json(const TensorDifference& tensor) {
  return {{"name", tensor.name},
          {"shape", both(tensor.shape)},
          {"max_absolute_error", tensor.absolute},
          {"max_relative_error", tensor.relative},
          {"cosine_similarity", tensor.cosine},
          {"top1_agreement", tensor.top1_agreement},
          {"nans", both(tensor.nans)},
          {"infinities", both(tensor.infinities)},
          {"tolerance", tensor.tolerance},
          {"within_tolerance", tensor.problem.empty()}};
}

Json output_difference_json(const std::optional<OutputDifference>& difference) {
  if (!difference) return {};
  const std::optional<TensorDifference>& first = difference->first_divergence;
  return {{"within_tolerance", difference->problem.empty()},
          {"basis", difference->basis},
          {"outputs", list(difference->outputs, tensor_difference_json)},
          {"first_divergence", first ? tensor_difference_json(*first) : Json()}};
}

}  // namespace

std::string to_json(const Comparison& comparison) {
  return json_text(
      {{"schema_version", kSchemaVersion},
       {"ortdiag_version", comparison.tool_version},
       {"compared", both(comparison.labels)},
       {"verdict", comparison.verdict},
       {"regressions", comparison.regressions},
       {"notes", to_texts(comparison.notes)},
       {"nodes", both(comparison.nodes)},
       {"cpu_nodes", both(comparison.cpu_nodes)},
       {"cpu_fallbacks", both(comparison.fallbacks)},
       {"memcpy_nodes", both(comparison.memcpy_nodes)},
       {"memcpy_bytes", both(comparison.memcpy_bytes)},
       {"basis", both(comparison.basis)},
       {"time", change_json(comparison.time)},
       {"host_time", comparison.host_time ? change_json(*comparison.host_time) : Json()},
       {"interleaved_runs", comparison.interleaved_runs},
       {"output_difference", output_difference_json(comparison.output_difference)},
       {"op_types", list(comparison.op_types, op_type_json)},
       {"copies", list(comparison.copies, copy_change_json)},
       {"findings", list(comparison.findings, finding_change_json)}},
      2);
}

}  // namespace ortdiag::report
