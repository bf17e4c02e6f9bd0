#include "ortdiag/jobs/rewrite.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "assumptions.hpp"
#include "leftovers.hpp"
#include "ortdiag/graph/export.hpp"
#include "ortdiag/inputs/decoder.hpp"
#include "ortdiag/verify/verifier.hpp"
#include "release_check.hpp"

namespace ortdiag::jobs {
namespace {

using Status = report::Verification::Status;

constexpr const char* kAssumptionsKey = "ortdiag.assumes";
// A pass with more faults than this is left out whole, since each search takes many runs.
constexpr int kMostFaultsOfAPass = 4;

// The axes that a name stands for are those that follow it when it changes.
std::optional<graph::Graph> with_pinned_inputs(const graph::Graph& open,
                                               const std::map<std::string, int64_t>& dims) {
  if (dims.empty()) return std::nullopt;
  graph::Graph graph = open;
  for (const auto& [name, length] : dims) {
    const inputs::InputSizes one = inputs::size_inputs(open, {.dims = {{name, length}}});
    const inputs::InputSizes other = inputs::size_inputs(open, {.dims = {{name, length + 1}}});
    for (const auto& [input, shape] : one.shapes) {
      std::optional<std::vector<graph::Dim>>& declared = graph.values.at(input).shape;
      for (size_t axis = 0; declared && axis < shape.size(); ++axis) {
        const bool is_derived = one.defaulted_dims.contains((*declared)[axis].symbol);
        if (shape[axis] != other.shapes.at(input)[axis] && !is_derived)
          (*declared)[axis].length = length;
      }
    }
  }
  return graph;
}

class Rewriter {
 public:
  Rewriter(const graph::Model& model, const RewriteOptions& options, const Progress& progress)
      : model_(model),
        options_(options),
        progress_(progress),
        inlined_(model.with_functions_inlined()),
        pinned_(with_pinned_inputs(inlined_.graph(), options.pinned_dims)),
        start_(pinned_ ? *pinned_ : inlined_.graph()),
        workload_(make_workload(
            placement::Release::nearest(options.session.release),
            timeline::find_gpu(options.session.estimated_gpu),
            inputs::size_inputs(start_, inputs::at_usual_step(start_, options.session.inputs)))),
        proven_(proven_sizes(start_)),
        settings_{.release = workload_.release,
                  .passes = options.passes,
                  .group_norm = options.group_norm,
                  .services = make_services(workload_),
                  .assumed = proven_,
                  .may_assume = options.may_assume,
                  .for_cuda_graph = options.for_cuda_graph} {}

  Rewritten run() {
    // Otherwise the usual library is loaded only if a constant needs computing.
    if (options_.verify || !options_.session.ort_library.empty())
      engines::load_library(options_.session);
    if (options_.verify) {
      rewrite_and_verify();
    } else if (fuses(settings_)) {
      rewrite_assuming({});
    } else {
      rewrite_once();
    }
    if (!after_) {
      report_.before =
          count_predicted(start_, result_.placed_before, workload_.input_shapes).counts;
      after_ = count_predicted(result_.graph, result_.placed, workload_.input_shapes);
    }
    fill_in_report();
    graph::Model written = exported(result_);
    if (!report_.has_failed()) require_release_to_load(written, *settings_.release, result_);
    return {std::move(written), std::move(report_)};
  }

 private:
  void rewrite_once() {
    progress_("rewriting");
    result_ = passes::rewrite(start_, settings_);
    add_assumptions_on_values();
  }

  void add_assumptions_on_values() {
    for (const passes::Applied& applied : result_.applied) {
      const bool is_new = std::ranges::count(report_.assumptions, applied.assumption) == 0;
      if (is_new && !applied.assumption.empty())
        report_.assumptions.emplace_back(applied.assumption);
    }
  }

  static bool is_narrowed(const passes::Result& result) {
    return std::ranges::any_of(result.applied, [](const passes::Applied& applied) {
      return applied.change.pass->goal == passes::Goal::Narrow;
    });
  }

