#include "ortdiag/jobs/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ortdiag/core/byte_count.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/observation/latency.hpp"

namespace ortdiag::jobs {
namespace {

using observation::noise_of_median;
using observation::summarize_latency;
using report::Comparison;
using report::Report;
using report::TimeChange;
using Outcome = TimeChange::Outcome;

// An estimate holds the CPU nodes' own times, which a busy machine can double.
constexpr double kCpuNodeNoise = 0.5;

template <class T>
T& side(Pair<T>& pair, bool is_b) {
  return is_b ? pair.b : pair.a;
}

std::multiset<std::tuple<std::string, double, double>> cpu_work(const Report& report) {
  std::multiset<std::tuple<std::string, double, double>> work;
  for (const report::Node& node : report.nodes) {
    if (node.fallback) work.emplace(node.op_type, node.work.flops, node.work.bytes);
  }
  return work;
}

std::multiset<std::string> unsized_work(const Report& report) {
  std::multiset<std::string> types;
  for (const report::Node& node : report.nodes) {
    if (node.calls > 0 && !node.is_work_known && report::is_real_fallback(node))
      types.insert(node.op_type);
    if (node.calls > 0 && !node.is_work_known && !node.fallback)
      types.insert(node.op_type + " on CUDA");
  }
  return types;
}

TimeChange compare_interleaved(const std::vector<Pair<double>>& runs, double tolerance) {
  Pair<std::vector<double>> samples;
  std::vector<double> differences;
  for (const auto& [a, b] : runs) {
    samples.a.push_back(a);
    samples.b.push_back(b);
    differences.push_back(b - a);
  }
  // B's figure is A's plus the typical difference within a pair, from which a drift of the machine
  // cancels out.
  const double a = summarize_latency(samples.a, 0).median;
  TimeChange change{{a, std::max(a + summarize_latency(differences, 0).median, 0.0)},
                    noise_of_median(differences)};
  if (change.noise) change.noise = std::max(*change.noise, tolerance * a);
  return change;
}

// Runs made at different times differ only if the middle 80% of one lies clear of the other's.
TimeChange compare_latencies(const report::Latency& a, const report::Latency& b, double tolerance) {
  constexpr int kFewestRuns = 5;
  TimeChange change{{a.median, b.median}};
  const auto& [low, high] = a.median <= b.median ? std::tie(a, b) : std::tie(b, a);
  if (a.runs >= kFewestRuns && b.runs >= kFewestRuns)
    change.noise =
        std::max((low.p90 - low.median) + (high.median - high.p10), tolerance * a.median);
  return change;
}

// Latencies from one GPU can be compared whichever engine or release gave them.
bool share_a_gpu(const Report& a, const Report& b) {
  const auto gpu = [](const Report& report) {
    return report.timing && !report.timing->untrusted_trace ? report.timing->gpu : std::nullopt;
  };
  return gpu(a) && gpu(a) == gpu(b);
}

class Comparer {
 public:
  Comparer(const ComparedReports& compared, double tolerance)
      : a_(compared.reports.a),
        b_(compared.reports.b),
        compared_(compared),
        interleaved_(compared.interleaved),
        tolerance_(tolerance),
        share_a_gpu_(share_a_gpu(a_, b_)) {}

  Comparison compare(const Pair<std::string>& labels) && {
    result_ = {.tool_version = version(),
               .labels = labels,
               .basis = {basis_of(a_), basis_of(b_)},
               .is_estimated = a_.estimate && b_.estimate && !share_a_gpu_,
               .spans_engines = share_a_gpu_ && basis_of(a_) != basis_of(b_),
               .interleaved_runs = static_cast<int>(interleaved_.size()),
               .output_difference = compared_.outputs};
    for (const bool is_b : {false, true}) {
      tally(is_b ? b_ : a_, is_b);
      pass_on_notes(is_b ? b_ : a_, is_b);
    }
    note_provider_options();
    std::ranges::copy(compared_.notes, std::back_inserter(result_.notes));
    if (share_a_gpu_ && (a_.estimate || b_.estimate)) {
      op_types_.clear();
      result_.notes.emplace_back(
          "Op types are not compared, since that needs CUPTI on both sides.");
    }
    compare_times();
    list_changes();
    judge();
    return std::move(result_);
  }

