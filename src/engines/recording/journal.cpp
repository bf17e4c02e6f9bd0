#include "journal.hpp"

#include <fstream>

#include "../running.hpp"

namespace ortdiag::engines {
namespace {

using observation::RunGroup;
using observation::SessionSetup;

// The recorder writes null for what it does not know, or leaves it out.
template <class T>
T field_or_empty(const nlohmann::json& entry, const char* key) {
  return entry.contains(key) && !entry[key].is_null() ? entry[key].get<T>() : T();
}

SessionSetup setup_from(const nlohmann::json& entry, const nlohmann::json& process) {
  using observation::Options;
  using Names = std::vector<std::string>;
  const nlohmann::json& described = entry.at("description");
  SessionSetup setup{.python = field_or_empty<std::string>(process, "python"),
                     .ort_version = process.at("onnxruntime"),
                     .available_providers = process.at("available"),
                     .providers = field_or_empty<Names>(described, "providers"),
                     .fallback_error = field_or_empty<std::string>(described, "error"),
                     .asked_cuda_options = field_or_empty<Options>(described, "cuda_options"),
                     .provider_options = field_or_empty<std::map<std::string, Options>>(
                         described, "provider_options"),
                     .session_options = field_or_empty<Options>(described, "session_options"),
                     .environment = field_or_empty<Options>(described, "environment"),
                     .gpu = field_or_empty<std::string>(entry, "gpu"),
                     .cuda_version = field_or_empty<int>(entry, "cuda_version")};
  if (described.contains("asked")) setup.asked_providers = described["asked"].get<Names>();
  if (const auto model = field_or_empty<nlohmann::json>(described, "model"); !model.is_null()) {
    setup.model = {field_or_empty<std::string>(model, "path"),
                   field_or_empty<std::string>(entry, "copy"), model.at("bytes"),
                   model.at("stamp")};
  }
  return setup;
}

observation::Durations& durations_named(const std::string& kind, RunGroup& group) {
  if (kind == "first") return group.first;
  if (kind == "repeated") return group.repeated;
  return kind == "changed" ? group.changed : group.failed;
}

}  // namespace

void JournalReader::read_process(const std::filesystem::path& journal, const SpoolTable& table) {
  process_ = {};
  std::ifstream lines(journal);
  // A last line with no end is one that the process did not live to finish.
  for (std::string line; std::getline(lines, line) && !lines.eof();)
    read_entry(Entry::parse(line), table);

  for (const auto& [setup, count] : process_.most_alive)
    recording_.setups[setup].most_alive += count;
  for (auto& [setup, trace] : process_.traces) {
    observation::SessionTrace& best = recording_.setups[setup].trace;
    if (best.profile_prefix.empty() || trace.runs.size() > best.runs.size())
      best = std::move(trace);
  }

  constexpr size_t kMostCallsInAll = 10'000;
  for (const SpoolTable::Call& saved : table.first_calls()) {
    if (recording_.calls.size() >= kMostCallsInAll) break;
    observation::RecordedCall call = process_.tallies[saved.tally];
    call.thread = saved.thread;
    call.begin = microseconds(saved.begin - start_);
    call.duration = microseconds(saved.duration);
    recording_.calls.push_back(std::move(call));
  }
}

void JournalReader::read_entry(const Entry& entry, const SpoolTable& table) {
  const std::string kind = entry.at("kind");
  if (kind == "process") {
    process_.facts = entry;
    return;
  }
  if (kind == "setup") return read_setup(entry);
  if (kind == "tally") return read_tally(entry, table);

  const size_t setup = process_.setups.at(entry.at("setup"));
  if (kind == "shapes") {
    read_shapes(setup, entry);
  } else if (kind == "fed_back") {
    read_fed_back(setup, entry);
  } else if (kind == "alive") {
    process_.most_alive[setup] = entry.at("count");
  } else if (kind == "run_options") {
    recording_.setups[setup].run_options = entry.at("options");
  } else if (kind == "profile") {
    process_.traces[setup] = {entry.at("prefix"), entry.at("origin")};
  } else if (kind == "untraced") {
    process_.traces[setup].why_not = entry.at("reason");
  } else if (kind == "traced") {
    process_.traces[setup].runs.push_back(
        {group_of(setup, entry.at("shapes")), entry.at("begin"), entry.at("end"),
         entry.at("thread"), entry.at("file"),
         microseconds(entry.at("monotonic_begin").get<int64_t>() - start_)});
  }
}

void JournalReader::read_setup(const Entry& entry) {
  const Entry identity{entry.at("description"), process_.facts.at("python")};
  const auto [known, is_new] =
      setups_by_description_.emplace(identity.dump(), recording_.setups.size());
  if (is_new) recording_.setups.push_back(setup_from(entry, process_.facts));
  process_.setups[entry.at("setup")] = known->second;
}

void JournalReader::read_shapes(size_t setup, const Entry& entry) {
  std::vector<observation::RecordedInput> inputs;
  for (const Entry& input : entry.at("inputs")) {
    inputs.push_back({.name = input.at("name"), .device = input.at("device")});
    if (!input.at("shape").is_null()) inputs.back().shape = input["shape"].get<Shape>();
  }
  std::ranges::sort(inputs, {}, &observation::RecordedInput::name);
  const RunGroup group{.inputs = inputs,
                       .method = entry.at("method"),
                       .has_outputs_on_gpu = entry.at("outputs_on_gpu"),
                       .values = field_or_empty<std::string>(entry, "values")};
  process_.groups[{setup, entry.at("shapes")}] = find_or_add_group(setup, group);
}

void JournalReader::read_tally(const Entry& entry, const SpoolTable& table) {
  const std::string kind = entry.at("of");
  const observation::Durations durations = table.tally(entry.at("tally"));
  observation::RecordedCall& call = process_.tallies[entry.at("tally")];
  call = {.process = process_.facts.at("pid"), .kind = kind};
  if (kind == "gap") return recording_.gaps.add(durations);
  if (kind == "failed creation") return recording_.failed_creations.add(durations);

  const size_t setup = process_.setups.at(entry.at("setup"));
  call.setup = setup;
  if (kind == "creation") return recording_.setups[setup].creation.add(durations);
  const size_t index = group_of(setup, entry.at("shapes"));
  RunGroup& group = recording_.setups[setup].groups[index];
  durations_named(kind, group).add(durations);
  const bool is_steady = kind == "repeated" || kind == "changed";
  if (is_steady && !entry.at("is_profiled")) group.unprofiled.add(durations);
}

void JournalReader::read_fed_back(size_t setup, const Entry& entry) {
  std::vector<observation::FedBack>& known = recording_.setups[setup].fed_back;
  const std::string input = entry.at("input");
  const size_t producer = process_.setups.at(entry.at("producer"));
  const auto is_same = [&](const observation::FedBack& other) {
    return other.input == input && other.producer == producer;
  };
  if (std::ranges::none_of(known, is_same))
    known.push_back({producer, entry.at("output"), input, entry.at("bytes")});
}

size_t JournalReader::group_of(size_t setup, int64_t shapes) {
  const auto known = process_.groups.find({setup, shapes});
  return known != process_.groups.end() ? known->second : find_or_add_group(setup, {});
}

size_t JournalReader::find_or_add_group(size_t setup, RunGroup group) {
  std::vector<RunGroup>& groups = recording_.setups[setup].groups;
  const auto same = std::ranges::find_if(groups, [&](const RunGroup& other) {
    return other.inputs == group.inputs && other.method == group.method &&
           other.has_outputs_on_gpu == group.has_outputs_on_gpu;
  });
  if (same != groups.end()) return same - groups.begin();
  groups.push_back(std::move(group));
  return groups.size() - 1;
}

}  // namespace ortdiag::engines
