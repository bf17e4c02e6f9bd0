#include "ortdiag/runtime/place.hpp"

#include <algorithm>
#include <cstdlib>
#include <regex>

#include "crash_notice.hpp"
#include "custom_ops.hpp"
#include "graph_view.hpp"
#include "idle_provider.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/graph/outline.hpp"
#include "ortdiag/placement/derive.hpp"
#include "place_notes.hpp"
#include "shortcuts.hpp"

namespace ortdiag::runtime {
namespace {

using placement::Level;
using placement::Placement;

constexpr int kFirstReleaseToRepeatOptimizers = 23;

// Takes the graph as the partitioner is given it, and then stops the session from opening.
class GraphCatcher : public IdleProvider {
 public:
  GraphCatcher(const placement::Release& release, const graph::Graph& original)
      : IdleProvider(release), original_(original) {}

  void claim_nodes(Ort::ConstGraph view, OrtEpGraphSupportInfo* /*support*/) override {
    if (view.GetParentNode()) return;
    caught = read_graph(view, original_);
    options->SetLoadCancellationFlag(true);
  }

  Ort::SessionOptions* options = nullptr;
  std::optional<graph::Graph> caught;

 private:
  const graph::Graph& original_;
};

// Room for any weight to be cast or transposed, but not for a few bytes of the file to become a
// gigabyte.
size_t most_folded_bytes(const graph::Graph& graph) {
  size_t most = size_t{128} << 20;
  for (const auto& [name, value] : graph.values) {
    if (value.constant) most = std::max(most, 4 * value.constant->bytes());
  }
  return most;
}

[[noreturn]] void throw_refusal(const Ort::Exception& refusal, const IdleProvider& provider) {
  static const std::regex kUnassigned(
      R"((?:Provider type for|Could not find an implementation for) (\w+)\S* node with name '(.*)')");
  const std::string cause = plain_message(refusal.what());
  if (std::smatch parts; std::regex_search(cause, parts, kUnassigned)) {
    if (const placement::Fallback* fallback = provider.reason_for(parts[2]))
      throw placement::no_provider_error(parts[1], parts[2], *fallback);
  }
  throw InputError{"ONNX Runtime cannot load the model: " + graph::user_name(cause) +
                   "; it would refuse it on a GPU too, so mend the model first"};
}

// The CPU's optimizers also fuse shape arithmetic, such as several Gathers of one length each into
// a Split.
void mark_fused_shape_arithmetic(Placement& placed) {
  const graph::Graph& graph = placed.graph();
  const auto is_about_shapes = [&](const std::string& tensor) {
    const std::optional<graph::NodeId> id = graph.producer(tensor);
    if (!id) return tensor.empty() || graph.constant(tensor) != nullptr;
    return placed.nodes[*id].is_shape_arithmetic() || graph.node(*id).op.is("Shape");
  };
  for (graph::NodeId id = 0; id < placed.nodes.size(); ++id) {
    std::optional<placement::Fallback>& fallback = placed.nodes[id].fallback;
    if (fallback && fallback->reason == placement::Reason::CpuOptimization &&
        std::ranges::all_of(graph.node(id).inputs, is_about_shapes))
      fallback = placement::shape_arithmetic();
  }
}

class Placer {
 public:
  Placer(const graph::Model& model, Level level, const placement::Release& release, Purpose purpose)
      : model_(&model), level_(level), release_(release), purpose_(purpose) {
    environment();
    custom_ops_.emplace(model.graph());
    if (custom_ops_->empty()) return;
    // What looks like a custom operator may be a function of the model's own, and a function may
    // hold one.
    const graph::Model inlined = model.with_functions_inlined();
    custom_ops_.emplace(inlined.graph());
    if (custom_ops_->empty() && shortcut(inlined) == Shortcut::None) return;
    guessed_types_ = placement::guess_custom_types(inlined.graph());
    model_ =
        &prepared_.emplace(graph::for_stand_ins(inlined, custom_ops_->types(), guessed_types_));
  }

  Placement place() const {
    using Activity = CrashNotice::Activity;
    const CrashNotice notice(level_ == Level::None ? Activity::Loading : Activity::Optimizing);
    Placement placed = place_by(shortcut(*model_));
    const bool limits_folding = purpose_ == Purpose::Read && level_ != Level::None;
    placed.notes = {
        Note::warning(note_on_versions(*model_, release_)),
        note_on_custom_ops(placed, guessed_types_),
        limits_folding ? note_on_unfolded(placed.graph(), most_folded_bytes(model_->graph())) : "",
        purpose_ == Purpose::Read ? note_on_shortcut(model_->graph(), level_) : ""};
    std::erase_if(placed.notes, [](const Note& note) { return note.text.empty(); });
    return placed;
  }

