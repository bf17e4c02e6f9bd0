#include "ortdiag/jobs/tune.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "advise.hpp"
#include "open_sessions.hpp"
#include "ortdiag/core/channel.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/export.hpp"
#include "ortdiag/inputs/decoder.hpp"
#include "ortdiag/jobs/rewrite.hpp"
#include "ortdiag/jobs/search.hpp"
#include "tune_steps.hpp"

namespace ortdiag::jobs {
namespace {

namespace fs = std::filesystem;

std::string with_heading(std::string_view body) {
  uint64_t checksum = 0;
  for (const unsigned char byte : body) checksum = graph::mix_hash(checksum, byte);
  return fmt::format("# Written by ortdiag tune ({:08x}).\n{}", static_cast<uint32_t>(checksum),
                     body);
}

class Tuner {
 public:
  Tuner(const graph::Model& model, const TuneOptions& options, const Progress& progress)
      : model_(model),
        options_(options),
        progress_(progress),
        deadline_(in_seconds(options.session.schedule.budget_seconds)) {}

  Tuned run() && {
    ProfileOptions asked = options_.session;
    asked.inputs = inputs::at_usual_step(model_.graph(), asked.inputs);
    const GpuEngine gpu = open_gpu_engine({&model_, asked, progress_});
    const engines::Observation seen =
        observe_briefly(gpu.engine ? *gpu.engine : *engines::estimate_engine(), asked);
    observed_ = as_observed(asked, seen);
    Adviser adviser(model_, observed_, progress_);
    const Adviser::Estimates estimates = adviser.estimate(seen);
    variants_ = estimates.variants;
    std::erase_if(variants_,
                  [](const changes::Variant& variant) { return !variant.change.release.empty(); });

    report_ = {.tool_version = version(),
               .ort_release = seen.model->ort_release,
               .notes = seen.model->notes};
    if (!seen.defaulted_dims.empty())
      report_.notes.emplace_back(
          fmt::format("Dynamic axes took defaults: {}. Set yours with --dim or --shape.",
                      inputs::format_dims(seen.defaulted_dims)));
    report_.is_measured = seen.timing.has_value();
    const changes::Ranked best =
        seen.timing ? measure(gpu, *seen.timing, estimates.unchanged) : rank_by_estimate(gpu, seen);
    if (best.change != changes::Change()) {
      report_.best = adviser.to_advice(best, seen);
      report_.best->before = report_.before;
    }
    Tuned tuned{.script = write_script(best, adviser.setting(seen)), .report = std::move(report_)};
    if (best.change.rewrites) tuned.model = saved(best.change);
    return tuned;
  }

 private:
  // For the release, the card, and sizes that the model takes.
  engines::Observation observe_briefly(engines::Engine& engine, ProfileOptions options) const {
    options.schedule = {.warmup = 0, .runs = 1};
    return engine.open(model_, options, progress_)
        ->observe(options.inputs, engines::CheckOutputs::Never);
  }

  // As `ortdiag rewrite` makes it.
  graph::Model rewritten(const changes::Change& change) const {
    const passes::Options settings = changes::passes_for(change.rewrite_flags);
    RewriteOptions options{.session = observed_,
                           .passes = settings.passes,
                           .group_norm = settings.group_norm,
                           .for_cuda_graph = settings.for_cuda_graph,
                           .tolerance = options_.tolerance};
    options.session.inputs = options_.session.inputs;
    const std::string title = changes::title_of({true, change.rewrite_flags}, model_.graph());
    Rewritten result = rewrite(model_, options,
                               [&](const std::string& stage) { progress_(title + ": " + stage); });
    const report::Verification& verification = result.report.verification;
    if (verification.status == report::Verification::Status::Mismatch)
      throw WrongOutputs(verification.problem);
    if (result.report.has_failed()) throw InputError(verification.problem);
    return std::move(result.model);
  }

  // A rewritten model holds its new weights in memory, and an engine wants them in a file.
  graph::Model saved(const changes::Change& change) const {
    if (!change.rewrites) return model_;
    const fs::path file =
        options_.scratch / fmt::format("model{}.onnx", fmt::join(change.rewrite_flags, ""));
    if (!fs::exists(file)) {
      const graph::Model model = rewritten(change);
      graph::save_model(model, file, graph::needs_data_file(model));
    }
    return graph::Model::load(file);
  }

  const changes::Costs& costs_of(const changes::Change& change) const {
    const changes::Change rewrite{change.rewrites, change.rewrite_flags};
    return std::ranges::find(variants_, rewrite, &changes::Variant::change)->costs;
  }

