#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "advice.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/report/report.hpp"
#include "page.hpp"
#include "terminal_parts.hpp"
#include "terminal_timing.hpp"

namespace ortdiag::report {
namespace {

using Style = Page::Style;

// A line of a table, which may stand for several nodes or copies.
struct Tally {
  std::string label;
  int64_t count = 0;
  double time = 0;
  graph::Work work;
  bool is_whole = true;  // Otherwise only a run can tell some of its figures.
  std::string remark;
  bool is_suspect = false;

  void add(const Tally& other) {
    count += other.count;
    time += other.time;
    work = {work.flops + other.work.flops, work.bytes + other.work.bytes};
    is_whole = is_whole && other.is_whole;
  }
  // "?" or ">= 3 us" for a figure that leaves something out.
  std::string shown(double figure, const std::string& text) const {
    return is_whole ? text : (figure > 0 ? ">= " + text : "?");
  }
};

// The costliest, then one line for all the others, so that the column still adds up.
std::vector<Tally> fold(std::vector<Tally> tallies, size_t most) {
  // A copy of unknown size that a node causes may well be the costliest.
  std::ranges::stable_sort(tallies, std::greater(), [](const Tally& tally) {
    return std::pair(tally.is_suspect, tally.time);
  });
  if (tallies.size() <= most + 1) return tallies;
  Tally rest{fmt::format("[{} more]", tallies.size() - most)};
  for (const Tally& tally : tallies | std::views::drop(most)) rest.add(tally);
  tallies.resize(most);
  tallies.push_back(rest);
  return tallies;
}

// "2 launches, 1 wait: _ResizeNearestKernel"
std::string kernels_in_words(const Node& node) {
  if (!node.effort || node.kernels.empty()) return "";
  const auto time = [](const auto& kernel) { return kernel.second; };
  const std::string longest =
      short_kernel_name(std::ranges::max_element(node.kernels, {}, time)->first);
  const int64_t launches = node.effort->launches;
  const int64_t waits = node.effort->waits;
  return fmt::format("{}{}: {}{}", counted(launches, "launch", "launches"),
                     waits > 0 ? ", " + counted(waits, "wait") : "",
                     node.kernels.size() > 1 ? "mostly " : "",
                     ending(longest.substr(longest.rfind(':') + 1), 32));
}

class TerminalReport {
 public:
  TerminalReport(const Report& report, bool colour)
      : report_(report),
        page_(colour),
        split_(report.estimate ? report.estimate->split : report.timing->split) {}

  std::string write() {
    write_heading(report_, page_);
    for (const Note& note : report_.notes) write_note(note, page_);
    page_.blank_line();
    page_.paragraph("", report_.verdict, Style::Strong);
    changes();
    page_.blank_line();
    write_timing(report_, page_);
    for (const auto& [label, text] : throughput_lines(report_)) write_labelled(label, text, page_);
    write_sweep_table(report_, page_);
    for (const auto section :
         {&TerminalReport::cpu_nodes, &TerminalReport::copies, &TerminalReport::log_warnings,
          &TerminalReport::op_types, &TerminalReport::costliest_nodes}) {
      (this->*section)();
    }
    for (const findings::Finding& finding : report_.findings) write_whole_finding(finding, page_);
    if (!report_.findings.empty()) {
      page_.blank_line();
      page_.line("`ortdiag explain CODE` says more about a finding.");
    }
    return page_.text();
  }

 private:
  // With no GPU, the tables rank by the estimate.
  double ranked(const Times& times) const { return ranked_time(report_, times).value_or(0); }
  std::string share(double time) const { return format_share(time, split_.total); }

  std::string share(const Tally& tally) const { return tally.is_whole ? share(tally.time) : ""; }

  void changes() {
    if (!report_.changes) return;
    page_.blank_line();
    page_.paragraph("", changes_heading(report_), Style::Strong);
    for (size_t i = 0; i < report_.changes->size(); ++i) {
      const RankedChange& change = (*report_.changes)[i];
      write_change(change, i + 1, page_);
      for (const auto line : std::views::split(change.code, '\n')) {
        if (!line.empty()) page_.line("     " + std::string(line.begin(), line.end()), Style::Code);
      }
    }
  }

  // Islands of the same operators and reasons are one line.
  struct IslandGroup {
    std::vector<const Island*> islands;
    double time = 0;
  };

  std::pair<std::string, std::string> operators_and_reasons(const Island& island) const {
    std::vector<std::string> types;
    std::set<std::string> seen;
    std::set<std::string> reasons;
    for (const size_t index : island.nodes) {
      const Node& node = report_.nodes[index];
      if (seen.insert(node.op_type).second) types.push_back(node.op_type);
      if (is_real_fallback(node)) reasons.insert(node.fallback->detail);
    }
    return {
        listed(types, 4),
        reasons.empty()
            ? report_.nodes[island.nodes.front()].fallback.value_or(placement::Fallback{}).detail
            : fmt::to_string(fmt::join(reasons | std::views::take(2), ". Also "))};
  }

