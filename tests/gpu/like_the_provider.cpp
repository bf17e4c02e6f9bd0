// The CUDA back end calls the libraries, and takes the memory, that ONNX Runtime's real CUDA
// provider does on the mock GPU.
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "gpu/emulated_gpu.hpp"
#include "gpu/gpu.hpp"
#include "ortdiag/core/error.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

using Json = nlohmann::json;

std::vector<Json> read_answers(const std::filesystem::path& file) {
  std::vector<Json> answers;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    Json answer = Json::parse(line);
    if (!answer.contains("error")) answers.push_back(std::move(answer));
  }
  REQUIRE_MESSAGE(!answers.empty(), file);
  return answers;
}

report::Report run_once(const graph::Model& model, const Json& answer) {
  jobs::ProfileOptions options = quick_options();
  options.self_check = engines::CheckOutputs::Never;
  options.inputs.shapes = answer.value("shapes", options.inputs.shapes);
  return profile(model, options, open_test_gpu({}).get());
}

// Returns the number of nodes that were compared.
int check_library_calls(const report::Report& report, const Json& answer) {
  int compared = 0;
  for (const Json& theirs : answer.at("nodes")) {
    const auto ours =
        std::ranges::find(report.nodes, theirs.at("name").get<std::string>(), &report::Node::name);
    if (ours == report.nodes.end() || ours->fallback || !ours->builtin_kernel || ours->calls == 0)
      continue;
    INFO(ours->op_type, " ", ours->name);
    std::set<std::string> expected;
    for (const Json& call : theirs.at("calls")) {
      if (call.at("kind") == "library") expected.insert(call.at("name").get<std::string>());
    }
    // The provider has fused kernels for attention, and the mock's cuDNN takes more axes than the
    // real one's 8.
    if (ours->op_type == "Attention" || ours->output_shape.value_or(Shape()).size() > 8) {
      CHECK((ours->has_own_kernel || expected.empty()));
      continue;
    }
    CHECK(Json(ours->library_calls).dump() == Json(expected).dump());
    ++compared;
  }
  return compared;
}

void check_single_nodes(const std::filesystem::path& file, int least_compared) {
  int compared = 0;
  for (const Json& answer : read_answers(file)) {
    const std::string source = answer.at("source");
    INFO(source);
    try {
      compared += check_library_calls(run_once(graph::Model::parse(source), answer), answer);
    } catch (const InputError& refusal) {
      // The mock computes nothing and its cuDNN refuses nothing, so it runs some models that no
      // real device does.
      MESSAGE(std::string(refusal.what()));
    }
  }
  CHECK(compared >= least_compared);
}

double arena_bytes(const Json& answer) {
  double bytes = answer.at("session").value("allocation_bytes", 0.0);
  for (const char* run : {"first_run", "second_run"}) {
    for (const Json& of_op_type : answer.at("extra").at(run))
      bytes += of_op_type.value("allocation_bytes", 0.0);
  }
  return bytes;
}

// ORTDIAG_LIBRARY_CALLS is tests/library_calls.jsonl, which holds the answers of 1.30.
TEST_CASE("each node calls the library routines that the provider calls" *
          doctest::skip(environment_variable("ORTDIAG_LIBRARY_CALLS").empty())) {
  check_single_nodes(environment_variable("ORTDIAG_LIBRARY_CALLS"), 72);
}

TEST_CASE("a node says whether its kernel is ours") {
  const report::Report report = run_once(model_of(R"(g (float[4, 64] x) => (y) <int64 one = {1}> {
    sums = CumSum(x, one)
    y = ReduceMax(sums)
  })"),
                                         Json::object());
  const Json nodes = Json::parse(report::to_json(report)).at("nodes");
  CHECK(nodes.at(0).at("own_kernel") == true);
  CHECK(nodes.at(1).at("own_kernel") == false);
  CHECK(nodes.at(1).at("library_calls") == Json{"cudnnReduceTensor"});
  const std::string text =
      report::to_terminal(report::from_json(report::to_json(report), "saved"), false);
  CHECK(contains(text, "CumSum *"));
  CHECK(!contains(text, "ReduceMax *"));
}

// The sizes are what ONNX Runtime 1.30's arena takes on the mock GPU: for the loop, and for the
// sweep's last length alone.
TEST_CASE("tensors that grow take no more than 1.5 times the memory of ONNX Runtime's arena") {
  jobs::ProfileOptions options = quick_options();
  options.self_check = engines::CheckOutputs::Never;
  const auto gpu = open_test_gpu();
  controls().peak_bytes = 0;
  double arena_bytes = 0;
  SUBCASE("in a loop") {
    arena_bytes = 16 << 20;
    profile(model_of(R"(g (float[1, 4096] row) => (rows) <int64 iterations = {200}> {
      rows = Loop(iterations, "", row) <body = b (int64 i, bool go, float[?, 4096] kept) => (bool on, float[?, 4096] more) {
        on = Identity(go)
        more = Concat<axis = 0>(kept, row)
      }>
    })"),
            options, gpu.get());
  }
  SUBCASE("in a sweep") {
    arena_bytes = 8 << 20;
    options.swept_dim = "N";
    for (int64_t length = 8; length <= 128; length += 8) options.swept_lengths.push_back(length);
    profile(model_of("g (float[N, 4096] x) => (y) { a = Neg(x) y = Concat<axis = 1>(a, x) }"),
            options, gpu.get());
  }
  CHECK(static_cast<double>(controls().peak_bytes) <= 1.5 * arena_bytes);
}

// ORTDIAG_LAUNCHES is a folder with more of the provider's answers: for single nodes, and for
// ORTDIAG_CORPUS.
TEST_CASE("a corpus of models calls the provider's routines, within 1.5 times its memory" *
          doctest::skip(environment_variable("ORTDIAG_LAUNCHES").empty())) {
  const std::filesystem::path answers = environment_variable("ORTDIAG_LAUNCHES");
  const std::filesystem::path corpus = environment_variable("ORTDIAG_CORPUS");
  check_single_nodes(answers / "operators-1.30.0.jsonl", 70);
  for (const Json& answer : read_answers(answers / "corpus-1.30.0.jsonl")) {
    const std::string name = answer.at("model");
    INFO(name);
    controls().peak_bytes = 0;
    const report::Report report = run_once(graph::Model::load(corpus / "models" / name), answer);
    const int compared = check_library_calls(report, answer);
    const double ratio = static_cast<double>(controls().peak_bytes) / arena_bytes(answer);
    MESSAGE(compared, " nodes compared; memory ", ratio, " times the provider's");
    CHECK(ratio <= 1.5);
  }
}

}  // namespace
}  // namespace ortdiag::testing
