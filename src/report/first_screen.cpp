#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "advice.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/findings/catalogue.hpp"
#include "screen.hpp"
#include "terminal_parts.hpp"
#include "terminal_timing.hpp"

namespace ortdiag::report {
namespace {

// The findings of one code, as from every layer of a model.
struct FindingGroup {
  const findings::Finding* worst;
  double cost = 0;
  std::unordered_set<std::string> nodes;
};

std::vector<FindingGroup> group_by_code(const std::vector<findings::Finding>& all) {
  std::vector<FindingGroup> groups;
  for (const findings::Finding& finding : all) {
    const auto has_code = [&](const FindingGroup& group) {
      return group.worst->code == finding.code;
    };
    if (std::ranges::none_of(groups, has_code)) groups.push_back({&finding});
    FindingGroup& group = *std::ranges::find_if(groups, has_code);
    group.cost += finding.cost_us.value_or(0);
    group.nodes.insert(finding.nodes.begin(), finding.nodes.end());
  }
  return groups;
}

// With the flag that its first pass needs, if any.
std::string rewrite_command_for(const findings::Finding& finding) {
  const auto is_first = [&](const passes::Pass* pass) { return pass->name == finding.passes[0]; };
  const auto* const pass = std::ranges::find_if(passes::kAllPasses, is_first);
  if (pass == passes::kAllPasses.end() || !(*pass)->is_opt_in()) return "rewrite";
  return fmt::format("rewrite {}", (*pass)->opt_in.flag);
}

class FirstScreen {
 public:
  FirstScreen(const Report& report, bool colour) : report_(report), screen_(colour) {}

  std::string write() && {
    write_heading(report_, block(Importance::Always));
    screen_.add_notes(report_.notes);
    Page& verdict = block(Importance::Always);
    verdict.blank_line();
    verdict.paragraph("", report_.verdict, Page::Style::Strong);
    changes();
    block(Importance::Always).blank_line();
    write_timing(report_, block(Importance::Time));
    op_types();
    for (const auto& [label, text] : generation_lines(report_))
      write_labelled(label, text, block(Importance::Time));
    if (const std::optional<LabelledLine> line = batching_line(report_))
      write_labelled(line->label, line->text, block(Importance::Finding));
    write_sweep_table(report_, block(Importance::Warning));
    block(Importance::Always).blank_line();
    main_findings();
    block(Importance::Always)
        .line("--verbose has the rest. `ortdiag explain CODE` says more about a finding.");
    return screen_.fit(kScreenLines);
  }

 private:
  Page& block(Importance importance) { return screen_.block(importance); }

  void changes() {
    constexpr size_t kShown = 3;
    if (!report_.changes) return;
    Page& heading = block(Importance::Always);
    heading.blank_line();
    heading.paragraph("", changes_heading(report_), Page::Style::Strong);
    for (size_t i = 0; i < std::min(kShown, report_.changes->size()); ++i) {
      const RankedChange& change = (*report_.changes)[i];
      Page& page = block(i == 0 ? Importance::Always : Importance::Changes);
      write_change(change, i + 1, page);
      if (!change.code.empty())
        page.line(fmt::format(
            "     It needs Python code: repeat this report's command with --code {}", i + 1));
    }
  }

  bool lists_change_with(std::string RankedChange::* part) const {
    const auto has_part = [&](const RankedChange& change) { return !(change.*part).empty(); };
    return report_.changes && std::ranges::any_of(*report_.changes, has_part);
  }

  bool is_mended_by_change(const findings::Finding& finding) const {
    return !finding.passes.empty() && lists_change_with(&RankedChange::command);
  }

  void op_types() {
    constexpr size_t kShown = 6;
    if (!is_estimate_whole(report_)) return;
    std::map<std::string, double> by_type;
    for (const Node& node : report_.nodes)
      by_type[node.op_type] += ranked_time(report_, node.time).value_or(0);
    std::vector<std::pair<std::string, double>> ranked(by_type.begin(), by_type.end());
    std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string, double>::second);
    std::vector<std::string> shares;
    for (const auto& [type, time] : ranked | std::views::take(kShown)) {
      if (time > 0) shares.push_back(type + " " + format_share(time, ranked_split(report_)->total));
    }
    if (!shares.empty())
      write_labelled("Nodes", fmt::to_string(fmt::join(shares, ", ")), block(Importance::Finding));
  }

