// `tune`'s search, on an engine whose times, outputs and crashes are scripted.
#include "ortdiag/jobs/search.hpp"

#include <random>

#include "ortdiag/core/error.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {
namespace {

using changes::Change;
using Outcome = report::Attempt::Outcome;

// What one provider option does. The unchanged model takes 1000 us and gives 1.
struct Effect {
  double saves = 0;
  double output = 1;
  int crashes_at_run = -1;
  bool is_refused = false;
};

struct Script {
  std::map<std::string, Effect> effects;
  double noise = 10;
  double drift = 0;  // What every run adds to all later ones, in any session.
  double output_drift = 0;
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
  double runs = 0;
};

class ScriptedSession : public engines::Session {
 public:
  ScriptedSession(Script& script, const Change& change) : script_(script) {
    for (const auto& [key, value] : change.provider_options) {
      const Effect& effect = script.effects.at(key);
      if (effect.is_refused) throw InputError("no such option");
      total_ = {total_.saves + effect.saves, total_.output * effect.output,
                std::max(total_.crashes_at_run, effect.crashes_at_run)};
    }
  }

  engines::Observation observe(const inputs::InputRequest& /*request*/,
                               engines::CheckOutputs /*check*/) override {
    return {};
  }

  std::optional<double> run() override {
    if (total_.crashes_at_run >= 0 && runs_++ >= total_.crashes_at_run)
      throw EnvironmentError("it crashed");
    const double noise = script_.noise * (static_cast<double>(script_.random() % 2001) / 1000 - 1);
    return 1000 - total_.saves + noise + script_.drift * ++script_.runs;
  }

  std::optional<std::vector<Tensor>> outputs() override {
    Tensor output = Tensor::zeros(DType::Float, Shape{1});
    set_element(output.view(), 0, total_.output + script_.output_drift * script_.runs);
    return std::vector{output};
  }

 private:
  Script& script_;
  Effect total_;
  int runs_ = 0;
};

// The options are tried in alphabetical order.
jobs::SearchResult search(Script script, engines::Schedule schedule = {},
                          verify::Tolerance tolerance = {}) {
  const graph::Model model = model_of("g (float[1] x) => (y) { y = Neg(x) }");
  std::vector<Change> steps;
  for (const auto& [key, effect] : script.effects)
    steps.push_back({.provider_options = {{key, "1"}}});
  const auto open = [&](const Change& change) {
    return std::make_unique<ScriptedSession>(script, change);
  };
  return jobs::find_fastest(
      {model.graph(), steps, open, schedule, tolerance, [](const std::string&) {}});
}

std::vector<Outcome> outcomes(const jobs::SearchResult& result) {
  std::vector<Outcome> all;
  for (const report::Attempt& attempt : result.attempts) all.push_back(attempt.outcome);
  return all;
}

TEST_CASE("the search keeps each step that gains, on top of those before it") {
  const auto result = search({{{"a", {200}}, {"b", {-100}}, {"c", {20}}, {"d", {300}}}});
  CHECK(outcomes(result) ==
        std::vector{Outcome::Kept, Outcome::NoGain, Outcome::NoGain, Outcome::Kept});
  CHECK(result.attempts[2].detail == "under 5%");
  CHECK(result.best.parts() == std::set<std::string>{"a=1", "d=1"});
  CHECK(result.before == doctest::Approx(1000).epsilon(0.01));
  CHECK(result.after == doctest::Approx(500).epsilon(0.02));
}

TEST_CASE("the search seldom takes noise for a gain") {
  int kept = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    const auto result =
        search({.effects = {{"a", {}}}, .noise = 600, .random = std::mt19937(seed)});
    kept += result.best == Change() ? 0 : 1;
  }
  CHECK(kept <= 2);
}

TEST_CASE("the search does not take a machine that warms up for a gain") {
  CHECK(outcomes(search({.effects = {{"a", {}}}, .noise = 1, .drift = -3})) ==
        std::vector{Outcome::NoGain});
}

TEST_CASE("the search keeps nothing on too few runs") {
  const auto result = search({{{"a", {500}}}}, {.runs = 3});
  CHECK(contains(result.attempts.at(0).detail, "too few runs"));
  CHECK(result.best == Change());
}

TEST_CASE("a step that crashes or is refused is listed, and the search goes on") {
  const auto result = search({{{"a", {.saves = 500, .crashes_at_run = 0}},
                               {"b", {.saves = 500, .crashes_at_run = 30}},
                               {"c", {.is_refused = true}},
                               {"d", {200}}}});
  CHECK(outcomes(result) ==
        std::vector{Outcome::Failed, Outcome::Failed, Outcome::Failed, Outcome::Kept});
  CHECK(result.attempts[1].detail == "it crashed");
}

TEST_CASE("a step with wrong outputs is rejected, however fast") {
  const Script script{{{"a", {900, 1.1}}, {"b", {900, NAN}}, {"c", {100, 1.001}}}};
  const auto result = search(script);
  CHECK(outcomes(result) ==
        std::vector{Outcome::WrongOutputs, Outcome::WrongOutputs, Outcome::Kept});
  CHECK(contains(result.attempts[0].detail, "'y' differs by 0.1"));
  CHECK(search(script, {}, {.share = 0.2}).attempts[0].outcome == Outcome::Kept);
  CHECK(search(script, {}, {.share = 1e-4}).attempts[2].outcome == Outcome::WrongOutputs);
}

TEST_CASE("the search says so if the original's outputs change from run to run") {
  const auto result = search({.effects = {{"a", {200}}}, .output_drift = 1});
  CHECK(contains(result.notes.at(0).text, "change from run to run"));
  CHECK(outcomes(result) == std::vector{Outcome::Kept});
}

TEST_CASE("no step starts once the budget is spent") {
  CHECK(outcomes(search({{{"a", {500}}}}, {.budget_seconds = 0})) ==
        std::vector{Outcome::NotTried});
}

}  // namespace
}  // namespace ortdiag::testing