  // A search for a change at fault asks about the same graph again and again.
  std::vector<double> run_for_maxima(const verify::Verifier& verifier, const graph::Graph& graph) {
    if (graph.outputs == measured_outputs_) return maxima_;
    progress_("measuring the tensors' ranges");
    const graph::Model model =
        graph::with_outputs(graph::export_model(inlined_, graph), graph.outputs);
    measured_outputs_ = graph.outputs;
    try {
      maxima_ = verifier.largest_outputs(
          {.model = model, .assumed = stated_, .assumes_usual_values = true});
    } catch (const InputError&) {
      maxima_.clear();  // Verification will say why this graph does not run.
    }
    return maxima_;
  }

  bool has_readable_opset(const graph::Graph& graph) const {
    const auto standard = graph.opsets.find("");
    return standard == graph.opsets.end() || standard->second <= settings_.release->newest_opset();
  }

  graph::Model exported(const passes::Result& result) const {
    graph::ExportOptions options{.has_pinned_inputs = !options_.pinned_dims.empty()};
    if (has_readable_opset(result.graph))
      options.newest_ir_version = settings_.release->newest_ir_version();
    if (!report_.assumptions.empty())
      options.added_metadata[kAssumptionsKey] = fmt::to_string(fmt::join(report_.assumptions, " "));
    return graph::export_model(inlined_, result.graph, options);
  }

  verify::Candidate candidate(const passes::Result& result) const {
    double tolerance = 0;
    bool assumes_values = false;
    for (const passes::Applied& applied : result.applied) {
      tolerance = std::max(tolerance, applied.change.pass->opt_in.tolerance);
      assumes_values = assumes_values || !applied.assumption.empty();
    }
    return {exported(result),    stated_,       result.cuda_only_changes() > 0, tolerance,
            is_narrowed(result), assumes_values};
  }

  void rewrite_and_verify() {
    progress_("running the original model (--no-verify skips this)");
    verify::Verifier verifier(model_, start_,
                              {options_.session.inputs, options_.tolerance, options_.own_runtime});
    if (verifier.trials().runs.empty()) {
      report_.verification = cannot_run(verifier.trials().first_failure);
      return rewrite_once();
    }
    settings_.services.run_for_maxima = [&](const graph::Graph& graph) {
      return run_for_maxima(verifier, graph);
    };
    rewrite_assuming(verifier.trials());
    require_release_to_load(exported(result_), *settings_.release, result_);
    progress_("placing both models");
    const bool is_placed = place_original();
    while ((is_placed && leave_out_harmful_change()) || leave_out_wrong_change(verifier))
      rewrite_assuming(verifier.trials());
    settings_.services.run_for_maxima = nullptr;
    report_.is_placed_by_onnxruntime = after_.has_value();
    if (!after_ && !report_.has_failed()) warn_if_refused();
    if (!report_.has_failed())
      verifier.note_gaps(candidate(result_), report_.verification, report_.notes);
  }

  // The rewrite may be what mends a model that the release refuses, or that its optimizers break.
  bool place_original() try {
    if (!has_readable_opset(start_)) return false;
    report_.before = place_and_count(model_, workload_).counts;
    return true;
  } catch (const InputError&) {
    return false;
  }

  void warn_if_refused() try {
    place_and_count(exported(result_), workload_);
  } catch (const InputError& refusal) {
    report_.notes.push_back(
        Note::warning(fmt::format("with its optimizers on, release {} may not load the result. {}.",
                                  settings_.release->name(), refusal.what())));
  }

  static report::Verification cannot_run(const std::string& why) {
    return {.status = Status::CannotRun,
            .problem = fmt::format(
                "the original model does not run here ({}). If its inputs are the cause, give it "
                "others with --shape, --dim or --input; --no-verify writes the result unchecked",
                why)};
  }