 private:
  Shortcut shortcut(const graph::Model& model) const {
    return purpose_ == Purpose::Read ? shortcut_for(model.graph()) : Shortcut::None;
  }

  Placement place_by(Shortcut taken) const {
    if (taken == Shortcut::None) return place_in_full();
    if (taken == Shortcut::SkipOptimizers) return derive(model_->graph());
    const std::optional<graph::Graph> optimized = optimize(taken);
    // With no node left after folding, the provider is never asked.
    return optimized ? derive(*optimized) : place_in_full();
  }

  Ort::SessionOptions make_options() const {
    Ort::SessionOptions options =
        session_options(to_ort_level(static_cast<int>(level_)), model_->folder());
    options.AddConfigEntry("session.disable_prepacking", "1");
    // Older releases do not optimize again after they have inserted Casts.
    if (release_.number() < kFirstReleaseToRepeatOptimizers)
      options.AddConfigEntry("session.graph_optimizations_loop_level", "0");
    custom_ops_->add_to(options);
    if (purpose_ == Purpose::Run) return options;
    options.AddConfigEntry("optimization.constant_folding_max_output_size_in_bytes",
                           std::to_string(most_folded_bytes(model_->graph())).c_str());
    // The library knows one opset more than it admits, which a later release may have.
    options.AddConfigEntry("session.allow_released_opsets_only", "0");
    setenv("ALLOW_RELEASED_ONNX_OPSET_ONLY", "0", 1);
    return options;
  }

  Placement place_in_full() const {
    const TemporaryFolder folder;
    const std::filesystem::path saved = folder.path() / "placed.onnx";
    IdleProvider provider(release_);
    try {
      Ort::SessionOptions options = make_options();
      options.SetOptimizedModelFilePath(saved.c_str());
      provider.open_session(model_->serialize(), options);
    } catch (const Ort::Exception& refusal) {
      if (std::string_view(refusal.what()).find("serialization failed") != std::string_view::npos) {
        throw EnvironmentError("cannot write to the temporary folder " +
                               folder.path().parent_path().string() +
                               "; free some space, or set TMPDIR");
      }
      throw_refusal(refusal, provider);
    }
    Placement placed{graph::Model::load_optimized(saved, *model_), {}, &release_};
    for (const graph::Node& node : placed.graph().nodes())
      placed.nodes.push_back(provider.placement_of(node));
    mark_fused_shape_arithmetic(placed);
    return placed;
  }

  // The graph as ONNX Runtime has it just before it partitions.
  std::optional<graph::Graph> optimize(Shortcut taken) const {
    // This fusion can advance by one node in a round, and each round has the whole graph checked
    // again.
    std::string disabled = "ReshapeFusion";
    if (taken == Shortcut::SkipMerging)
      disabled += ";CommonSubexpressionElimination;ConstantSharing";
    GraphCatcher catcher(release_, model_->graph());
    try {
      Ort::SessionOptions options = make_options();
      options.AddConfigEntry("optimization.disable_specified_optimizers", disabled.c_str());
      catcher.options = &options;
      catcher.open_session(model_->serialize(), options);
    } catch (const Ort::Exception& refusal) {
      if (!catcher.caught) throw_refusal(refusal, catcher);
    }
    return std::move(catcher.caught);
  }

  Placement derive(const graph::Graph& graph) const {
    Placement placed = placement::derive(graph, release_);
    for (graph::NodeId id = 0; id < placed.nodes.size(); ++id) {
      const graph::Node& node = placed.graph().node(id);
      if (placed.nodes[id].on_cuda())
        placed.nodes[id] = on_cuda(node, {placed.graph(), node}, placed.nodes[id].kernel);
    }
    return placed;
  }

  const graph::Model* model_;
  Level level_;
  const placement::Release& release_;
  Purpose purpose_;
  std::optional<CustomOps> custom_ops_;
  std::unordered_map<std::string, DType> guessed_types_;
  std::optional<graph::Model> prepared_;
};

}  // namespace

Placement place(const graph::Model& model, Level level, const placement::Release& release,
                Purpose purpose) {
  Placement placed = Placer(model, level, release, purpose).place();
  for (graph::NodeId id = 0; id < placed.nodes.size(); ++id) {
    if (!placement::is_memcpy(placed.graph().node(id).op))
      placed.nodes[id].origins = placement::trace_origins(model.graph(), placed.graph(), id);
  }
  return placed;
}

}  // namespace ortdiag::runtime
