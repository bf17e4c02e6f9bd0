#include "ortdiag/runtime/cpu_session.hpp"

#include <fmt/format.h>

#include <array>

#include "crash_notice.hpp"
#include "executing_provider.hpp"
#include "loop_guard.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/timeline/profile_events.hpp"

namespace ortdiag::runtime {

struct CpuSession::Parts {
  std::optional<TemporaryFolder> profile_folder;
  Ort::Session session{nullptr};
};

CpuSession::CpuSession(const graph::Model& model, placement::Level level, Recording recording)
    : model_(model), parts_(std::make_unique<Parts>()) {
  using Activity = CrashNotice::Activity;
  const CrashNotice notice(level == placement::Level::None ? Activity::Loading
                                                           : Activity::Optimizing);
  Ort::SessionOptions options =
      session_options(to_ort_level(static_cast<int>(level)), model.folder());
  // The search for buffers to reuse is quadratic, and this mode has none. On one device it still
  // runs in order.
  constexpr size_t kMostNodesToPlan = 3000;
  if (model.graph().nodes().size() > kMostNodesToPlan) options.SetExecutionMode(ORT_PARALLEL);

  std::string bytes;
  if (recording == Recording::Off) {
    bytes = model.serialize();
  } else {
    const auto by_id = [](graph::NodeId id) { return fmt::format("{}{}", kNodeNamePrefix, id); };
    bytes = model.serialize({by_id});
    options.EnableProfiling((parts_->profile_folder.emplace().path() / "profile").c_str());
  }
  try {
    parts_->session = Ort::Session(environment(), bytes.data(), bytes.size(), options);
  } catch (const Ort::Exception& refusal) {
    throw LoadError(graph::user_name(plain_message(refusal.what())));
  }
}

CpuSession::~CpuSession() = default;

std::vector<Tensor> CpuSession::run(std::span<const Feed> feeds) {
  const CrashNotice notice(CrashNotice::Activity::Running);
  Ort::RunOptions options;
  const LoopGuard guard(model_.graph(), feeds, options);
  try {
    const OrtFeeds inputs(feeds);
    const std::vector<const char*> outputs = c_strings(model_.graph().outputs);
    return to_tensors(parts_->session.Run(options, inputs.names.data(), inputs.values.data(),
                                          inputs.values.size(), outputs.data(), outputs.size()));
  } catch (const Ort::Exception& error) {
    guard.explain_failure();
    throw_run_error(plain_message(error.what()));
  }
}

std::set<graph::NodeId> CpuSession::nodes_that_ran() {
  const Ort::AllocatedStringPtr file =
      parts_->session.EndProfilingAllocated(Ort::AllocatorWithDefaultOptions());
  std::set<graph::NodeId> ids;
  for (const timeline::NodeSite& site : timeline::read_events(file.get()).sites) {
    if (const std::optional<graph::NodeId> id = node_id(site.name)) ids.insert(*id);
  }
  return ids;
}

std::optional<std::vector<Tensor>> reference_outputs(const graph::Model& model,
                                                     std::span<const Feed> feeds) {
  try {
    return CpuSession(model, placement::Level::Basic).run(feeds);
  } catch (const LoadError&) {
    return std::nullopt;
  }
}

}  // namespace ortdiag::runtime
