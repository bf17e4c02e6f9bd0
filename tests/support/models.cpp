#include "support/models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "ortdiag/runtime/libraries.hpp"

namespace ortdiag::testing {

graph::Model model_of(const std::string& graph_text, int opset) {
  return graph::Model::parse(
      fmt::format(R"(<ir_version: 10, opset_import: ["": {}, "com.microsoft": 1, "local": 1]> {})",
                  opset, graph_text));
}

graph::Model sample_model(const std::string& name) {
  return graph::Model::load(library_folder().parent_path() / "sample_models" / (name + ".onnx"));
}

jobs::ProfileOptions quick_options(const std::map<std::string, int64_t>& dims) {
  jobs::ProfileOptions options;
  options.inputs.dims = dims;
  options.schedule = {.warmup = 1, .runs = 1, .budget_seconds = 3600};
  return options;
}

report::Report profile(const graph::Model& model, const jobs::ProfileOptions& options,
                       backend::CudaBackend* gpu) {
  const std::shared_ptr<backend::CudaBackend> borrowed(std::shared_ptr<void>(), gpu);
  const auto engine = gpu ? engines::builtin_engine(borrowed) : engines::host_engine("a test");
  const auto session = engine->open(model, options, [](const std::string& /*stage*/) {});
  return jobs::report_on(*session, model, options);
}

report::Report diagnose(const graph::Model& model, const jobs::ProfileOptions& options) {
  return jobs::diagnose(model, options, [](const std::string& /*stage*/) {});
}

const report::Node& node_named(const report::Report& report, const std::string& name) {
  const auto found = std::ranges::find(report.nodes, name, &report::Node::name);
  REQUIRE_MESSAGE(found != report.nodes.end(), "no node ", name);
  return *found;
}

bool has_finding(const report::Report& report, const std::string& code) {
  return std::ranges::count(report.findings, code, &findings::Finding::code) > 0;
}

findings::Finding finding(const report::Report& report, const std::string& code) {
  REQUIRE_MESSAGE(has_finding(report, code), "no finding ", code);
  return *std::ranges::find(report.findings, code, &findings::Finding::code);
}

double accounted_time(const report::Report& report) {
  double total = report.timing->split.idle;
  for (const report::Node& node : report.nodes) total += node.time.measured.value_or(0);
  for (const report::Copy& copy : report.copies) total += copy.time.measured.value_or(0);
  return total;
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

}  // namespace ortdiag::testing
