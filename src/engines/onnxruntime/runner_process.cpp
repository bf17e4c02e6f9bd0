#include "runner_process.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <system_error>

#include "ortdiag/core/channel.hpp"
#include "ortdiag/core/libraries.hpp"
#include "ortdiag/runtime/libraries.hpp"

namespace ortdiag::engines {
namespace {

using runner::Command;
using runner::Message;

constexpr const char* kRunnerLog = "log";

system::ChildProcess start_runner(const system::Installation& installation,
                                  const std::filesystem::path& folder) {
  const std::filesystem::path program = library_folder() / "ortdiag_runner";
  try {
    return system::ChildProcess(
        {{program}, {{"LD_LIBRARY_PATH", installation.search_path}}, folder / kRunnerLog});
  } catch (const std::system_error& error) {
    throw EnvironmentError(
        fmt::format("cannot start {}: {}; install ortdiag again", program.string(), error.what()));
  }
}

// A library that aborts says why just before.
std::string last_line_of(const std::filesystem::path& log) {
  std::ifstream lines(log);
  std::string last;
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) last = line;
  }
  return runtime::plain_message(last);
}

}  // namespace

RunnerProcess::RunnerProcess(const system::Installation& installation, double timeout_seconds)
    : library_(installation.library),
      timeout_seconds_(timeout_seconds),
      child_(start_runner(installation, folder_.path())) {}

std::string RunnerProcess::load() { return call(Command::Load, library_.string()); }

void RunnerProcess::configure(const runner::ProviderOptions& options) {
  call(Command::Configure, options);
}

void RunnerProcess::open(const runner::SessionRequest& request) { call(Command::Open, request); }

void RunnerProcess::feed(const std::vector<inputs::Feed>& feeds, bool on_device) {
  call(Command::Feed, {{"feeds", feeds}, {"on_device", on_device}});
}

runner::Runs RunnerProcess::run(int count, double seconds) {
  return call(Command::Run, runner::RunRequest{count, seconds}, seconds);
}

std::string RunnerProcess::start_trace() { return call(Command::StartTrace); }
runner::TraceResult RunnerProcess::finish_trace() { return call(Command::FinishTrace); }
std::vector<Tensor> RunnerProcess::outputs() { return call(Command::Outputs); }
runner::Machine RunnerProcess::read_machine() { return call(Command::ReadMachine); }

Message RunnerProcess::call(Command command, Message argument, double extra_seconds) {
  Message request{{"command", command}};
  request["argument"] = std::move(argument);
  const Deadline deadline = in_seconds(timeout_seconds_ + extra_seconds);
  std::optional<std::vector<uint8_t>> bytes;
  if (send_message(child_.socket(), Message::to_msgpack(request), deadline))
    bytes = receive_message(child_.socket(), deadline);
  if (!bytes) throw explain_silence(Deadline::clock::now() >= deadline);

  Message reply = Message::from_msgpack(*bytes);
  if (reply.contains("error")) throw Refusal(runtime::plain_message(reply["error"]));
  return std::move(reply["result"]);
}

RunnerLost RunnerProcess::explain_silence(bool is_overdue) {
  if (is_overdue) {
    // This lets it write its profile. Its socket closes when it has ended.
    constexpr double kGraceSeconds = 15;
    child_.send_signal(SIGTERM);
    receive_message(child_.socket(), in_seconds(kGraceSeconds));
    return {fmt::format("gave no answer for {:g} s", timeout_seconds_),
            "raise --timeout or, if a Loop does not end on generated inputs, give real ones with "
            "--input"};
  }
  const int status = child_.wait();
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
    return {"was killed, most likely for want of host memory,", "use a smaller shape"};
  const std::string last_words = last_line_of(folder_.path() / kRunnerLog);
  return {fmt::format("crashed ({}{}{})", system::format_wait_status(status),
                      last_words.empty() ? "" : ": ", last_words),
          "try another release of it, or a lower --level"};
}

}  // namespace ortdiag::engines