  bool matters(const FindingGroup& group) const {
    constexpr double kNotableShare = 0.05;
    const bool is_notable =
        group.cost > 0 && group.cost >= kNotableShare * ranked_split(report_)->total;
    return group.worst->severity > Severity::Info || (is_notable && !group.worst->headline.empty());
  }

  // "cpu-fallback: Real work on the CPU (12 Resize; 31% of the run)"
  std::string summary_of(const FindingGroup& group) const {
    std::vector<std::string> types;
    for (const Node& node : report_.nodes) {
      if (group.nodes.contains(node.name)) types.push_back(node.op_type);
    }
    std::vector<std::string> facts;
    constexpr size_t kMostTypes = 2;
    if (!types.empty()) {
      const bool is_varied = std::unordered_set(types.begin(), types.end()).size() > kMostTypes;
      facts.push_back(is_varied ? counted(std::ssize(types), "node") : tallied(types));
    }
    if (group.cost > 0)
      facts.push_back(is_estimate_whole(report_)
                          ? format_share(group.cost, ranked_split(report_)->total)
                          : format_time(group.cost));
    if (matters(group) && is_mended_by_change(*group.worst))
      facts.push_back(fmt::format("`{}` mends it", rewrite_command_for(*group.worst)));
    // A report of a later release may have codes that this one does not know.
    const findings::Explanation* explanation = findings::find_explanation(group.worst->code);
    std::string text = group.worst->code;
    if (explanation) text += fmt::format(": {}", explanation->title);
    return facts.empty() ? text : fmt::format("{} ({})", text, fmt::join(facts, "; "));
  }

  // A warning needs its own remedy unless the list of changes has one.
  bool needs_remedy(const findings::Finding& finding) const {
    const bool has_code = finding.remedy.text.find("\n    ") != std::string::npos;
    const bool is_covered =
        is_mended_by_change(finding) || (has_code && lists_change_with(&RankedChange::code));
    return finding.severity == Severity::Error ||
           (finding.severity == Severity::Warning && !is_covered);
  }

  // Why CUDA could not take the first of its nodes, or nothing if it is not about a fallback.
  std::string cause_of_fallback(const findings::Finding& finding) const {
    if (!findings::lists_nodes(finding)) return "";
    const std::unordered_set<std::string_view> names(finding.nodes.begin(), finding.nodes.end());
    const auto is_cause = [&](const Node& node) {
      return node.fallback && node.fallback->reason != placement::Reason::InsertedCast &&
             node.fallback->reason != placement::Reason::ShapeArithmetic &&
             names.contains(node.name);
    };
    const auto cause = std::ranges::find_if(report_.nodes, is_cause);
    if (cause == report_.nodes.end()) return "";
    return fmt::format("Cause: {}.", cause->fallback->detail);
  }

  void main_findings() {
    std::vector<std::string> lesser;
    for (const FindingGroup& group : group_by_code(report_.findings)) {
      const findings::Finding& worst = *group.worst;
      const findings::Explanation* explanation = findings::find_explanation(worst.code);
      if (!matters(group) && explanation && explanation->is_always_named) {
        block(Importance::Note).paragraph("info    ", summary_of({&worst}));
        continue;
      }
      if (!matters(group)) {
        lesser.push_back(worst.code);
        continue;
      }
      const bool is_info = worst.severity == Severity::Info;
      block(is_info ? Importance::Finding : Importance::Warning)
          .paragraph(fmt::format("{:<8}", name(worst.severity)), summary_of(group),
                     is_info ? Page::Style::Plain : Page::Style::Warning);
      if (!needs_remedy(worst)) {
        if (const std::string cause = cause_of_fallback(worst); !cause.empty())
          block(Importance::Finding).paragraph("        ", cause);
        continue;
      }
      Page& details =
          block(worst.severity == Severity::Error ? Importance::Warning : Importance::Remedy);
      details.paragraph("        ", worst.message);
      details.paragraph("        ", worst.remedy.text.substr(0, worst.remedy.text.find('\n')));
    }
    if (!lesser.empty()) block(Importance::Note).paragraph("minor   ", listed(lesser, 4));
  }

  const Report& report_;
  Screen screen_;
};

}  // namespace

std::string to_first_screen(const Report& report, bool colour) {
  return FirstScreen(report, colour).write();
}

}  // namespace ortdiag::report
