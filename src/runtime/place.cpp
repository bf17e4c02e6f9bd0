#include "ortdiag/runtime/place.hpp"

#include "idle_provider.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"

namespace ortdiag::runtime {
namespace {

GraphOptimizationLevel to_ort(placement::Level level) {
  if (level == placement::Level::None) return ORT_DISABLE_ALL;
  return level == placement::Level::Basic ? ORT_ENABLE_BASIC : ORT_ENABLE_ALL;
}

}  // namespace

placement::Placement place(const graph::Model& model, placement::Level level, const placement::Release& release) {
  const TemporaryFolder folder;
  const std::filesystem::path saved = folder.path() / "placed.onnx";
  IdleProvider provider(release);
  try {
    Ort::SessionOptions options = session_options(to_ort(level), model.folder());
    options.SetOptimizedModelFilePath(saved.c_str()).AddConfigEntry("session.disable_prepacking", "1");
    provider.open_session(model.serialize(), options);
  } catch (const Ort::Exception& refusal) {
    const std::string cause = graph::user_name(plain_message(refusal));
    const bool is_custom = cause.find("is not a registered function/op") != std::string::npos;
    throw InputError("ONNX Runtime cannot load the model: " + cause +
                     (is_custom ? "; ortdiag does not load custom operators, so profile the model without that one"
                                : "; it would refuse it on a GPU too, so mend the model first"));
  }

  placement::Placement placement{graph::Model::load_optimized(saved, model), {}, &release};
  for (const graph::Node& node : placement.graph().nodes()) {
    placement::PlacedNode placed = provider.describe(node);
    if (!placement::is_memcpy(node.op))
      placed.origins = placement::trace_origins(model.graph(), placement.graph(), placement.nodes.size());
    placement.nodes.push_back(std::move(placed));
  }
  return placement;
}

}  // namespace ortdiag::runtime
