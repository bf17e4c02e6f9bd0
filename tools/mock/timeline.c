/* The device's time. It does one piece of work after another, whichever stream each came on. */
#include <pthread.h>
#include <time.h>

#include "mock.h"

enum { kSecond = 1000000000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t busy_until;

uint64_t mock_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)now.tv_sec * kSecond + now.tv_nsec;
}

/* Sleeping overshoots by tens of microseconds, so the last stretch is spun. */
void mock_pause_until(uint64_t time) {
  enum { kSpunNanoseconds = 200000 };
  const uint64_t waking = time - kSpunNanoseconds;
  const struct timespec alarm = {waking / kSecond, waking % kSecond};
  while (mock_now() + kSpunNanoseconds < time) {
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &alarm, NULL);
  }
  while (mock_now() < time) continue;
}

struct Interval mock_enqueue(const struct Call* call) {
  const uint64_t duration = mock_duration(call);
  pthread_mutex_lock(&lock);
  const uint64_t now = mock_now();
  const uint64_t begin = now > busy_until ? now : busy_until;
  busy_until = begin + duration;
  pthread_mutex_unlock(&lock);
  return (struct Interval){begin, begin + duration};
}

void mock_wait_for_stream(void) {
  pthread_mutex_lock(&lock);
  const uint64_t done = busy_until;
  pthread_mutex_unlock(&lock);
  mock_pause_until(done);
}

/* cuDNN takes far longer to plan a convolution than to launch it. Without this pause, a change of
 * shapes would cost nothing here. */
void mock_pause_for_planning(void) {
  enum { kPlanningNanoseconds = 500000 };
  mock_pause_until(mock_now() + kPlanningNanoseconds);
}
