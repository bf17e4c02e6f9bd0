#include "support/conformance.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <set>

#include "ortdiag/core/error.hpp"
#include "ortdiag/graph/tensor_file.hpp"
#include "ortdiag/runtime/cpu_session.hpp"
#include "ortdiag/runtime/executor.hpp"
#include "ortdiag/runtime/place.hpp"

namespace ortdiag::testing {
namespace {

namespace fs = std::filesystem;

// The standard's own tolerance, widened for float16 to a few units in its last place.
bool is_close(const TensorView& actual, const TensorView& expected) {
  if (actual.dtype != expected.dtype || !std::ranges::equal(actual.shape, expected.shape))
    return false;
  if (!has_element_access(actual.dtype))
    return std::equal(actual.as<char>(), actual.as<char>() + actual.bytes(), expected.as<char>());
  const bool narrow = is_floating(actual.dtype) && bits(actual.dtype) < 32;
  const double relative = is_floating(actual.dtype) ? (narrow ? 4e-3 : 1e-3) : 0;
  const double absolute = narrow ? 1e-3 : 1e-5;
  return std::ranges::equal(numbers(actual), numbers(expected), [&](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           std::abs(a - b) <= absolute + relative * std::abs(b);
  });
}

bool all_close(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  return std::ranges::equal(actual, expected, is_close, &Tensor::view, &Tensor::view);
}

struct NodeTest {
  NodeTest(graph::Model loaded, const fs::path& folder) : model(std::move(loaded)) {
    const auto read = [&](const char* side, size_t i, const std::string& name) {
      if (model.graph().value(name)->kind != graph::ValueKind::Tensor)
        throw InputError("not a tensor");
      return graph::read_tensors(folder / "test_data_set_0" / fmt::format("{}_{}.pb", side, i))
          .at(0)
          .tensor;
    };
    for (const std::string& input : model.graph().inputs)
      feeds.push_back({input, read("input", feeds.size(), input)});
    for (const std::string& output : model.graph().outputs)
      expected.push_back(read("output", expected.size(), output));
  }

  graph::Model model;
  std::vector<inputs::Feed> feeds;
  std::vector<Tensor> expected;
};

bool is_ours(const placement::Placement& placed) {
  return std::ranges::any_of(placed.nodes, &placement::PlacedNode::builtin_kernel);
}

// Where the CPU provider departs from the standard too, a node that it runs for us cannot be held
// to it.
bool plain_runtime_passes(const NodeTest& test) {
  try {
    const auto outputs = runtime::reference_outputs(test.model, test.feeds);
    return outputs && all_close(*outputs, test.expected);
  } catch (const InputError&) {
    return false;
  }
}

std::string run_test(const fs::path& folder, backend::Backend& backend) {
  INFO(folder.filename().string());
  std::optional<graph::Model> model;
  std::optional<NodeTest> test;
  std::optional<placement::Placement> placed;
  try {
    model.emplace(graph::Model::load(folder / "model.onnx"));
  } catch (const InputError&) {
    return "not read, as with too new an opset";
  }
  try {
    test.emplace(std::move(*model), folder);
  } catch (const InputError&) {
    return "with strings, sequences or optionals as arguments";
  }
  try {
    placed = runtime::place(test->model, placement::Level::None);
  } catch (const InputError&) {
    return "refused by ONNX Runtime";
  }
  if (!is_ours(*placed)) return "with no node of ours";

  std::string problem = "wrong values";
  try {
    runtime::Executor executor(*placed, backend, test->feeds, runtime::Io::Host);
    executor.run();
    if (all_close(executor.outputs(), test->expected)) return "passed";
  } catch (const InputError& error) {
    problem = error.what();
  }
  if (!plain_runtime_passes(*test)) {
    MESSAGE(folder.filename().string(), " fails on ONNX Runtime's CPU provider too: ", problem);
    return "failed here and on ONNX Runtime's CPU provider";
  }
  FAIL_CHECK(folder.filename().string(), ": ", problem);
  return "failed";
}

// A test that is newly refused or left to the CPU must not pass unseen. Each release of onnx moves
// tests to its newest opset, so the number that can pass goes by the size of the set.
size_t fewest_to_pass(size_t tests) {
  constexpr size_t kTestsOfOnnx122 = 1765;
  constexpr size_t kTestsOfOnnx123 = 1873;
  if (tests == kTestsOfOnnx122) return 1121;
  if (tests == kTestsOfOnnx123) return 1084;
  return tests / 2;
}

}  // namespace

void check_conformance(const fs::path& node_tests, backend::Backend& backend) {
  // Some tests have the one opset that the library knows but runs only when asked.
  setenv("ALLOW_RELEASED_ONNX_OPSET_ONLY", "0", 1);
  const std::set<fs::path> folders(fs::directory_iterator(node_tests), {});
  REQUIRE(!folders.empty());
  std::map<std::string, size_t> counts;
  for (const fs::path& folder : folders) ++counts[run_test(folder, backend)];
  for (const auto& [outcome, count] : counts) fmt::print("node tests {}: {}\n", outcome, count);
  CHECK(counts["passed"] >= fewest_to_pass(folders.size()));
}

}  // namespace ortdiag::testing
