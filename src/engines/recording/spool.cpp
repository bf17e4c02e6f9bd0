// Joins what the processes of a program left in the spool.
#include <fmt/format.h>

#include <fstream>
#include <set>

#include "../running.hpp"
#include "journal.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/engines/recording.hpp"
#include "ortdiag/system/library_folders.hpp"

namespace ortdiag::engines {
namespace {

namespace fs = std::filesystem;

// From a process's first call of ONNX Runtime to its last, in microseconds of the program.
struct ActiveSpan {
  double begin;
  double end;
  double busy;
};

// Only the sums are known of each process. So where processes overlap, each is taken to be evenly
// busy, and to fill the pauses of the others.
double time_with_any_busy(const std::vector<ActiveSpan>& spans) {
  std::map<double, double> change_of_load;
  for (const auto& [begin, end, busy] : spans) {
    change_of_load[begin] += busy / (end - begin);
    change_of_load[end] -= busy / (end - begin);
  }
  double total = 0;
  double load = 0;
  double last_time = 0;
  for (const auto& [time, change] : change_of_load) {
    total += std::min(load, 1.0) * (time - last_time);
    load += change;
    last_time = time;
  }
  return total;
}

// "model.onnx". Models of one name get their folders too, and setups of one model get a number.
void name_setups(std::vector<observation::SessionSetup>& setups) {
  std::map<fs::path, std::set<fs::path>> paths_by_name;
  for (const observation::SessionSetup& setup : setups) {
    if (setup.model) paths_by_name[setup.model->path.filename()].insert(setup.model->path);
  }
  std::map<std::string, int> uses;
  for (observation::SessionSetup& setup : setups) {
    if (!setup.model) {
      setup.name = "other sessions";
    } else if (const fs::path& path = setup.model->path; path.empty()) {
      setup.name = fmt::format("bytes-{:08x}.onnx", setup.model->stamp);
    } else if (paths_by_name[path.filename()].size() > 1) {
      setup.name = path.parent_path().filename() / path.filename();
    } else {
      setup.name = path.filename();
    }
    if (const int use = ++uses[setup.name]; use > 1) setup.name += fmt::format(" #{}", use);
  }
}

Notes notes_on_spool(const fs::path& spool, const observation::Recording& recording) {
  Notes notes;
  std::ifstream faults(spool / "faults");
  if (std::string fault; std::getline(faults, fault)) {
    notes.push_back(Note::warning(fmt::format(
        "the recorder stopped after a fault of its own ({}). The program went on, and its later "
        "calls count as time outside ONNX Runtime.",
        fault)));
  }
  if (fs::exists(spool / "full")) {
    notes.push_back(Note::warning(fmt::format(
        "only the first {} processes that used ONNX Runtime were recorded.", recording.processes)));
  }
  for (const observation::SessionSetup& setup : recording.setups) {
    for (const Note& note : notes_on_gpu(setup.gpu)) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  return notes;
}

}  // namespace

observation::Recording read_spool(const fs::path& spool,
                                  std::chrono::steady_clock::time_point begin,
                                  std::chrono::steady_clock::time_point end) {
  using enum SpoolTable::Header;
  const int64_t start = std::chrono::nanoseconds(begin.time_since_epoch()).count();
  observation::Recording recording{.total =
                                       microseconds(std::chrono::nanoseconds(end - begin).count())};

  // In the order of their first calls, so that the same program gives the same names.
  std::multimap<int64_t, fs::path> processes;
  for (const fs::path& folder : system::paths_matching(spool, "process-*"))
    processes.emplace(SpoolTable(folder / "table")[FirstBegin], folder);

  JournalReader reader(recording, start);
  std::vector<ActiveSpan> spans;
  for (const auto& [first_begin, folder] : processes) {
    const SpoolTable table(folder / "table");
    reader.read_process(folder / "journal", table);
    if (table[LastEnd] <= first_begin) continue;
    spans.push_back({microseconds(first_begin - start), microseconds(table[LastEnd] - start),
                     microseconds(table[BusyTime])});
    recording.recorder += microseconds(table[RecorderTime]);
    recording.computing += microseconds(table[ComputingTime]);
  }

  recording.processes = std::ssize(processes);
  recording.busy = std::min(time_with_any_busy(spans), recording.total);
  recording.computing = std::min(recording.computing, recording.gaps.total);
  if (!spans.empty()) {
    const double last_end = std::ranges::max(spans, {}, &ActiveSpan::end).end;
    recording.before_first_call = std::max(0.0, spans.front().begin);
    recording.after_last_call = std::max(0.0, recording.total - last_end);
  }
  name_setups(recording.setups);
  recording.notes = notes_on_spool(spool, recording);
  return recording;
}

}  // namespace ortdiag::engines
