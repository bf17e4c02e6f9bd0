/* A stand-in for CUDA, cuBLAS and cuDNN that computes nothing and reports each call to one
 * observer. It includes no NVIDIA header, so that it builds with no toolkit and fits CUDA 11 to 13.
 *
 * A function here declares only the leading parameters that it reads. On x86-64 the caller may pass
 * more. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* The parameters before one that is read must be declared too, and their names say what they are.
 */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Success is zero in all of NVIDIA's libraries. The errors are those of cudaError_t and CUresult.
 */
enum {
  kSuccess = 0,
  kOutOfMemory = 2,
  kInvalidConfiguration = 9,
  kNoDevice = 100,
  kNoContext = 201,
  kNotWhileCapturing = 900,
};

/* As cudaMemoryType. */
enum Memory { kPageable, kPinned, kDevice };

enum Kind {
  kOther,
  kKernel,
  kLibrary,
  kPlan,
  kUpload,
  kDownload,
  kDeviceCopy,
  kMemset,
  kSync,
  kAllocate,
  kGraph,
};

/* In nanoseconds of CLOCK_REALTIME, which both CUPTI and ONNX Runtime's profiler use. */
struct Interval {
  uint64_t begin;
  uint64_t end;
};

struct Graph {
  uint32_t id;
  size_t count;
  struct Call* calls;
};

struct Call {
  const char* api;
  /* A kernel's mangled name, or a library call's problem. */
  const char* detail;
  enum Kind kind;
  /* Whether the host waits for the stream, by CUDA's documented rules. */
  int blocks;
  int waits_for_default_stream;
  unsigned grid[3];
  unsigned block[3];
  size_t bytes;
  enum Memory source;
  enum Memory target;
  int is_async;
  /* The error that the call returns. A call that fails does no work. */
  int status;
  /* The work that a call of the kind kGraph launches. */
  struct Graph graph;
  struct Interval on_host;
  /* Zero for a call that gave the device nothing to do. */
  struct Interval on_device;
};

extern void (*_Atomic mock_observer)(const struct Call*);

/* calls.c. Each returns the status that the mocked function is to return. */
int mock_report(struct Call call);
int mock_succeed(const char* api);
int mock_fail(const char* api, int error);
int mock_make_handle(const char* api, void** handle);
/* As a trace shows it. A library call counts as one kernel, which has the call's name. */
const char* mock_kernel_name(const struct Call* call);

/* device.c */
void mock_bind_context(void);

/* faults.c */
int mock_has_device(void);
void mock_fault_at(const char* kernel);

/* graphs.c */
int mock_is_capturing(void);
void mock_capture(const struct Call* call);

/* memory.c */
size_t mock_total_bytes(void);
size_t mock_free_bytes(void);

/* readback.c */
void mock_read_back(void* to, size_t bytes);
void mock_follow_runs(const struct Call* call);

/* settings.c. A variable that is not set reads as empty, and a wrong one ends the process. */
const char* mock_setting(const char* variable);
_Noreturn void mock_reject_setting(const char* variable);

/* timeline.c */
uint64_t mock_now(void);
void mock_pause_until(uint64_t time);
struct Interval mock_enqueue(const struct Call* call);
void mock_wait_for_stream(void);
void mock_pause_for_planning(void);

/* timings.c */
uint64_t mock_duration(const struct Call* call);