  changes::Ranked measure(const GpuEngine& gpu, const observation::Timing& timing,
                          const engines::Observation& estimated) {
    report_.basis = report::source_in_words(timing);
    const std::vector<inputs::Feed> feeds =
        inputs::make_inputs(model_.graph(), observed_.inputs).feeds;
    const auto open = [&](const changes::Change& change) {
      if (change.replays() && !costs_of(change).replayed)
        throw InputError("the best model cannot be captured");
      engines::SessionConfig config = observed_;
      if (change.binds) config.io = runtime::Io::Device;
      for (const auto& [key, value] : change.provider_options)
        config.runtime.provider_options[key] = value;
      std::unique_ptr<engines::Session> session =
          gpu.engine->open(saved(change), config, [](const std::string&) {});
      session->start(feeds);
      return session;
    };
    engines::Schedule schedule = observed_.schedule;
    schedule.budget_seconds =
        std::max(std::chrono::duration<double>(deadline_ - Deadline::clock::now()).count(), 0.0);
    const std::vector<changes::Change> steps =
        steps_to_measure(variants_, findings::Evidence(estimated), gpu.takes_provider_options);
    SearchResult found =
        find_fastest({model_.graph(), steps, open, schedule, options_.tolerance, progress_});
    report_.before = found.before;
    report_.attempts = std::move(found.attempts);
    std::ranges::move(found.notes, std::back_inserter(report_.notes));
    if (!gpu.takes_provider_options)
      report_.notes.emplace_back(
          "Provider options and a CUDA graph need your own onnxruntime-gpu; name it with "
          "--python.");
    return {found.best, found.after, costs_of(found.best).binding_code};
  }

  // Every combination is a candidate here, so that a rewrite that fails leaves the next best.
  changes::Ranked rank_by_estimate(const GpuEngine& gpu, const engines::Observation& seen) {
    report_.basis = "estimated for " + seen.card.value().name;
    report_.before = variants_[0].costs.plain;
    report_.notes.push_back(Note::warning(
        fmt::format("nothing was measured{}. The changes are ranked by the estimate, which cannot "
                    "judge provider options.",
                    gpu.engine ? "" : fmt::format(", for want of a GPU ({})", gpu.why_none))));
    while (true) {
      const std::vector<changes::Ranked> ranked = changes::rank(variants_);
      if (ranked.empty()) return {};
      const changes::Ranked& best = ranked.front();
      report::Attempt& attempt =
          report_.attempts.emplace_back(attempt_at(best.change, model_.graph()));
      attempt.time = best.microseconds;
      make(best.change, attempt);
      if (attempt.outcome == report::Attempt::Outcome::Kept) return best;
      const changes::Change failed{true, best.change.rewrite_flags};
      std::erase_if(variants_,
                    [&](const changes::Variant& variant) { return variant.change == failed; });
    }
  }

  void make(const changes::Change& change, report::Attempt& attempt) const try {
    if (change.rewrites && Deadline::clock::now() >= deadline_) {
      attempt.detail = "--budget was spent";
      return;
    }
    saved(change);
    attempt.outcome = report::Attempt::Outcome::Kept;
  } catch (const WrongOutputs& difference) {
    attempt.outcome = report::Attempt::Outcome::WrongOutputs;
    attempt.detail = difference.what();
  } catch (const InputError& failure) {
    attempt.outcome = report::Attempt::Outcome::Failed;
    attempt.detail = failure.what();
  }

  // It finds the model from its own place, so that the two can be moved together.
  std::string write_script(changes::Ranked best, const changes::Setting& setting) const {
    best.change.provider_options.insert(observed_.runtime.provider_options.begin(),
                                        observed_.runtime.provider_options.end());
    const fs::path model = best.change.rewrites ? options_.output : fs::path(observed_.model_path);
    const fs::path folder = fs::absolute(options_.output).lexically_normal().parent_path();
    const fs::path relative = fs::absolute(model).lexically_normal().lexically_proximate(folder);
    const std::string path =
        fmt::format("str(Path(__file__).parent / {})", python_literal(relative.string()));
    return with_heading("from pathlib import Path\n\n" + changes::code_for(best, setting, path));
  }

  const graph::Model& model_;
  const TuneOptions& options_;
  const Progress& progress_;
  Deadline deadline_;
  ProfileOptions observed_;
  std::vector<changes::Variant> variants_;
  report::TuneReport report_;
};

}  // namespace

bool is_unedited_script(std::string_view script) {
  return script == with_heading(script.substr(script.find('\n') + 1));
}

Tuned tune(const graph::Model& model, const TuneOptions& options, const Progress& progress) {
  return Tuner(model, options, progress).run();
}

}  // namespace ortdiag::jobs
