#include "ortdiag/placement/predict.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "ortdiag/core/error.hpp"
#include "ortdiag/placement/derive.hpp"
#include "ortdiag/runtime/place.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

namespace fs = std::filesystem;
using Lines = std::multiset<std::string>;

// Tensors that ONNX Runtime makes up have names of its own choosing.
std::string copy_line(const graph::Graph& original, const std::string& tensor, bool to_device) {
  const bool is_users = original.value(tensor) || original.producer(tensor);
  return fmt::format("{} {}", to_device ? "upload" : "download", is_users ? tensor : "");
}

Lines lines_of(const graph::Model& model, const placement::Placement& placed) {
  Lines lines;
  for (graph::NodeId id = 0; id < placed.nodes.size(); ++id) {
    const graph::Node& node = placed.graph().node(id);
    if (const auto& fallback = placed.nodes[id].fallback) {
      lines.insert(fmt::format("{}: {}", node.op.type, code(fallback->reason)));
    } else {
      CHECK_MESSAGE(placed.nodes[id].kernel, node.op.type);
    }
    if (placement::is_memcpy(node.op))
      lines.insert(
          copy_line(model.graph(), placement::copied_tensor(node), node.op.is("MemcpyFromHost")));
  }
  return lines;
}

Lines placed_lines(const graph::Model& model) {
  return lines_of(model, runtime::place(model, placement::Level::None));
}

placement::Prediction predict(const graph::Model& model) {
  return placement::predict(model.graph(), infer_shapes(model.graph()),
                            placement::Release::nearest());
}

Lines predicted_lines(const graph::Model& model) {
  const placement::Prediction prediction = predict(model);
  Lines lines;
  for (const auto& node : prediction.cpu_nodes)
    lines.insert(fmt::format("{}: {}", node.op_type, code(node.fallback.reason)));
  for (const auto& copy : prediction.copies)
    lines.insert(copy_line(model.graph(), copy.tensor, copy.to_device));
  return lines;
}

std::string only_in(const Lines& these, const Lines& those) {
  std::vector<std::string> rest;
  std::ranges::set_difference(these, those, std::back_inserter(rest));
  return fmt::to_string(fmt::join(rest, ", "));
}

// Returns the number of models compared, which leaves out those that ONNX Runtime refuses.
int compare_on_folder(const fs::path& folder) {
  int compared = 0;
  for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
    if (path.extension() != ".onnx" && path.extension() != ".onnxtxt") continue;
    std::optional<graph::Model> model;
    Lines placed;
    try {
      model = graph::Model::load(path).with_functions_inlined();
      placed = placed_lines(*model);
    } catch (const InputError&) {
      continue;
    }
    const Lines predicted = predicted_lines(*model);
    ++compared;
    CHECK_MESSAGE(
        lines_of(*model, derive(model->graph(), placement::Release::nearest())) == predicted,
        path.string());
    if (placed == predicted) continue;
    FAIL_CHECK(path.string() << " lacks [" << only_in(placed, predicted) << "] and adds ["
                             << only_in(predicted, placed) << "]");
  }
  return compared;
}

TEST_CASE("the prediction equals the provider's placement with the optimizers off") {
  // The folders are separated by colons.
  std::istringstream folders(environment_variable("ORTDIAG_PREDICT_MODELS"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const int compared = compare_on_folder(folder);
    MESSAGE(folder << ": " << compared << " models compared");
    CHECK(compared > 0);
  }
  for (const char* name : {"cnn_view", "denoiser_unet", "reid_tf_style", "unet3d_groupnorm"}) {
    const graph::Model model = sample_model(name);
    CHECK(predicted_lines(model) == placed_lines(model));
  }
}

TEST_CASE("a predicted copy lists the readers on its far side") {
  const placement::Prediction prediction = predict(model_of(
      "g (float[4] x) => (y) { a = Neg(x) b = Atan(a) c = Tan(a) d = Add(a, b) y = Add(c, d) }"));
  REQUIRE(prediction.copies.size() == 3);
  CHECK(prediction.copies[0].tensor == "a");
  CHECK(!prediction.copies[0].to_device);
  CHECK(prediction.copies[0].readers == std::vector<graph::NodeId>{1, 2});
  CHECK(prediction.on_cpu == std::vector{false, true, true, false, false});
}

TEST_CASE("the CPU nodes of a function's body lead back to the function op") {
  const placement::Prediction prediction =
      predict(model_of("g (float[N, 4, 2] x, float[4] s) => (y) { a = Neg(x) y = "
                       "GroupNormalization<num_groups = 2>(a, s, s) }",
                       21));
  CHECK(prediction.on_cpu == std::vector{false, true});
  CHECK(prediction.cpu_nodes.size() == 2);
}

TEST_CASE("an obstacle depends on the release, and the first release without it is found") {
  const TypedOperation reshape{{"", "Reshape", 21}, {DType::Float, DType::Int64}, {DType::Float}};
  const placement::Release& old = placement::Release::nearest("1.22");
  REQUIRE(find_obstacle(reshape, old));
  CHECK(find_obstacle(reshape, old)->reason == placement::Reason::NoKernelForOpset);
  const placement::Release* mended = first_release_to_take(reshape, old);
  REQUIRE(mended);
  CHECK(!find_obstacle(reshape, *mended));
  CHECK(!first_release_to_take({{"", "Det", 11}, {DType::Float}, {DType::Float}}, old));
}

}  // namespace
}  // namespace ortdiag::testing