 private:
  std::string basis_of(const Report& report) const {
    return share_a_gpu_ ? report::source_in_words(report.timing.value())
                        : report::basis_in_words(report);
  }

  void tally(const Report& report, bool is_b) {
    side(result_.nodes, is_b) = std::ssize(report.nodes);
    side(result_.fallbacks, is_b) = std::ranges::count_if(report.nodes, report::is_real_fallback);
    for (const report::Node& node : report.nodes) {
      if (node.fallback) ++side(result_.cpu_nodes, is_b);
      report::OpTypeChange& type = op_types_[{node.op_type, node.fallback.has_value()}];
      ++side(type.nodes, is_b);
      side(type.change.time, is_b) += report::ranked_time(report, node.time).value_or(0);
    }
    for (const report::Copy& copy : report.copies) {
      ++side(copies_[{copy.site.kind, copy.site.tensor, copy.site.to_device}], is_b);
      if (copy.site.kind != timeline::CopyKind::Internal) continue;
      ++side(result_.memcpy_nodes, is_b);
      int64_t& bytes = side(result_.memcpy_bytes, is_b);
      bytes = capped_bytes(static_cast<double>(bytes + copy.site.total_bytes));
    }
    for (const findings::Finding& finding : report.findings) {
      std::optional<Severity>& worst = side(findings_[finding.code], is_b);
      worst = std::max(worst, std::optional(finding.severity));
    }
  }

  void note_provider_options() {
    const auto options_of = [](const Report& report) {
      std::vector<std::string> settings;
      if (!report.timing) return std::string("none");
      for (const auto& [key, value] : report.timing->provider_options)
        settings.push_back(fmt::format("{}={}", key, value));
      return settings.empty() ? "none" : listed(settings, settings.size());
    };
    if (options_of(a_) == options_of(b_)) return;
    result_.notes.emplace_back(
        fmt::format("Provider options: {} in A, and {} in B.", options_of(a_), options_of(b_)));
  }

  void pass_on_notes(const Report& report, bool is_b) {
    const Report& other = is_b ? a_ : b_;
    for (Note note : report.notes) {
      const bool is_shared = std::ranges::count(other.notes, note) > 0;
      if (!is_shared) note.text.insert(0, is_b ? "B: " : "A: ");
      if (!is_shared || !is_b) result_.notes.push_back(std::move(note));
    }
  }

  std::optional<std::string> why_times_differ_anyway() const {
    const auto is_untrusted = [](const Report& report) {
      return report.timing && report.timing->untrusted_trace;
    };
    if (is_untrusted(a_) || is_untrusted(b_)) return "a trace cannot be trusted";
    if (result_.basis.differs() && !share_a_gpu_) return "they have different sources";
    if (!report::ranked_split(a_)) return "there are none";
    if (result_.is_estimated && a_.timing.has_value() != b_.timing.has_value())
      return "only one estimate stands on a run";
    if (!a_.timing && unsized_work(a_) != unsized_work(b_))
      return "the estimates leave out different nodes, whose sizes only a run can tell";
    if (a_.timing && b_.timing && a_.timing->io_on_host != b_.timing->io_on_host)
      return "only one keeps its inputs and outputs on the GPU, as enable_cuda_graph does; give "
             "both --io device";
    for (const report::Input& a : a_.inputs) {
      const auto b = std::ranges::find(b_.inputs, a.name, &report::Input::name);
      if (b != b_.inputs.end() && a.shape != b->shape) {
        return fmt::format("input '{}' is {} in A and {} in B", a.name, format_shape(a.shape),
                           format_shape(b->shape));
      }
    }
    // A profile does not give the inputs' shapes, but its first node shows them.
    if (a_.timing && a_.inputs.empty() && !a_.nodes.empty()) {
      const report::Node& a = a_.nodes.front();
      const auto b = std::ranges::find(b_.nodes, a.name, &report::Node::name);
      if (b != b_.nodes.end() && a.output_shape && b->output_shape &&
          a.output_shape != b->output_shape)
        return fmt::format("node '{}' makes {} in A and {} in B", a.name,
                           format_shape(*a.output_shape), format_shape(*b->output_shape));
    }
    return std::nullopt;
  }

