#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>

#include "ortdiag/backend/cuda_support.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/report/explanations.hpp"
#include "ortdiag/timeline/gpus.hpp"
#include "passes/run_pass.hpp"

namespace ortdiag::testing {
namespace {

std::string operator_table() {
  std::map<std::string, std::vector<std::string_view>> by_rest_of_row;
  for (const backend::SupportedOp& op : backend::cuda_supported_ops()) {
    std::vector<std::string_view> types;
    for (const DType dtype : op.types) types.push_back(name(dtype));
    by_rest_of_row[fmt::format("{} | {} | {}", op.engine, fmt::join(types, ", "), op.limit)]
        .push_back(op.name);
  }
  std::string table = "| operators | run by | types | only with |\n| --- | --- | --- | --- |\n";
  for (const auto& [rest, names] : by_rest_of_row)
    table += fmt::format("| {} | {} |\n", fmt::join(names, ", "), rest);
  return table;
}

std::string card_table() {
  std::string table =
      "| `--gpu` | float32 | TF32 | float16 | GB/s | GiB | launch, us | sustained |\n"
      "| --- | --- | --- | --- | --- | --- | --- | --- |\n";
  for (const timeline::Gpu& gpu : timeline::known_gpus()) {
    table +=
        fmt::format("| `{}` | {} | {} | {} | {} | {} | {} | {:.0f}% |\n", gpu.key, gpu.fp32_tflops,
                    gpu.tf32_tflops > 0 ? fmt::to_string(gpu.tf32_tflops) : "none", gpu.fp16_tflops,
                    gpu.memory_gbps, gpu.memory_gib, gpu.launch_us, 100 * gpu.sustained);
  }
  return table;
}

using Schema = nlohmann::ordered_json;

// Neighbours with one description share a row.
std::string field_table(const Schema& object) {
  std::vector<std::pair<std::string, std::string>> rows;
  for (const auto& [key, field] : object["properties"].items()) {
    const std::string meaning = field.value("description", "");
    if (!rows.empty() && rows.back().second == meaning) {
      rows.back().first += fmt::format(", `{}`", key);
    } else {
      rows.emplace_back(fmt::format("`{}`", key), meaning);
    }
  }
  std::string table = "| field | meaning |\n| --- | --- |\n";
  for (const auto& [keys, meaning] : rows) table += fmt::format("| {} | {} |\n", keys, meaning);
  return table;
}

std::string schema_reference(const char* kind) {
  const std::string file = fmt::format("{}/reports/{}.schema.json", ORTDIAG_SOURCE_DIR, kind);
  const Schema schema = Schema::parse(MappedFile(file).bytes());
  std::string text = fmt::format("\n## {}\n\n{}\n\n{}", schema.value("title", ""),
                                 schema.value("description", ""), field_table(schema));
  for (const auto& [name, part] : schema["$defs"].items()) {
    if (!part.contains("properties")) continue;
    const std::string table = field_table(part);
    // A part with no description of any field is told of where it is used.
    if (std::ranges::count(table, '\n') == 3) continue;
    text += fmt::format("\n### `{}`\n\n", name);
    if (part.contains("description")) text += part.value("description", "") + "\n\n";
    text += table;
  }
  return text;
}

void check_page(const char* file, const std::function<std::string(std::string)>& bring_up_to_date) {
  const std::filesystem::path page = std::filesystem::path(ORTDIAG_SOURCE_DIR) / file;
  const std::string text(MappedFile(page).bytes());
  const std::string wanted = bring_up_to_date(text);
  if (!environment_variable("ORTDIAG_UPDATE_DOCS").empty()) return write_atomically(page, wanted);
  const bool is_current = text == wanted;
  CHECK_MESSAGE(is_current, file, " is out of date; run `make docs`");
}

void check_generated_end(const char* file, const char* start, const std::string& end) {
  check_page(file, [&](const std::string& text) { return text.substr(0, text.find(start)) + end; });
}

// The pass's own words, and its result on its example.
std::string section_of(const passes::Pass& pass) {
  std::string text = fmt::format("\n## {}\n\n{}", pass.name, pass.summary);
  if (pass.is_opt_in()) text += fmt::format(" It needs `{}`.", pass.opt_in.flag);
  if (!pass.assumes.empty())
    text +=
        fmt::format("\nIt may rest on [an assumption](rewrite.md#assumptions): {}", pass.assumes);
  const auto trimmed = [](std::string_view words) {
    const size_t first = words.find_first_not_of('\n');
    return words.substr(first, words.find_last_not_of('\n') + 1 - first);
  };
  if (!pass.details.empty()) text += fmt::format("\n\n{}", trimmed(pass.details));

  REQUIRE_MESSAGE(!pass.example.graph.empty(), pass.name, " needs an example");
  const PassRun run(pass, std::string(pass.example.graph), {.opset = pass.example.opset});
  CHECK_MESSAGE(!run.changes_nothing(), pass.name, " leaves its example as it is");
  return text + fmt::format("\n\nAt opset {}:\n\n```\n{}\n```\n\nbecomes\n\n```\n{}```\n",
                            pass.example.opset, trimmed(pass.example.graph), run.nodes());
}

TEST_CASE("docs/passes.md shows what each pass does") {
  std::string sections;
  for (const passes::Pass* pass : passes::kAllPasses) sections += section_of(*pass);
  check_generated_end("docs/passes.md", "\n## ", sections);
}

TEST_CASE("docs/operators.md ends with the table of supported operators") {
  check_generated_end("docs/operators.md", "| operators |", operator_table());
}

TEST_CASE("docs/cards.md ends with the table of cards") {
  check_generated_end("docs/cards.md", "| `--gpu` |", card_table());
}

TEST_CASE("docs/json.md has the fields of every schema") {
  std::string reference;
  for (const char* kind : {"report", "comparison", "rewrite", "tune", "recording"})
    reference += schema_reference(kind);
  check_generated_end("docs/json.md", "\n## ", reference);
}

TEST_CASE("docs/findings.md ends with every explanation") {
  check_generated_end("docs/findings.md", "\n## Findings", report::catalogue_to_markdown());
}

}  // namespace
}  // namespace ortdiag::testing
