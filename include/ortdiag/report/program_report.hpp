// The report on a recorded program. Its members are named as in reports/recording.schema.json.
#pragma once
#include "ortdiag/report/report.hpp"

namespace ortdiag::report {

struct TimePart {
  std::string kind;  // "session-creation", "first-runs", "steady-runs", "failed-runs", "recorder"
                     // or "outside".
  std::optional<std::string> session;
  std::optional<int64_t> count;
  double time_us = 0;  // Where calls overlap, it is scaled so that the parts add up to the whole.
};

struct ProgramTime {
  double total_us = 0;
  std::vector<TimePart> parts;
  double before_first_call_us = 0;
  double between_calls_us = 0;
  double after_last_call_us = 0;
};

struct CallTimes {
  int64_t count = 0;
  double total_us = 0;
  std::optional<double> median_us;
  std::optional<double> p10_us;
  std::optional<double> p90_us;
};

struct FedInput {
  std::string name;
  std::optional<Shape> shape;
  std::string device;
};

struct RunsOfShape {
  std::optional<std::vector<FedInput>> inputs;  // Empty for the shapes that were too many to note.
  std::optional<std::string> method;
  bool outputs_on_gpu = false;
  std::optional<std::string> values;  // The name of a .npz file in the folder.
  CallTimes first_runs;
  CallTimes steady_runs;
  int64_t changes_of_shape = 0;
  int64_t failed_runs = 0;
};

// The sessions that had the same model, providers and options.
struct SessionSummary {
  using Options = std::map<std::string, std::string>;
  std::string name;
  std::optional<std::string> model_path;
  std::optional<std::string> report;       // The name of the model's report in the folder.
  std::optional<std::string> saved_model;  // The same for a model that was given as bytes.
  std::string onnxruntime;
  std::string python;
  std::optional<std::vector<std::string>> providers_asked;
  std::vector<std::string> providers;
  std::optional<std::string> gpu;
  Options cuda_options_asked;
  std::map<std::string, Options> provider_options;
  Options session_options;
  Options run_options;
  Options environment;
  CallTimes creation;
  CallTimes first_runs;
  CallTimes steady_runs;
  std::vector<RunsOfShape> runs;
  std::optional<double> traced_run_begin_us;  // Of the run whose spans the model's report has.
};

struct ProgramChange {
  std::string title;
  std::optional<std::string> session;
  std::optional<std::string> finding;  // Its code. Empty for a change of the model's own report.
  std::optional<std::string> command;
  std::optional<std::string> code;
  std::optional<double> saving_us;  // Of the whole program's time.
  std::optional<std::string> basis;
  bool changes_results = false;
  std::vector<std::string> conditions;
};

struct SessionFinding {
  std::string code;
  Severity severity = Severity::Info;
  std::optional<std::string> session;
  std::string message;
  std::string remedy;
  std::optional<double> cost_us;
  std::optional<std::string> cost_basis;
};

struct ProgramCall {
  int64_t process = 0;
  int64_t thread = 0;
  std::string kind;
  std::optional<std::string> session;
  double begin_us = 0;
  double duration_us = 0;
};

struct ProgramReport {
  std::string ortdiag_version;
  std::string program;
  std::optional<int> exit_status;
  std::optional<int> signal;
  int64_t processes = 0;
  Notes notes;
  ProgramTime time;
  std::vector<ProgramChange> changes;  // Best first.
  std::vector<SessionFinding> findings;
  std::vector<SessionSummary> sessions;
  std::vector<ProgramCall> calls;

  std::map<std::string, Report> models;  // By SessionSummary::report. Each is a file of its own.
};

std::string to_json(const ProgramReport& report);
// Without the models' reports. Throws InputError, which calls the text by `file_name`.
ProgramReport program_from_json(std::string_view text, const std::string& file_name);

std::string to_first_screen(const ProgramReport& report, bool colour);
std::string to_terminal(const ProgramReport& report, bool colour);
std::string to_markdown(const ProgramReport& report);
std::string to_html(const ProgramReport& report);
std::string to_chrome_trace(const ProgramReport& report);

}  // namespace ortdiag::report
