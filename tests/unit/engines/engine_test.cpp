// A new engine is one file. No finding and no writer needs to know of it.
#include "ortdiag/runtime/place.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

// Says that each node keeps the GPU busy for a millisecond.
class StopwatchSession : public engines::Session {
 public:
  explicit StopwatchSession(const graph::Model& model)
      : model_(std::make_shared<observation::PlacedModel>(
            model, runtime::place(model, placement::Level::All))) {}

  engines::Observation observe(const inputs::InputRequest& /*request*/,
                               engines::CheckOutputs /*check*/) override {
    constexpr timeline::Nanoseconds kMillisecond = 1'000'000;
    constexpr auto kBasis = timeline::TimeBasis::Gpu;
    const size_t nodes = model_->placement.nodes.size();
    timeline::Run run;
    for (graph::NodeId id = 0; id < nodes; ++id) {
      run.steps.push_back({.node = id, .begin = run.end, .end = run.end});
      run.activities.push_back(
          {.name = "tick", .begin = run.end, .end = run.end + kMillisecond, .region = id});
      run.end += kMillisecond;
    }
    const timeline::Breakdown time = timeline::break_down({&run, 1}, nodes, 0, kBasis);
    return {.model = model_,
            .sized_run = {run, std::vector<timeline::StepSize>(nodes)},
            .typical_run = run,
            .measured = time,
            .timing = {{.source = {"stopwatch", kBasis, "with a stopwatch"},
                        .gpu = "a card",
                        .latency = observation::summarize_latency({time.total}, time.total),
                        .split = time}},
            .notes = {Note::warning("the stopwatch is slow.")}};
  }

 private:
  std::shared_ptr<const observation::PlacedModel> model_;
};

TEST_CASE("an engine that no writer knows gets a verdict, every format, and a report that opens") {
  const graph::Model model = model_of("g (float[8, 8] x) => (y) { a = Neg(x) y = Tanh(a) }");
  StopwatchSession session(model);
  const report::Report report = jobs::report_on(session, model, {});
  CHECK(contains(report.verdict, "The measured time goes to Tanh (50%) and Neg (50%)."));
  for (const std::string& text :
       {report::to_markdown(report), report::to_html(report), report::to_chrome_trace(report)})
    CHECK(contains(text, "measured with a stopwatch on a card"));
  CHECK(contains(report::to_terminal(report, false), "Warning: the stopwatch is slow."));

  const std::string saved = report::to_json(report);
  CHECK(contains(saved, R"("engine": "stopwatch")"));
  const report::Report opened = report::from_json(saved, "saved.json");
  CHECK(opened.notes == report.notes);
  CHECK(report::to_json(opened) == saved);
}

}  // namespace
}  // namespace ortdiag::testing
