#include "profiled_runs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "../ort_profile/profiled_model.hpp"
#include "ortdiag/system/library_folders.hpp"

namespace ortdiag::engines {
namespace {

constexpr int kMostProfiledRuns = 10;
constexpr double kProfiledShareOfBudget = 0.3;

// Saving fails for a graph of over 2 GB, and that must not keep it from being measured.
std::unique_ptr<RunnerProcess> start_and_save(SessionPlan& plan) {
  try {
    return plan.start();
  } catch (const InputError&) {
    plan.request.saved_model.clear();
    return plan.start();
  }
}

// The last node to have ended, in the profile that a dying runner leaves.
std::optional<std::string> last_finished_node(const std::filesystem::path& folder) {
  const std::vector<std::filesystem::path> files = system::paths_matching(folder, "*.json");
  if (files.empty()) return std::nullopt;
  try {
    const timeline::ProfileEvents events = timeline::read_events(files.front());
    return events.nodes.empty() ? "" : events.sites[events.nodes.back().site].name;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// Nodes run in the order of the saved graph.
std::string place_of_loss(const std::filesystem::path& folder, const graph::Graph& graph) {
  const std::optional<std::string> finished = last_finished_node(folder);
  if (!finished || graph.nodes().empty()) return "";
  graph::NodeId next = 0;
  if (!finished->empty()) {
    const auto node = std::ranges::find(graph.nodes(), *finished, &graph::Node::name);
    if (node == graph.nodes().end()) return fmt::format(" after node '{}'", *finished);
    next = graph.end_of(node - graph.nodes().begin());
  }
  if (next == graph.nodes().size()) return " after the last node";
  return fmt::format(" in or near node '{}' ({})", graph::user_name(graph.node(next).name),
                     graph.node(next).op.type);
}

Profile read_own_profile(const ProfiledRuns& runs) {
  try {
    return read_profile(runs.traced.profile, runs.saved ? nodes_in(runs.saved->graph()) : nullptr);
  } catch (const InputError&) {
    throw InputError(
        "ONNX Runtime's profile holds no whole run, as when one run calls over a million nodes or "
        "the temporary folder is full; use a smaller shape, or --engine builtin");
  }
}

}  // namespace

ProfiledRuns make_profiled_runs(SessionPlan plan, const Schedule& schedule,
                                const Progress& progress) {
  const TemporaryFolder folder;
  plan.request.profile_prefix = folder.path() / "profile";
  plan.request.saved_model = folder.path() / "optimized.onnx";
  // A CUDA graph's replay has no node events.
  plan.options = without_cuda_graph(plan.options);

  progress("opening a profiled session");
  const std::unique_ptr<RunnerProcess> process = start_and_save(plan);
  ProfiledRuns runs;
  if (!plan.request.saved_model.empty())
    runs.saved = graph::Model::load_optimized(plan.request.saved_model, plan.model);
  try {
    progress("first run");
    process->run(1);
    process->run(1);
    progress("tracing");
    runs.why_no_cupti = process->start_trace();
    process->run(1);
    process->run(std::min(schedule.runs, kMostProfiledRuns),
                 kProfiledShareOfBudget * schedule.budget_seconds);
    runs.traced = process->finish_trace();
  } catch (const RunnerLost& lost) {
    if (!runs.saved) throw;
    throw RunnerLost(lost.what() + place_of_loss(folder.path(), runs.saved->graph()), lost.remedy);
  }
  runs.profile = read_own_profile(runs);
  return runs;
}

}  // namespace ortdiag::engines
