#include "crash_notice.hpp"

#include <unistd.h>

#include <atomic>
#include <string_view>
#include <tuple>

#include "ortdiag/core/temporary.hpp"

namespace ortdiag::runtime {
namespace {

using Activity = CrashNotice::Activity;

std::atomic<Activity> current_activity = Activity::None;
std::atomic<bool> is_switched_off = false;

void say(std::string_view words) { std::ignore = write(STDERR_FILENO, words.data(), words.size()); }

void explain_crash(int signal) {
  const Activity activity = current_activity;
  say("ortdiag: ONNX Runtime crashed");
  if (signal == SIGFPE) say(" on an integer division, by 0 or of the least integer by -1,");
  if (activity == Activity::Loading)
    say(" while it loaded the model, as it may in your own session; mend the model first\n");
  if (activity == Activity::Optimizing) {
    say(" while it optimized the model, as it may in your own session; try --level none, or "
        "`ortdiag rewrite --no-verify`\n");
  }
  if (activity == Activity::Running) {
    say(" while it ran the model, as it may in your own session; if generated inputs are the "
        "cause, give real ones with --input\n");
  }
  remove_temporary_paths();
  _exit(2);
}

}  // namespace

CrashNotice::CrashNotice(Activity activity) : outer_(current_activity.exchange(activity)) {
  struct sigaction action{};
  action.sa_handler = is_switched_off ? SIG_DFL : explain_crash;
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals.at(i), &action, &previous_.at(i));
}

CrashNotice::~CrashNotice() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
  current_activity = outer_;
}

void CrashNotice::switch_off() { is_switched_off = true; }

}  // namespace ortdiag::runtime
