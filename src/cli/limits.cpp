#include "limits.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::cli {
namespace {

struct Reading {
  double value = 0;
  std::string words;
  bool is_whole = true;  // Otherwise it is only a lower bound.
};

Reading count_copies(const report::Report& report) {
  const int64_t count = report::count_memcpy_nodes(report);
  return {static_cast<double>(count), counted(count, "Memcpy node")};
}

Reading count_fallbacks(const report::Report& report) {
  const int64_t count = std::ranges::count_if(report.nodes, report::is_real_fallback);
  return {static_cast<double>(count), counted(count, "CPU fallback")};
}

Reading read_time(const report::Report& report) {
  const double time = report::ranked_latency(report);
  return {time, fmt::format("{}, {}", format_time(time), report::basis_in_words(report)),
          report::is_estimate_whole(report)};
}

Reading read_memory(const report::Report& report) {
  if (!report.memory) return {0, "no figure for memory", false};
  const auto bytes = static_cast<double>(report.memory->peak_bytes);
  return {bytes,
          fmt::format("{}, {}", format_bytes(bytes),
                      report.memory->is_measured ? "measured" : "estimated"),
          report.memory->is_whole};
}

struct Figure {
  Reading (*read)(const report::Report&);
  std::map<std::string, double> units;
};

const std::map<std::string, Figure>& figures() {
  static const std::map<std::string, Figure> kFigures{
      {"copies", {count_copies, {{"", 1}}}},
      {"fallbacks", {count_fallbacks, {{"", 1}}}},
      {"time", {read_time, {{"us", 1}, {"ms", 1e3}, {"s", 1e6}}}},
      {"memory",
       {read_memory,
        {{"kb", 1e3},
         {"mb", 1e6},
         {"gb", 1e9},
         {"kib", 0x1p10},
         {"mib", 0x1p20},
         {"gib", 0x1p30}}}}};
  return kFigures;
}

}  // namespace

Limit parse_limit(const std::string& text) {
  const InputError unreadable(fmt::format(
      "cannot read --limit '{}'; write it like --limit copies=0,fallbacks=0,time=5ms,memory=4GB",
      text));
  const size_t equals = text.find('=');
  const auto figure = figures().find(lowercase(CLI::detail::trim_copy(text.substr(0, equals))));
  if (equals == std::string::npos || figure == figures().end()) throw InputError(unreadable);
  double number = 0;
  const auto [rest, error] =
      std::from_chars(text.data() + equals + 1, text.data() + text.size(), number);
  const auto unit = figure->second.units.find(lowercase(*rest == ' ' ? rest + 1 : rest));
  if (error != std::errc() || !std::isfinite(number) || number < 0 ||
      unit == figure->second.units.end())
    throw InputError(unreadable);
  return {text, figure->first, number * unit->second};
}

std::string find_excess(const Limit& limit, const report::Report& report) {
  const Reading reading = figures().at(limit.figure).read(report);
  if (reading.value > limit.most) return "found " + reading.words;
  // A gate must not pass on a figure that it does not know.
  if (!reading.is_whole)
    return fmt::format("found {}, and only `ortdiag profile` can tell the rest", reading.words);
  return "";
}

}  // namespace ortdiag::cli
