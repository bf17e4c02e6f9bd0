// Diagnoses or profiles the two sides of a comparison.
#include "interleave.hpp"
#include "open_sessions.hpp"
#include "ortdiag/inputs/input_sizes.hpp"
#include "ortdiag/jobs/compare.hpp"
#include "ortdiag/verify/compare_outputs.hpp"

namespace ortdiag::jobs {
namespace {

using inputs::has_open_dim;

template <class Map>
void rename_key(Map& settings, const std::string& from, const std::string& to) {
  auto entry = settings.extract(from);
  if (!entry) return;
  entry.key() = to;
  settings.insert(std::move(entry));
}

// So that a model can be compared with a copy whose batch is pinned, or whose inputs are renamed. A
// name that neither has stays, and is refused.
ProfileOptions adapted_to(const graph::Model& own, const graph::Model& other,
                          ProfileOptions options) {
  std::erase_if(options.inputs.dims, [&](const auto& setting) {
    return !has_open_dim(own.graph(), setting.first) && has_open_dim(other.graph(), setting.first);
  });
  const std::vector<std::string>& names = own.graph().inputs;
  const std::vector<std::string>& other_names = other.graph().inputs;
  for (size_t i = 0; names.size() == other_names.size() && i < names.size(); ++i) {
    if (std::ranges::count(names, other_names[i]) > 0) continue;
    rename_key(options.inputs.files, other_names[i], names[i]);
    rename_key(options.inputs.shapes, other_names[i], names[i]);
  }
  return options;
}

Progress of_side(const char* side, const Progress& progress) {
  return [side, &progress](const std::string& stage) { progress(side + stage); };
}

}  // namespace

ComparedReports diagnose_both(Pair<const graph::Model*> models, const Pair<ProfileOptions>& options,
                              const Progress& progress) {
  return {
      {diagnose(*models.a, adapted_to(*models.a, *models.b, options.a), of_side("A: ", progress)),
       diagnose(*models.b, adapted_to(*models.b, *models.a, options.b), of_side("B: ", progress))}};
}

ComparedReports profile_both(Pair<const graph::Model*> models, const Pair<ProfileOptions>& options,
                             const Progress& progress) {
  std::vector<SessionTarget> sides{
      {models.a, adapted_to(*models.a, *models.b, options.a), of_side("A: ", progress)},
      {models.b, adapted_to(*models.b, *models.a, options.b), of_side("B: ", progress)}};
  for (SessionTarget& side : sides) side.options.schedule.budget_seconds /= 2;
  const Opened opened = open_sessions(sides);
  const Sessions& sessions = opened.sessions;
  ComparedReports result{{report_on(*sessions[0], *models.a, sides[0].options),
                          report_on(*sessions[1], *models.b, sides[1].options)}};
  for (report::Report* report : {&result.reports.a, &result.reports.b})
    std::ranges::copy(opened.notes, std::back_inserter(report->notes));

  progress("running A and B in turn");
  const auto latencies = interleave({sessions[0].get(), sessions[1].get()}, options.a.schedule);
  for (size_t i = 0; i < latencies[0].size(); ++i)
    result.interleaved.push_back({latencies[0][i], latencies[1][i]});
  return result;
}

void compare_outputs(ComparedReports& compared, Pair<const graph::Model*> models,
                     const ProfileOptions& options, verify::Tolerance tolerance) {
  const Pair<inputs::InputRequest> requests{adapted_to(*models.a, *models.b, options).inputs,
                                            adapted_to(*models.b, *models.a, options).inputs};
  compared.outputs = verify::compare_outputs(models, requests, tolerance, compared.notes);
}

}  // namespace ortdiag::jobs