  double noise_of_cpu_nodes() const {
    if (!a_.timing) return 0;
    const auto [a, b] = std::pair(a_.estimate->split.cpu_nodes, b_.estimate->split.cpu_nodes);
    const bool are_the_same = cpu_work(a_) == cpu_work(b_);
    return are_the_same ? std::abs(a - b) : kCpuNodeNoise * std::max(a, b);
  }

  void compare_times() {
    const auto headline = [&](const Report& report) {
      if (report.estimate && !share_a_gpu_) return report.estimate->split.total;
      return report.timing ? report.timing->latency.median : 0;
    };
    result_.time.time = {headline(a_), headline(b_)};
    if (const auto why = why_times_differ_anyway())
      return result_.notes.push_back(fmt::format("The times are not compared, since {}.", *why));

    std::optional<TimeChange> measured;
    if (!interleaved_.empty()) {
      measured = compare_interleaved(interleaved_, tolerance_);
    } else if (a_.timing && b_.timing) {
      measured = compare_latencies(a_.timing->latency, b_.timing->latency, tolerance_);
    }
    if (result_.is_estimated) {
      result_.time.noise = tolerance_ * result_.time.time.a + noise_of_cpu_nodes();
      result_.host_time = measured;
    } else {
      result_.time = measured.value();
    }
    if (measured && !measured->noise)
      result_.notes.push_back(
          fmt::format("There are too few runs to tell a difference {} from noise; measure more.",
                      result_.is_estimated ? "on this CPU" : "in time"));
  }

  // An op type is given the whole run's relative noise, and must move a hundredth of the run.
  void list_changes() {
    const TimeChange& whole = result_.time;
    for (auto& [key, type] : op_types_) {
      std::tie(type.op_type, type.on_cpu) = key;
      if (whole.noise && whole.time.a > 0) {
        const double own = result_.is_estimated ? tolerance_ : *whole.noise / whole.time.a;
        const double share = type.on_cpu && a_.timing ? std::max(own, kCpuNodeNoise) : own;
        type.change.noise =
            std::max(share * std::max(type.change.time.a, type.change.time.b), 0.01 * whole.time.a);
      }
      result_.op_types.push_back(type);
    }
    std::ranges::stable_sort(result_.op_types, std::greater(),
                             [](const report::OpTypeChange& type) {
                               return std::abs(type.change.time.b - type.change.time.a);
                             });
    for (const auto& [key, sites] : copies_) {
      const auto& [kind, tensor, to_device] = key;
      if (sites.differs()) result_.copies.push_back({tensor, kind, to_device, sites});
    }
    for (const auto& [code, severity] : findings_) result_.findings.push_back({code, severity});
  }

