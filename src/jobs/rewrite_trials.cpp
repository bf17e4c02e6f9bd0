#include "rewrite_trials.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "assumptions.hpp"
#include "ortdiag/core/channel.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/graph/export.hpp"
#include "ortdiag/graph/outline.hpp"
#include "ortdiag/graph/traits.hpp"
#include "ortdiag/inputs/cache.hpp"
#include "ortdiag/runtime/libraries.hpp"
#include "services.hpp"

namespace ortdiag::jobs {
namespace {

using Flags = std::vector<std::string>;

Flags plus(Flags flags, std::string_view flag) {
  flags.emplace_back(flag);
  return flags;
}

// JSON has no empty number.
constexpr double kNoTime = -1;

void send_variant(int socket, const Flags& flags, const changes::Costs& costs) {
  const nlohmann::json message{flags,
                               costs.plain,
                               costs.bound.value_or(kNoTime),
                               costs.replayed.value_or(kNoTime),
                               costs.bound_and_replayed.value_or(kNoTime),
                               costs.binding_code,
                               costs.is_whole};
  send_message(socket, nlohmann::json::to_msgpack(message));
}

changes::Variant read_variant(const std::vector<uint8_t>& bytes) {
  const nlohmann::json message = nlohmann::json::from_msgpack(bytes);
  const auto time_at = [&](size_t index) {
    const double time = message.at(index);
    return time == kNoTime ? std::nullopt : std::optional(time);
  };
  return {{.rewrites = true, .rewrite_flags = message.at(0)},
          {message.at(1), time_at(2), time_at(3), time_at(4), message.at(5), message.at(6)}};
}

// Tries one set of flags, and what can be added to its result.
class Trial {
 public:
  Trial(const graph::Model& model, const ProfileOptions& options, int socket)
      : inlined_(model.with_functions_inlined()), options_(options), socket_(socket) {}

  void run(const Flags& flags) const {
    const passes::Result result = passes::rewrite(inlined_.graph(), settings_for(flags));
    const auto has_acted = [&](const std::string& flag) {
      return std::ranges::any_of(result.applied, [&](const passes::Applied& applied) {
        return applied.change.pass->opt_in.flag == flag ||
               (flag == passes::kFuseFlag.flag && applied.is_cuda_only);
      });
    };
    if (!std::ranges::all_of(flags, has_acted)) return;
    if (!result.applied.empty()) estimate(result, flags);
    add_float16(result, flags);

    const bool left_copies = !result.placed.copies.empty() &&
                             std::ranges::any_of(result.refusals, &passes::Refusal::is_for_time);
    if (!left_copies || !inputs::find_cache(result.graph).empty()) return;
    const Flags for_graph = plus(flags, changes::kForCudaGraphFlag);
    const passes::Result capturable = passes::rewrite(result.graph, settings_for(for_graph));
    if (!capturable.placed.copies.empty()) return;
    estimate(capturable, for_graph);
    add_float16(capturable, for_graph);
  }

 private:
  void add_float16(const passes::Result& base, const Flags& flags) const {
    const Flags with_float16 = plus(flags, passes::kFp16.opt_in.flag);
    passes::Options settings = settings_for(with_float16);
    // The others have done their work, but for the removal of Casts.
    std::erase_if(settings.passes, [](const passes::Pass* pass) {
      return pass->goal != passes::Goal::Narrow && pass->goal != passes::Goal::Simplify;
    });
    const passes::Result narrowed = passes::rewrite(base.graph, settings);
    if (narrowed.changes_by(passes::kFp16) > 0) estimate(narrowed, with_float16);
  }

  // With the card, the sizes and the assumptions that `ortdiag rewrite` would have.
  passes::Options settings_for(const Flags& flags) const {
    const graph::Graph& graph = inlined_.graph();
    passes::Options settings = changes::passes_for(flags);
    settings.release = &placement::Release::nearest(options_.release);
    settings.services =
        make_services(make_workload(*settings.release, timeline::find_gpu(options_.estimated_gpu),
                                    inputs::size_inputs(graph, options_.inputs)));
    settings.is_trial = true;
    settings.assumed = graph::usual_assumptions(graph);
    if (fuses(settings)) {
      settings.assumed.equal_to = inputs::sizes_implied_by_names(graph);
      settings.assumed.windows_fit = true;
    }
    return settings;
  }

  void estimate(const passes::Result& result, const Flags& flags) const {
    const TemporaryFolder folder;
    const graph::Model blank =
        graph::with_blank_weights(graph::export_model(inlined_, result.graph), folder.path());
    send_variant(socket_, flags, place_and_estimate(blank, options_));
  }

  graph::Model inlined_;
  const ProfileOptions& options_;
  int socket_;
};

// Quantization, float64 and weights among the inputs keep the other passes from their work.
std::vector<Flags> flags_to_try(const graph::Graph& graph) {
  Flags enabling;
  for (const passes::Pass* pass : passes::kAllPasses) {
    if (pass->opt_in.could_apply && pass->opt_in.could_apply(graph))
      enabling.emplace_back(pass->opt_in.flag);
  }
  std::vector<Flags> sets{{}, plus({}, passes::kFuseFlag.flag)};
  if (!enabling.empty())
    sets.insert(sets.end(), {enabling, plus(enabling, passes::kFuseFlag.flag)});
  return sets;
}

}  // namespace

changes::Costs place_and_estimate(const graph::Model& model, ProfileOptions options) {
  options.io = runtime::Io::Host;
  const auto session = engines::estimate_engine()->open(model, options, [](const std::string&) {});
  const engines::Observation seen = session->observe(options.inputs, engines::CheckOutputs::Never);
  return changes::estimate_costs(findings::Evidence(seen));
}

RewriteTrials::RewriteTrials(const graph::Model& model, const ProfileOptions& options) {
  if (model.graph().nodes().size() > kMostNodesToTry) return;
  engines::load_library(options);
  for (const Flags& flags : flags_to_try(model.graph())) {
    children_.push_back(std::make_unique<system::ChildProcess>([&](int socket) {
      runtime::continue_in_forked_child();
      Trial(model, options, socket).run(flags);
    }));
  }
}

std::vector<changes::Variant> RewriteTrials::collect() {
  constexpr double kMostSeconds = 120;
  const Deadline deadline = in_seconds(kMostSeconds);
  std::vector<changes::Variant> variants;
  for (const auto& child : children_) {
    while (const auto message = receive_message(child->socket(), deadline))
      variants.push_back(read_variant(*message));
  }
  children_.clear();
  return variants;
}

}  // namespace ortdiag::jobs
