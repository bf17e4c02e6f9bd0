// Reads the tables that tools/add_release.py and tools/kernel_paths write. Each line starts with
// the releases that have it, as "18-22,24".
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <map>
#include <mutex>
#include <regex>
#include <set>

#include "ortdiag/core/error.hpp"
#include "ortdiag/placement/kernel_table.hpp"

namespace ortdiag::placement {
namespace {

// A domain, an op type, two versions, the host inputs, the host outputs, and then type constraints.
constexpr char kCudaTable[] =
#include "cuda_table.inc"
    ;
constexpr char kCpuTable[] =
#include "cpu_table.inc"
    ;
// The newest opset and IR version.
constexpr char kLimitsTable[] =
#include "limits_table.inc"
    ;
// A path, its state, and then a fixed count and one for each unit, for each field of Effort.
constexpr char kPathsTable[] =
#include "paths_table.inc"
    ;

// Removes the text up to the first separator, and that too.
std::string_view take(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

int to_int(std::string_view digits, int otherwise = 0) {
  std::from_chars(digits.begin(), digits.end(), otherwise);
  return otherwise;
}

std::pair<int, int> read_span(std::string_view span) {
  const int first = to_int(take(span, '-'));
  return {first, to_int(span, first)};
}

std::vector<std::string_view> rows_of(std::string_view table, int release) {
  std::vector<std::string_view> rows;
  while (!table.empty()) {
    std::string_view row = take(table, '\n');
    for (std::string_view spans = take(row, '\t'); !spans.empty();) {
      const auto [first, last] = read_span(take(spans, ','));
      if (first <= release && release <= last) rows.push_back(row);
    }
  }
  return rows;
}

std::set<int> release_numbers() {
  std::set<int> numbers;
  for (std::string_view table = kLimitsTable; !table.empty();) {
    std::string_view row = take(table, '\n');
    for (std::string_view spans = take(row, '\t'); !spans.empty();) {
      for (auto [number, last] = read_span(take(spans, ',')); number <= last; ++number)
        numbers.insert(number);
    }
  }
  return numbers;
}

std::vector<size_t> read_indices(std::string_view text) {
  std::vector<size_t> indices;
  while (!text.empty()) indices.push_back(to_int(take(text, ',')));
  return indices;
}

// "float,int64;seq:float"
TypeSet read_types(std::string_view text) {
  constexpr std::array<std::string_view, 5> kContainers{"", "seq", "optional", "optional_seq",
                                                        "other"};
  TypeSet types;
  while (!text.empty()) {
    std::string_view group = take(text, ';');
    const std::string_view prefix =
        group.find(':') == std::string_view::npos ? "" : take(group, ':');
    const auto container =
        static_cast<Container>(std::ranges::find(kContainers, prefix) - kContainers.begin());
    if (container == Container::Other) types.add({DType::Undefined, container});
    while (!group.empty()) {
      if (const std::optional<DType> dtype = dtype_from_name(take(group, ',')))
        types.add({*dtype, container});
    }
  }
  return types;
}

// "T@i0,o0=float"
TypeConstraint read_constraint(std::string_view text) {
  TypeConstraint constraint{std::string(take(text, '@'))};
  for (std::string_view arguments = take(text, '='); !arguments.empty();) {
    const std::string_view argument = take(arguments, ',');
    constraint.arguments.push_back(
        {argument.starts_with('o'), static_cast<size_t>(to_int(argument.substr(1)))});
  }
  constraint.types = read_types(text);
  return constraint;
}

std::pair<std::string_view, std::string_view> operator_of(const KernelDef& kernel) {
  return {kernel.domain, kernel.op_type};
}

// The tables are sorted by operator.
std::vector<KernelDef> read_kernels(std::string_view table, int release) {
  std::vector<KernelDef> kernels;
  for (std::string_view row : rows_of(table, release)) {
    const auto field = [&] { return take(row, '\t'); };
    KernelDef kernel{std::string(field()),     std::string(field()),  to_int(field()),
                     to_int(field(), INT_MAX), read_indices(field()), read_indices(field())};
    while (!row.empty()) kernel.constraints.push_back(read_constraint(field()));
    kernels.push_back(std::move(kernel));
  }
  return kernels;
}

std::map<std::string_view, PathRecord> read_paths(int release) {
  constexpr int kOldestOnTheMock = 19;
  std::map<std::string_view, PathRecord> paths;
  for (std::string_view row : rows_of(kPathsTable, std::max(release, kOldestOnTheMock))) {
    PathRecord& path = paths[take(row, '\t')];
    const std::string_view state = take(row, '\t');
    if (state == "slow") path.state = PathRecord::State::IsSlow;
    if (state == "fails") path.state = PathRecord::State::Fails;
    for (const auto count :
         {&Effort::launches, &Effort::uploads, &Effort::downloads, &Effort::waits}) {
      path.fixed.*count = to_int(take(row, '\t'));
      path.for_each_unit.*count = to_int(take(row, '\t'));
    }
  }
  return paths;
}

// Releases are told apart by their second number, since the first has always been 1.
int requested_number(std::string_view version) {
  static const std::regex kVersion(R"(v?(\d{1,4})\.(\d{1,4})(\.\d{1,4}([-+.a-z][-+.\w]{0,40})?)?)");
  std::match_results<std::string_view::iterator> parts;
  if (!std::regex_match(version.begin(), version.end(), parts, kVersion)) {
    throw InputError(fmt::format("'{}' is not a version of ONNX Runtime; write it as {} or {}.1",
                                 version, kDefaultRelease, kDefaultRelease));
  }
  const int major = std::stoi(parts[1]);
  return major == 1 ? std::stoi(parts[2]) : (major == 0 ? 0 : SHRT_MAX);
}

}  // namespace

void Effort::add(const Effort& other, int64_t times) {
  constexpr double kMost = 1e15;
  for (const auto count :
       {&Effort::launches, &Effort::uploads, &Effort::downloads, &Effort::waits}) {
    const double added = static_cast<double>(other.*count) * static_cast<double>(times);
    this->*count = static_cast<int64_t>(std::min(static_cast<double>(this->*count) + added, kMost));
  }
}

Release::Release(int number)
    : name_(fmt::format("1.{}", number)),
      number_(number),
      cuda_kernels_(read_kernels(kCudaTable, number)),
      cpu_kernels_(read_kernels(kCpuTable, number)),
      paths_(read_paths(number)) {
  std::string_view limits = rows_of(kLimitsTable, number).at(0);
  newest_opset_ = to_int(take(limits, '\t'));
  newest_ir_version_ = to_int(limits);
}

const Release& Release::nearest(std::string_view version) {
  const int wanted = requested_number(version);
  const int number =
      std::ranges::min(release_numbers(), {}, [&](int known) { return std::abs(known - wanted); });
  static std::mutex mutex;
  static std::map<int, Release> read_so_far;
  const std::scoped_lock lock(mutex);
  const auto found = read_so_far.find(number);
  return (found != read_so_far.end() ? found : read_so_far.emplace(number, Release(number)).first)
      ->second;
}

std::vector<std::string> Release::names() {
  std::vector<std::string> names;
  for (const int number : release_numbers()) names.push_back(fmt::format("1.{}", number));
  return names;
}

const PathRecord* Release::path(std::string_view name) const {
  const auto found = paths_.find(name);
  return found == paths_.end() ? nullptr : &found->second;
}

const Release* Release::first_to_mend(std::string_view path_name) const {
  for (const int later : release_numbers()) {
    if (later <= number_) continue;
    const std::map<std::string_view, PathRecord> paths = read_paths(later);
    const auto found = paths.find(path_name);
    if (found != paths.end() && found->second.state == PathRecord::State::Runs)
      return &nearest(fmt::format("1.{}", later));
  }
  return nullptr;
}

std::span<const KernelDef> Release::cuda_kernels(std::string_view domain,
                                                 std::string_view op_type) const {
  return std::ranges::equal_range(cuda_kernels_, std::pair(domain, op_type), {}, operator_of);
}

std::span<const KernelDef> Release::cpu_kernels(std::string_view domain,
                                                std::string_view op_type) const {
  return std::ranges::equal_range(cpu_kernels_, std::pair(domain, op_type), {}, operator_of);
}

}  // namespace ortdiag::placement