  void judge() {
    std::vector<std::string> gains;
    const auto add = [&](bool is_regression, std::string words) {
      std::vector<std::string>& list = is_regression ? result_.regressions : gains;
      list.push_back(std::move(words));
    };
    const auto weigh = [&](Pair<int64_t> count, const char* noun, bool can_regress) {
      if (!count.differs() || (count.b > count.a && !can_regress)) return;
      add(count.b > count.a, fmt::format("has {} in place of {}", counted(count.b, noun), count.a));
    };
    const std::optional<report::OutputDifference>& outputs = result_.output_difference;
    if (outputs && !outputs->problem.empty()) result_.regressions.push_back(outputs->problem);
    const auto [a, b] = result_.time.time;
    const Outcome outcome = result_.time.outcome();
    if (outcome == Outcome::Slower || outcome == Outcome::Faster) {
      add(outcome == Outcome::Slower,
          fmt::format("takes {} {} time ({})", format_share(std::abs(b - a), a),
                      b > a ? "more" : "less", result_.is_estimated ? "estimated" : "measured"));
    }
    weigh(result_.fallbacks, "CPU fallback", true);
    weigh(result_.memcpy_nodes, "Memcpy node", !report::is_cpu_session(a_));
    if (!result_.fallbacks.differs()) weigh(result_.cpu_nodes, "CPU node", false);
    // A warning goes by its share of the time, which grows when anything else gets faster. So only
    // an error counts.
    for (const auto& [code, severity] : result_.findings) {
      const auto is_error = [](std::optional<Severity> level) { return level == Severity::Error; };
      if (is_error(severity.a) != is_error(severity.b))
        add(is_error(severity.b),
            (is_error(severity.b) ? "has the error " : "is rid of the error ") + code);
    }
    write_verdict(gains, outcome);
  }

  void write_verdict(const std::vector<std::string>& gains, Outcome outcome) {
    std::string& verdict = result_.verdict;
    verdict = result_.regressions.empty()
                  ? "No regression."
                  : fmt::format("Regression: B {}.", listed(result_.regressions));
    if (!gains.empty())
      verdict +=
          fmt::format(" {} {}.", result_.regressions.empty() ? "B" : "But it", listed(gains));
    if (outcome == Outcome::Same)
      verdict += fmt::format(" The {} times show no difference beyond the noise.",
                             result_.is_estimated ? "estimated" : "measured");
    if (outcome == Outcome::Unknown) verdict += " The times were not judged.";
    if (result_.spans_engines) verdict += losses_in_words();
    verdict += outputs_in_words();
  }

  std::string outputs_in_words() const {
    const std::optional<report::OutputDifference>& outputs = result_.output_difference;
    if (!outputs) return "";
    if (outputs->problem.empty()) {
      const auto has_figures = [](const report::TensorDifference& each) {
        return each.absolute.has_value();
      };
      return std::ranges::all_of(outputs->outputs, has_figures)
                 ? " The outputs agree."
                 : " Some outputs hold no numbers to compare; any others agree.";
    }
    const std::optional<report::TensorDifference>& first = outputs->first_divergence;
    const std::string where = first ? fmt::format(" The models first part at '{}', which {}.",
                                                  first->name, first->problem)
                                    : "";
    return where + " If B is meant to differ, set --output-tolerance, or turn it off with `none`.";
  }

  std::string losses_in_words() const {
    std::vector<std::string> losses;
    for (const report::OpTypeChange& type : result_.op_types) {
      const auto [a, b] = type.change.time;
      if (type.change.outcome() == Outcome::Slower)
        losses.push_back(fmt::format("{} (+{})", type.op_type, format_time(b - a)));
    }
    return losses.empty() ? "" : fmt::format(" B is slower in {}.", listed(losses, 3));
  }

  const Report& a_;
  const Report& b_;
  const ComparedReports& compared_;
  const std::vector<Pair<double>>& interleaved_;
  double tolerance_;
  bool share_a_gpu_;
  Comparison result_;
  std::map<std::pair<std::string, bool>, report::OpTypeChange> op_types_;
  std::map<std::tuple<timeline::CopyKind, std::optional<std::string>, bool>, Pair<int64_t>> copies_;
  std::map<std::string, Pair<std::optional<Severity>>> findings_;
};

}  // namespace

Comparison compare(const ComparedReports& compared, const Pair<std::string>& labels,
                   double tolerance) {
  return Comparer(compared, tolerance).compare(labels);
}

}  // namespace ortdiag::jobs
