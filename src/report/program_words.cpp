#include "program_words.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include "ortdiag/core/text.hpp"

namespace ortdiag::report {
namespace {

std::string short_provider_name(const std::string& provider) {
  return provider.substr(0, provider.find("ExecutionProvider"));
}

std::string provider_list(const std::vector<std::string>& providers) {
  std::vector<std::string> names;
  std::ranges::transform(providers, std::back_inserter(names), short_provider_name);
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

std::string label_of_part(const TimePart& part) {
  const int64_t count = part.count.value_or(0);
  if (part.kind == "session-creation") return "creating " + counted(count, "session");
  if (part.kind == "first-runs") return counted(count, "first run");
  if (part.kind == "failed-runs") return counted(count, "failed run");
  if (part.kind == "recorder") return "ortdiag's recorder";
  if (part.kind == "outside") return "outside ONNX Runtime";
  return fmt::format("{} of {}", counted(count, "steady run"),
                     part.session.value_or("other models"));
}

std::string detail_of_part(const TimePart& part, const ProgramReport& report) {
  if (part.kind == "outside") {
    return fmt::format("{} before, {} between calls", format_time(report.time.before_first_call_us),
                       format_time(report.time.between_calls_us));
  }
  const auto session =
      std::ranges::find(report.sessions, part.session.value_or(""), &SessionSummary::name);
  if (session == report.sessions.end() || session->providers.empty()) return "";
  return fmt::format("median {}, on {}", format_time(session->steady_runs.median_us.value_or(0)),
                     short_provider_name(session->providers.front()));
}

std::string settings_in_words(const SessionSummary::Options& options) {
  std::vector<std::string> settings;
  for (const auto& [key, value] : options) {
    if (!value.empty()) settings.push_back(fmt::format("{}={}", key, value));
  }
  return fmt::to_string(fmt::join(settings, " "));
}

std::string shapes_in_words(const RunsOfShape& runs) {
  if (!runs.inputs) return "other shapes";
  std::vector<std::string> inputs;
  for (const FedInput& input : *runs.inputs)
    inputs.push_back(
        fmt::format("{} {}", input.name, input.shape ? format_shape(*input.shape) : "(no tensor)"));
  return listed(inputs, 2);
}

}  // namespace

std::string program_heading(const ProgramReport& report) {
  std::string text = fmt::format("{} took {}", report.program, format_time(report.time.total_us));
  if (report.processes > 1)
    text += fmt::format(", with sessions in {} processes", report.processes);
  if (report.signal)
    return fmt::format("{}, and was ended by a signal ({}).", text, strsignal(*report.signal));
  if (report.exit_status.value_or(0) == 0) return text + ".";
  return fmt::format("{}, and ended with exit status {}.", text, report.exit_status.value_or(0));
}

Rows program_time_rows(const ProgramReport& report, size_t most_models) {
  std::vector<TimePart> parts;
  size_t models = 0;
  for (const TimePart& part : report.time.parts) {
    // The first model past the limit starts the shared row.
    const bool joins_row = part.session && models > most_models;
    if (part.session) ++models;
    if (!joins_row) {
      parts.push_back(part);
      continue;
    }
    TimePart& others = parts.back();
    others.session.reset();
    others.count = others.count.value_or(0) + part.count.value_or(0);
    others.time_us += part.time_us;
  }

  Rows rows{{"Where the time went, measured", "time", "share", ""}};
  for (const TimePart& part : parts) {
    rows.push_back({label_of_part(part), format_time(part.time_us),
                    format_share(part.time_us, report.time.total_us),
                    detail_of_part(part, report)});
  }
  return rows;
}

std::string program_changes_heading(const ProgramReport& report) {
  return report.changes.empty() ? "ortdiag found nothing to change." : "What to change, best first";
}

std::string program_change_in_words(const ProgramChange& change, const ProgramReport& report) {
  std::string text = change.title + ".";
  if (change.saving_us) {
    text = fmt::format("Saves {} ({}; {}): {}", format_time(*change.saving_us),
                       format_share(*change.saving_us, report.time.total_us),
                       change.basis.value_or(""), text);
  } else {
    text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
  }
  for (const std::string& condition : change.conditions) text += " " + condition;
  return text;
}

std::vector<std::string> session_facts(const SessionSummary& session) {
  std::vector<std::string> facts{
      fmt::format("Model: {}", session.model_path.value_or("given as bytes, or not known")),
      fmt::format("Providers of ONNX Runtime {}: asked for {}; got {}{}", session.onnxruntime,
                  session.providers_asked ? provider_list(*session.providers_asked) : "(not known)",
                  provider_list(session.providers), session.gpu ? " on " + *session.gpu : "")};
  for (const auto& [label, options] : {std::pair("CUDA options given", &session.cuda_options_asked),
                                       {"Session options", &session.session_options},
                                       {"Run options", &session.run_options},
                                       {"Environment", &session.environment}}) {
    if (!options->empty())
      facts.push_back(fmt::format("{}: {}", label, settings_in_words(*options)));
  }
  return facts;
}

Rows session_run_rows(const SessionSummary& session) {
  constexpr size_t kShown = 8;
  std::vector<RunsOfShape> runs = session.runs;
  const auto total_time = [](const RunsOfShape& each) {
    return each.first_runs.total_us + each.steady_runs.total_us;
  };
  std::ranges::stable_sort(runs, std::greater(), total_time);
  Rows rows{{"Inputs", "method", "runs", "median", "in all"}};
  for (const RunsOfShape& each : runs | std::views::take(kShown)) {
    const CallTimes& typical = each.steady_runs.count > 0 ? each.steady_runs : each.first_runs;
    rows.push_back({shapes_in_words(each), each.method.value_or(""),
                    std::to_string(each.first_runs.count + each.steady_runs.count),
                    format_time(typical.median_us.value_or(0)), format_time(total_time(each))});
  }
  if (runs.size() > kShown)
    rows.push_back({fmt::format("and {} more", runs.size() - kShown), "", "", "", ""});
  return rows;
}

findings::Finding as_finding(const SessionFinding& finding) {
  return {.code = finding.code,
          .severity = finding.severity,
          .message = finding.message,
          .remedy = finding.remedy};
}

}  // namespace ortdiag::report