  void island_line(const std::string& operators, const std::string& reasons,
                   const IslandGroup& like) {
    size_t nodes = 0;
    size_t copies = 0;
    for (const Island* island : like.islands) {
      nodes += island->nodes.size();
      copies += island->copies.size();
    }
    // With no edges, nothing is known of islands or of their copies.
    if (report_.islands.empty())
      return page_.paragraph(fmt::format("{:>4}  ", nodes),
                             fmt::format("{}: {}", operators, reasons));
    const std::string where =
        like.islands.size() == 1
            ? fmt::format("at '{}'", report_.nodes[like.islands[0]->nodes.front()].name)
            : "in " + counted(std::ssize(like.islands), "island");
    page_.paragraph(
        fmt::format("{:>4}  ", nodes),
        fmt::format(
            "{} {}, with {}: {}", operators, where,
            copies == 0 ? "no copy" : counted(static_cast<int64_t>(copies), "copy", "copies"),
            reasons));
  }

  void cpu_nodes() {
    constexpr size_t kMostLines = 5;
    // A report with no model behind it has no islands.
    std::vector<Island> lone;
    for (size_t i = 0; report_.islands.empty() && i < report_.nodes.size(); ++i) {
      if (const auto& fallback = report_.nodes[i].fallback)
        lone.push_back(
            {.nodes = {i},
             .is_shape_arithmetic = fallback->reason == placement::Reason::ShapeArithmetic});
    }
    std::map<std::pair<std::string, std::string>, IslandGroup> groups_by_key;
    IslandGroup harmless;
    for (const Island& island : lone.empty() ? report_.islands : lone) {
      IslandGroup& like =
          island.is_shape_arithmetic ? harmless : groups_by_key[operators_and_reasons(island)];
      like.islands.push_back(&island);
      for (const size_t index : island.nodes) like.time += ranked(report_.nodes[index].time);
      for (const size_t index : island.copies) like.time += ranked(report_.copies[index].time);
    }
    std::vector<std::pair<std::pair<std::string, std::string>, IslandGroup>> lines(
        groups_by_key.begin(), groups_by_key.end());
    std::ranges::stable_sort(lines, std::greater(),
                             [](const auto& line) { return line.second.time; });

    page_.blank_line();
    page_.line(fmt::format("CPU nodes: {} of {}", count_cpu_nodes(), report_.nodes.size()),
               Style::Strong);
    if (is_cpu_session(report_)) return;
    for (const auto& [what, like] : lines | std::views::take(kMostLines))
      island_line(what.first, what.second, like);
    if (lines.size() > kMostLines)
      page_.line(fmt::format("      [{} more kinds of island, in the findings]",
                             lines.size() - kMostLines));
    if (!harmless.islands.empty())
      island_line("Shape arithmetic", "kept on the CPU on purpose", harmless);
  }

  int64_t count_cpu_nodes() const {
    return std::ranges::count_if(report_.nodes,
                                 [](const Node& node) { return node.fallback.has_value(); });
  }

  static Tally tally_of(const Copy& copy, double time) {
    const bool is_memcpy = copy.site.kind == timeline::CopyKind::Internal;
    Tally tally{
        fmt::format("{} ({}, to {})",
                    copy.site.tensor.value_or(is_memcpy && copy.node ? *copy.node : "[unnamed]"),
                    is_memcpy ? "Memcpy" : name(copy.site.kind),
                    copy.site.to_device ? "GPU" : "host"),
        copy.site.count,
        time,
        {0, static_cast<double>(copy.site.total_bytes)},
        copy.site.count == 0 ? copy.is_count_known : copy.site.bytes.has_value()};
    if (copy.root_cause)
      tally.remark = fmt::format("caused by '{}'{}", ending(*copy.root_cause, 30),
                                 copy.loop ? ", in a loop" : "");
    tally.is_suspect = is_memcpy && !tally.is_whole;
    return tally;
  }

  void copies() {
    std::vector<Tally> tallies;
    tallies.reserve(report_.copies.size());
    for (const Copy& copy : report_.copies) tallies.push_back(tally_of(copy, ranked(copy.time)));
    page_.blank_line();
    if (tallies.empty()) return page_.line("Copies: none", Style::Strong);
    std::vector<Page::Row> rows{{"Copies", "per run", "bytes", time_heading(report_), "share"}};
    for (const Tally& tally : fold(tallies, 5)) {
      rows.push_back({tally.label, fmt::format("{}x", tally.count),
                      tally.shown(tally.work.bytes, format_bytes(tally.work.bytes)),
                      tally.shown(tally.time, format_time(tally.time)), share(tally)});
      if (!tally.remark.empty()) rows.push_back({"  " + tally.remark});
    }
    page_.table(rows, "<>>>>");
  }