  void rewrite_assuming(const verify::Trials& trials) {
    if (!options_.may_assume) return rewrite_once();
    progress_("rewriting");
    settings_.assumed = proven_;
    settings_.assumed_at_first.reset();
    // Narrowing gains nothing by an assumption, and takes runs of the model.
    passes::Options search = settings_;
    std::erase_if(search.passes,
                  [](const passes::Pass* pass) { return pass->goal == passes::Goal::Narrow; });
    Assumed assumed = rewrite_assuming_least(start_, search, trials);
    // What was proven needs no exemption from a trial. If the proof is wrong, the trial shows it.
    stated_ = assumed.sizes;
    for (const graph::InputAxis& axis : proven_.not_empty) stated_.not_empty.erase(axis);
    settings_.assumed = std::move(assumed.sizes);
    settings_.assumed_at_first = std::move(assumed.at_first);
    report_.assumptions = std::move(assumed.statements);
    if (search.passes != settings_.passes) return rewrite_once();
    result_ = std::move(assumed.result);
    add_assumptions_on_values();
  }

  // The first change after which the model is bad. Empty if it is so before any.
  std::optional<passes::Change> blame(
      const passes::Result& result, passes::Options settings,
      const std::function<bool(const passes::Result&)>& is_good) const {
    progress_("finding the change at fault");
    const auto counts = std::views::iota(size_t{0}, result.applied.size());
    const auto first_bad = std::ranges::partition_point(counts, [&](size_t changes) {
      settings.most_changes = changes;
      return is_good(passes::rewrite(start_, settings));
    });
    if (first_bad == counts.begin()) return std::nullopt;
    return result.applied[first_bad - counts.begin() - 1].change;
  }

  void leave_out(const passes::Change& change, const std::string& reason) {
    const std::string pass(change.pass->name);
    if (++faults_[change.pass] > kMostFaultsOfAPass) {
      settings_.passes.erase(change.pass);
      std::erase_if(report_.left_out,
                    [&](const report::LeftOut& each) { return each.pass == pass; });
      report_.left_out.push_back({pass, std::nullopt, "many of its changes fail: " + reason});
      return;
    }
    settings_.left_out[change] = reason;
    report::LeftOut& entry = report_.left_out.emplace_back(pass, std::nullopt, reason);
    if (!change.node.empty()) entry.node = graph::user_name(change.node);
  }

  // Empty if the result is no worse than the original.
  std::string find_harm(const report::PlacementCounts& after) const {
    const report::PlacementCounts& before = report_.before;
    const bool has_fewer =
        after.copies < before.copies || after.costly_cpu_nodes < before.costly_cpu_nodes;
    // More shape arithmetic is a fair price for fewer copies, or for a form that was asked for.
    const bool is_asked_for = options_.group_norm != passes::GroupNormForm::Portable ||
                              std::ranges::any_of(result_.applied, &passes::Applied::is_asked_for);
    if (after.copies > before.copies || after.costly_cpu_nodes > before.costly_cpu_nodes ||
        (after.cpu_nodes > before.cpu_nodes && !has_fewer && !is_asked_for))
      return "after ONNX Runtime's optimizers, it would add a copy or a CPU node";
    constexpr double kEffectOfOrder = 0.002;  // The same nodes in another order can take that more.
    const double margin = has_fewer ? passes::kEstimateNoise : kEffectOfOrder;
    const bool is_slower = after.estimated_us > (1 + margin) * before.estimated_us.value_or(0);
    if (is_slower && !options_.for_cuda_graph && !is_asked_for)
      return "after ONNX Runtime's optimizers, the model would be slower (estimated)";
    return "";
  }

  // ONNX Runtime's optimizers can undo a change or make it harmful, which the passes do not see.
  bool leave_out_harmful_change() {
    const auto place = [&](const passes::Result& result) -> std::optional<PlacementSummary> {
      try {
        return place_and_count(exported(result), workload_);
      } catch (const InputError&) {
        return std::nullopt;  // Running it will say what is wrong.
      }
    };
    after_ = place(result_);
    const std::string harm = after_ ? find_harm(after_->counts) : "";
    if (harm.empty()) return false;
    const auto culprit = blame(result_, settings_, [&](const passes::Result& part) {
      const std::optional<PlacementSummary> placed = place(part);
      return !placed || find_harm(placed->counts).empty();
    });
    if (culprit) leave_out(*culprit, harm);
    return culprit.has_value();
  }

