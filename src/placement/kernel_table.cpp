#include "ortdiag/placement/kernel_table.hpp"

#include <algorithm>
#include <climits>
#include <ranges>

namespace ortdiag::placement {
namespace {

// tables/1.30.tsv, which tools/add_release.py writes. Each line has a domain, an op type, two versions, the host
// inputs, the host outputs, and then type constraints.
constexpr std::string_view kTable =
#include "kernel_table.inc"
    ;

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

std::vector<size_t> indices(std::string_view text) {
  std::vector<size_t> numbers;
  for (const std::string& number : split(text, ',')) numbers.push_back(std::stoul(number));
  return numbers;
}

KernelDef parse_row(std::string_view line) {
  const std::vector<std::string> fields = split(line, '\t');
  KernelDef kernel{fields[0],          fields[1],         std::stoi(fields[2]), std::stoi(fields[3]),
                   indices(fields[4]), indices(fields[5])};
  for (const std::string& field : fields | std::views::drop(6)) {
    const size_t equals = field.find('=');
    kernel.constraints.push_back({field.substr(0, equals), split(field.substr(equals + 1), ',')});
  }
  return kernel;
}

std::pair<std::string_view, std::string_view> operator_of(const KernelDef& kernel) {
  return {kernel.domain, kernel.op_type};
}

}  // namespace

bool KernelDef::serves(int since_version) const {
  // An open range promises nothing about later revisions.
  return since_version == first_version ||
         (last_version != INT_MAX && since_version > first_version && since_version <= last_version);
}

const Release& Release::nearest(std::string_view /*version*/) {
  static const Release only = [] {
    Release release;
    release.name_ = kDefaultRelease;
    for (const std::string& line : split(kTable, '\n')) {
      if (!line.empty()) release.kernels_.push_back(parse_row(line));
    }
    std::ranges::stable_sort(release.kernels_, {}, operator_of);
    return release;
  }();
  return only;
}

std::vector<std::string> Release::names() { return {std::string(kDefaultRelease)}; }

std::span<const KernelDef> Release::cuda_kernels(std::string_view domain, std::string_view op_type) const {
  return std::ranges::equal_range(kernels_, std::pair(domain, op_type), {}, operator_of);
}

}  // namespace ortdiag::placement
