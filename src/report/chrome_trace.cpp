// The Trace Event format, which Perfetto and chrome://tracing open.
#include <set>

#include "json_text.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/report/program_report.hpp"

namespace ortdiag::report {
namespace {

Json event(const char* phase, int64_t process, int64_t thread, const std::string& name) {
  return {{"ph", phase}, {"pid", process}, {"tid", thread}, {"name", name}};
}

Json label(const char* what, int64_t process, int64_t thread, const std::string& text) {
  Json metadata = event("M", process, thread, what);
  metadata["args"] = {{"name", text}};
  return metadata;
}

int64_t thread_of(Span::Track track) { return static_cast<int64_t>(track) + 1; }

// The run becomes a process of its own, and starts at `begin`.
void add_run_events(const Report& report, int64_t process, double begin, Json& events) {
  const bool on_host = ran_on_host(report);
  std::string engine = on_host ? source_in_words(report.timing.value()) : basis_in_words(report);
  if (report.timing && report.timing->untrusted_trace)
    engine = "the host's side only: the GPU's trace cannot be trusted";
  const auto add_label = [&](const char* what, Span::Track track, const std::string& text) {
    events.push_back(label(what, process, thread_of(track), text));
  };
  add_label("process_name", Span::Track::Host, report.model + ", " + engine);
  add_label("thread_name", Span::Track::Host, "host");
  add_label("thread_name", Span::Track::Gpu, on_host ? "CUDA nodes, run on the CPU" : "GPU");
  add_label("thread_name", Span::Track::Copies, "copies");

  // A flow's end binds to the span that encloses its time.
  const auto add_flow_end = [&](const char* phase, const Span& span, size_t id) {
    Json end = event(phase, process, thread_of(span.track), "launch");
    end.update({{"cat", "flow"}, {"id", id}, {"ts", begin + span.begin}, {"bp", "e"}});
    events.push_back(std::move(end));
  };
  for (const Span& span : report.spans) {
    Json slice = event("X", process, thread_of(span.track), span.name);
    slice.update({{"cat", span.category},
                  {"ts", begin + span.begin},
                  {"dur", span.end - span.begin},
                  {"args", {{"detail", span.detail}}}});
    events.push_back(std::move(slice));
    if (!span.cause) continue;
    const size_t flow = events.size();
    add_flow_end("s", report.spans[*span.cause], flow);
    add_flow_end("f", span, flow);
  }
}

std::string trace_text(Json events) {
  return json_text({{"displayTimeUnit", "ns"}, {"traceEvents", std::move(events)}}, -1);
}

}  // namespace

std::string to_chrome_trace(const Report& report) {
  if (report.spans.empty())
    throw InputError("this report holds no run to trace; `ortdiag profile` makes one");
  Json events = Json::array();
  add_run_events(report, 1, 0, events);
  return trace_text(std::move(events));
}

std::string to_chrome_trace(const ProgramReport& report) {
  Json events = Json::array();
  std::set<int64_t> processes;
  for (const ProgramCall& call : report.calls) {
    if (processes.insert(call.process).second)
      events.push_back(
          label("process_name", call.process, call.thread, report.program + ", measured"));
    Json slice = event("X", call.process, call.thread, call.session.value_or("a session"));
    slice.update({{"cat", call.kind}, {"ts", call.begin_us}, {"dur", call.duration_us}});
    events.push_back(std::move(slice));
  }
  int64_t unused_process = processes.empty() ? 1 : *processes.rbegin() + 1;
  for (const SessionSummary& session : report.sessions) {
    if (!session.report || !session.traced_run_begin_us) continue;
    add_run_events(report.models.at(*session.report), unused_process, *session.traced_run_begin_us,
                   events);
    ++unused_process;
  }
  return trace_text(std::move(events));
}

}  // namespace ortdiag::report