  bool leave_out_wrong_change(verify::Verifier& verifier) {
    // The tolerance for passes that change results must not hide a fault in the others.
    passes::Options exact = settings_;
    std::erase_if(exact.passes, [&](const passes::Pass* pass) {
      return pass->changes_results() && result_.changes_by(*pass) > 0;
    });
    if (exact.passes != settings_.passes) {
      if (leave_out_mismatch(verifier, passes::rewrite(start_, exact), exact)) return true;
      if (report_.has_failed()) return false;
    }
    return leave_out_mismatch(verifier, result_, settings_);
  }

  // Keeping a few nodes wide mends an overflow or a cancellation, but not the rounding of them all.
  bool is_beyond_mending(const verify::Candidate& checked) const {
    const double error = report_.verification.largest_difference.value_or(0);
    const bool is_only_too_strict =
        error > options_.tolerance.share.value_or(INFINITY) && error <= checked.least_tolerance;
    const auto has_many_faults = [](const auto& entry) {
      return entry.first->goal == passes::Goal::Narrow && entry.second == kMostFaultsOfAPass;
    };
    return is_only_too_strict || std::ranges::any_of(faults_, has_many_faults);
  }

  bool leave_out_mismatch(verify::Verifier& verifier, const passes::Result& result,
                          const passes::Options& settings) {
    progress_("running the rewritten model");
    report::Verification& verification = report_.verification;
    const verify::Candidate checked = candidate(result);
    verification = verifier.check(checked);
    verification.changes_results = checked.least_tolerance > 0;
    if (verification.status != Status::Mismatch) return false;
    if (checked.must_round && is_beyond_mending(checked)) {
      verification.problem += "; if that much is acceptable, raise --output-tolerance";
      return false;
    }
    if (!verifier.repeats_failed_run() && verifier.drop_failed_run()) return true;
    const auto culprit = blame(result, settings, [&](const passes::Result& part) {
      return verifier.passes_failed_run(candidate(part));
    });
    if (!culprit && verifier.drop_failed_run()) {
      report_.notes.push_back(Note::warning(fmt::format(
          "one unusual run was set aside, since it differs even with no change made: {}.",
          verification.problem)));
      return true;
    }
    if (!culprit) {
      verification.problem +=
          ", even with no pass applied; the model may not give the same results twice";
      return false;
    }
    leave_out(*culprit, "with it " + verification.problem);
    return true;
  }

  void fill_in_report() {
    report_.tool_version = version();
    report_.ort_release = settings_.release->name();
    report_.estimated_gpu = workload_.card.name;
    report_.after = after_->counts;
    for (const passes::Pass* pass : passes::kAllPasses) {
      if (const int64_t count = result_.changes_by(*pass); count > 0)
        report_.changes.emplace_back(pass->name, count);
    }
    const passes::NodesByPass offers = passes::try_opt_in_passes(result_.graph, settings_);
    report_.leftovers = explain_leftovers(*after_, result_, offers);
    if (auto note =
            placement::note_on_nearest_release(options_.session.release, *settings_.release))
      report_.notes.push_back(std::move(*note));
    std::ranges::move(passes::write_notes({start_, settings_, result_, offers}),
                      std::back_inserter(report_.notes));
  }

  const graph::Model& model_;
  const RewriteOptions& options_;
  const Progress& progress_;
  graph::Model inlined_;
  std::optional<graph::Graph> pinned_;
  const graph::Graph& start_;
  Workload workload_;
  graph::SizeAssumptions proven_;
  passes::Options settings_;
  graph::SizeAssumptions stated_;
  std::map<const passes::Pass*, int> faults_;
  std::vector<std::string> measured_outputs_;
  std::vector<double> maxima_;
  passes::Result result_;
  std::optional<PlacementSummary> after_;
  report::RewriteReport report_;
};

}  // namespace

Rewritten rewrite(const graph::Model& model, const RewriteOptions& options,
                  const Progress& progress) {
  return Rewriter(model, options, progress).run();
}

}  // namespace ortdiag::jobs