  void log_warnings() {
    const int64_t on_cpu = count_cpu_nodes();
    const int64_t shape_only = std::ranges::count_if(report_.nodes, [](const Node& node) {
      return node.fallback && node.fallback->reason == placement::Reason::ShapeArithmetic;
    });
    const int64_t real = std::ranges::count_if(report_.nodes, is_real_fallback);
    Tally memcpys;
    int64_t downloads = 0;
    for (const Copy& copy : report_.copies) {
      if (copy.site.kind != timeline::CopyKind::Internal) continue;
      Tally one = tally_of(copy, 0);
      one.count = 1;
      memcpys.add(one);
      downloads += copy.site.to_device || (copy.site.count == 0 && copy.is_count_known) ? 0 : 1;
    }
    if ((on_cpu == 0 && memcpys.count == 0) || is_cpu_session(report_)) return;
    page_.blank_line();
    page_.line("ONNX Runtime's warnings", Style::Strong);
    if (on_cpu > 0) {
      page_.paragraph("  ",
                      "\"Some nodes were not assigned to the preferred execution providers\": " +
                          (on_cpu == shape_only ? "only shape arithmetic, so ignore it."
                           : shape_only == 0    ? counted(real, "real fallback") + "."
                                                : fmt::format("{}, beside {} of shape arithmetic.",
                                                              counted(real, "real fallback"),
                                                              counted(shape_only, "node"))));
    }
    if (memcpys.count == 0) return;
    page_.paragraph(
        "  ", fmt::format("\"{} Memcpy nodes are added to the graph\": {}; {}.", memcpys.count,
                          memcpys.is_whole ? format_bytes(memcpys.work.bytes) + " per run"
                                           : "sizes that only a run can tell",
                          downloads == 0 ? "none makes the host wait for the GPU"
                                         : counted(downloads, "download makes", "downloads make") +
                                               " the host wait for the GPU"));
  }

  bool is_timed(const Node& node) const {
    return ranked_time(report_, node.time) || (node.calls == 0 && node.is_count_known);
  }

  std::string marked(const Node& node, const std::string& label) const {
    if (node.fallback) return label + " (CPU)";
    if (node.has_own_kernel) return label + " *";
    const bool is_detour = !node.builtin_kernel && node.provider.empty();
    return report_.timing && report_.timing->gpu && is_detour ? label + " (detour)" : label;
  }

  void work_table(const char* title, const char* count_title, const std::vector<Tally>& tallies) {
    if (tallies.empty()) return;
    std::vector<Page::Row> rows{
        {title, count_title, time_heading(report_), "share", "memory traffic", "arithmetic"}};
    for (const Tally& tally : tallies) {
      rows.push_back({tally.label, std::to_string(tally.count),
                      tally.shown(tally.time, format_time(tally.time)), share(tally),
                      tally.shown(tally.work.bytes, format_bytes(tally.work.bytes)),
                      tally.shown(tally.work.flops, format_flops(tally.work.flops))});
      if (!tally.remark.empty()) rows.push_back({"  " + tally.remark});
    }
    page_.blank_line();
    page_.table(rows, "<>>>>>");
  }

  void op_types() {
    std::map<std::string, Tally> by_type;
    for (const Node& node : report_.nodes) {
      const std::string label = marked(node, node.op_type);
      by_type.try_emplace(label, Tally{label});
      by_type.at(label).add({label, 1, ranked(node.time), node.work, is_timed(node)});
    }
    const auto tallies = by_type | std::views::values;
    work_table("Op types", "nodes", fold({tallies.begin(), tallies.end()}, 7));
  }

  void costliest_nodes() {
    constexpr size_t kShown = 3;
    std::vector<Tally> tallies;
    tallies.reserve(report_.nodes.size());
    for (const Node& node : report_.nodes) {
      const bool names_its_type = node.name.find(node.op_type) != std::string::npos;
      tallies.push_back({marked(node, names_its_type ? node.name : node.name + " " + node.op_type),
                         node.calls, ranked(node.time), node.work, is_timed(node),
                         kernels_in_words(node)});
    }
    std::ranges::stable_sort(tallies, std::greater(), &Tally::time);
    tallies.resize(std::min(tallies.size(), kShown));
    const bool is_whole =
        std::ranges::all_of(report_.nodes, [&](const Node& node) { return is_timed(node); });
    work_table(is_whole ? "Costliest nodes" : "Costliest of the timed nodes", "calls", tallies);
    if (std::ranges::any_of(report_.nodes, &Node::has_own_kernel))
      page_.line("* Run by a kernel of ortdiag's own. ONNX Runtime's may be faster or slower.");
  }

  const Report& report_;
  Page page_;
  Split split_;
};

}  // namespace

std::string to_terminal(const Report& report, bool colour) {
  return TerminalReport(report, colour).write();
}

}  // namespace ortdiag::report
