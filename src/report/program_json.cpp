#include <fmt/format.h>

#include "json_text.hpp"
#include "ortdiag/core/encoding.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/report/program_report.hpp"

namespace ortdiag {
NLOHMANN_JSON_SERIALIZE_ENUM(Severity, {{Severity::Info, "info"},
                                        {Severity::Warning, "warning"},
                                        {Severity::Error, "error"}})
}

template <>
struct nlohmann::adl_serializer<ortdiag::Note> {
  static void to_json(ordered_json& json, const ortdiag::Note& note) { json = note.to_text(); }
  static ortdiag::Note from_json(const ordered_json& json) {
    return ortdiag::Note::from_text(json);
  }
};

namespace ortdiag::report {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimePart, kind, session, count, time_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramTime, total_us, parts, before_first_call_us,
                                   between_calls_us, after_last_call_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallTimes, count, total_us, median_us, p10_us, p90_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FedInput, name, shape, device)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunsOfShape, inputs, method, outputs_on_gpu, values, first_runs,
                                   steady_runs, changes_of_shape, failed_runs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SessionSummary, name, model_path, report, saved_model,
                                   onnxruntime, python, providers_asked, providers, gpu,
                                   cuda_options_asked, provider_options, session_options,
                                   run_options, environment, creation, first_runs, steady_runs,
                                   runs, traced_run_begin_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramChange, title, session, finding, command, code, saving_us,
                                   basis, changes_results, conditions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SessionFinding, code, severity, session, message, remedy,
                                   cost_us, cost_basis)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramCall, process, thread, kind, session, begin_us,
                                   duration_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProgramReport, ortdiag_version, program, exit_status, signal,
                                   processes, notes, time, changes, findings, sessions, calls)

std::string to_json(const ProgramReport& report) {
  Json document{{"schema_version", kSchemaVersion}, {"kind", "recording"}};
  document.update(Json(report));
  return json_text(document, 1);
}

ProgramReport program_from_json(std::string_view text, const std::string& file_name) try {
  const Json document = Json::parse(utf8_text(text, file_name));
  if (document.at("schema_version") > kSchemaVersion)
    throw InputError(file_name + " was written by a later ortdiag; use a newer one");
  return document.get<ProgramReport>();
} catch (const Json::exception& error) {
  throw InputError(fmt::format(
      "{} is not a whole recording ({:.160}); give a folder that `ortdiag record` wrote", file_name,
      error.what()));
}

}  // namespace ortdiag::report
