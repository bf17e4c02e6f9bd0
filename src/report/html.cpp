// The page in reports/page draws itself from the JSON report, which it holds whole.
#include <cctype>

#include "advice.hpp"
#include "json_text.hpp"
#include "ortdiag/report/report.hpp"
#include "ortdiag/timeline/gpus.hpp"

namespace ortdiag::report {
namespace {

Json describe_roofs(const Report& report) {
  const std::string device = report.estimate
                                 ? report.estimate->gpu
                                 : (report.timing ? report.timing->gpu.value_or("") : "");
  const std::optional<timeline::Gpu> gpu = timeline::gpu_named(device);
  if (!gpu) return {};
  return {{"gpu", gpu->name},
          {"tflops",
           {{"fp32", gpu->fp32_tflops}, {"tf32", gpu->tf32_tflops}, {"fp16", gpu->fp16_tflops}}},
          {"memory_gbps", gpu->memory_gbps}};
}

Json describe_advice(const Report& report) {
  const auto pair_of = [](const LabelledLine& line) {
    return Json::array({line.label, line.text});
  };
  return {{"heading", report.changes ? changes_heading(report) : ""},
          {"changes", list(report.changes.value_or(std::vector<RankedChange>()), change_in_words)},
          {"throughput", list(throughput_lines(report), pair_of)}};
}

// In JSON a '<' can only be in a string. Without any, nothing can end the script element or open a
// comment in it.
void append_script_text(std::string& page, std::string_view json) {
  for (size_t next = 0; (next = json.find('<')) != std::string_view::npos;
       json.remove_prefix(next + 1))
    page.append(json.substr(0, next)).append("\\u003c");
  page += json;
}

}  // namespace

std::string to_html(const Report& report) {
  std::string_view rest =
#include "page.inc"
      ;
  std::string page;
  const auto fill = [&](std::string_view slot, const std::string& json) {
    const size_t at = rest.find(slot);
    page += rest.substr(0, at);
    append_script_text(page, json);
    rest.remove_prefix(at + slot.size());
  };
  std::vector<bool> is_warning;
  for (const Note& note : report.notes) is_warning.push_back(note.is_warning());
  fill("{{context}}", json_text({{"basis", describe_basis(report)},
                                 {"advice", describe_advice(report)},
                                 {"is_warning", is_warning},
                                 {"launch_times", has_launch_times(report)},
                                 {"roofs", describe_roofs(report)}},
                                -1));
  fill("{{report}}", to_json(report));
  page += rest;
  return page;
}

}  // namespace ortdiag::report
