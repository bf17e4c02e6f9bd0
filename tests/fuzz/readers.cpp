// libFuzzer's entry points. ORTDIAG_FUZZ names the reader. Whatever the input, it may throw only
// InputError, which the program turns into exit status 2.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "cli/input_flags.hpp"
#include "inputs/input_shapes.hpp"
#include "mutators.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/graph/model.hpp"
#include "ortdiag/graph/shapes.hpp"
#include "ortdiag/graph/tensor_file.hpp"
#include "ortdiag/jobs/compare.hpp"
#include "ortdiag/jobs/profile.hpp"
#include "ortdiag/report/report.hpp"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): libFuzzer and ASan look
// these names up.
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace ortdiag::fuzz {
namespace {

std::string as_file(const std::string& bytes) {
  static const TemporaryFolder folder;
  const std::filesystem::path path = folder.path() / "input";
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void require(bool holds) {
  if (!holds) std::abort();
}

void require_sorted(const graph::Graph& graph) {
  for (graph::NodeId id = 0; id < graph.nodes().size(); ++id) {
    for (const std::string& input : graph.node(id).inputs)
      require(graph.producer(input).value_or(0) < id || !graph.producer(input));
    for (const std::string& output : graph.node(id).outputs)
      require(output.empty() || graph.producer(output) == id);
  }
}

void read_model(const std::string& bytes) {
  const graph::Model model = graph::Model::load(as_file(bytes)).with_functions_inlined();
  require_sorted(model.graph());
  model.data_files();
  graph::infer_shapes(model.graph());
  graph::infer_shapes(model.graph(), inputs::resolve_shapes(model.graph(), {}, {}, 0).by_input);
}

void read_tensor(const std::string& bytes) {
  for (const auto& [name, tensor] : graph::read_tensors(as_file(bytes)))
    require(tensor.data.size() == tensor.view().bytes());
}

// One flag on each line, after a letter that says which.
void read_flags(const std::string& text) {
  static const graph::Model model = graph::Model::parse(R"(<ir_version: 10, opset_import: ["": 18]>
    g (float[batch, 3, height, width] x, int64[batch, total] mask, float[batch, 2, past, 8] keys, float[] z) => (y) {
      flat = Flatten(x) both = Concat<axis = 2>(keys, keys) y = Add(flat, z) })");
  cli::InputFlags flags;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line) && !line.empty();)
    (line[0] == 's' ? flags.shapes : (line[0] == 'd' ? flags.dims : flags.files))
        .push_back(line.substr(1));
  jobs::ProfileOptions options;
  cli::apply(flags, options);
  graph::infer_shapes(model.graph(), inputs::resolve_shapes(model.graph(), options.inputs.shapes,
                                                            options.inputs.dims, 0)
                                         .by_input);
}

// Whatever was read can be written in each format, saved, opened again and compared.
void render(const report::Report& report) {
  report::to_terminal(report, true);
  report::to_markdown(report);
  jobs::ComparedReports both{{report, {}}};
  try {
    both.reports.b = report::from_json(report::to_json(report), "saved.json");
  } catch (const InputError& refusal) {
    throw std::logic_error(refusal.what());
  }
  report::to_terminal(jobs::compare(both, {"a", "b"}, 0.02), true);
  report::to_chrome_trace(report);
}

void read_profile(const std::string& text) {
  render(jobs::report_on(
      engines::read_ort_profile(as_file(text), nullptr, {}, [](const std::string& /*step*/) {})));
}

void read_report(const std::string& text) { render(report::from_json(text, "report.json")); }

struct Reader {
  void (*read)(const std::string&);
  std::string (*mutate)(const std::string&, std::minstd_rand&);
};

const Reader& chosen() {
  static const std::map<std::string, Reader> kReaders{{"model", {read_model, mutate_model}},
                                                      {"tensor", {read_tensor, nullptr}},
                                                      {"flags", {read_flags, nullptr}},
                                                      {"profile", {read_profile, mutate_json}},
                                                      {"report", {read_report, mutate_json}}};
  const char* name = std::getenv("ORTDIAG_FUZZ");
  return kReaders.at(name ? name : "model");
}

}  // namespace
}  // namespace ortdiag::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    ortdiag::fuzz::chosen().read({data, data + size});
  } catch (const ortdiag::InputError& refusal) {
    ortdiag::fuzz::require(*refusal.what() != '\0');
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  const auto mutate = ortdiag::fuzz::chosen().mutate;
  const std::string changed =
      mutate && random() % 5 != 0 ? mutate({data, data + size}, random) : "";
  if (changed.empty() || changed.size() > room) return LLVMFuzzerMutate(data, size, room);
  std::ranges::copy(changed, data);
  return changed.size();
}

// Protobuf's library does not mark its containers as its headers do under ASan.
extern "C" const char* __asan_default_options() {
  return "detect_leaks=0:detect_container_overflow=0:malloc_context_size=2";
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
