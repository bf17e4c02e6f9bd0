/* cuDNN's backend API. Each descriptor gathers a text from its parts, so that a plan can say what
 * it computes. Every graph gets two engines: the first uses tensor cores and the second does not.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mock.h"

/* Of cudnnBackendDescriptorType_t. */
enum { kHeuristic = 4, kForward = 10, kBackwardData = 12, kMatMul = 19 };

/* Of cudnnBackendAttributeName_t. */
enum {
  kPointwiseMode = 0,
  kHeuristicMode = 200,
  kHeuristicGraph = 201,
  kHeuristicResults = 202,
  kConfigurationEngine = 300,
  kConfigurationWorkspace = 303,
  kConfigurationSharedMemory = 304,
  kPlanConfiguration = 401,
  kPlanWorkspace = 402,
  kForwardX = 704,
  kBackwardDy = 711,
  kPointwiseOperator = 750,
  kGraphOperations = 801,
  kGraphEngineCount = 802,
  kTensorLengths = 902,
  kTensorStrides = 903,
  kEngineGraph = 1300,
  kEngineIndex = 1301,
  kEngineNumericalNotes = 1303,
};

enum { kPointwiseAdd = 0, kPointwiseRelu = 100 };
enum { kTensorCoreNote = 0 };
enum { kEngineCount = 2, kTextBytes = 512 };

struct Descriptor {
  int type;
  int heuristic_mode;
  /* Only with several channels do the strides tell one layout from the other. */
  int has_channels;
  int64_t engine;
  char text[kTextBytes];
};

#define APPEND(text, ...) snprintf((text) + strlen(text), kTextBytes - strlen(text), __VA_ARGS__)

static const char* operation_name(int type) {
  switch (type) {
    case kForward: return "conv";
    case kBackwardData: return "dgrad";
    case kMatMul: return "matmul";
    default: return "";
  }
}

static const char* pointwise_name(int mode) {
  switch (mode) {
    case kPointwiseAdd: return "add";
    case kPointwiseRelu: return "relu";
    default: return "pointwise";
  }
}

int cudnnBackendCreateDescriptor(int type, struct Descriptor** made) {
  struct Descriptor* descriptor = calloc(1, sizeof *descriptor);
  descriptor->type = type;
  strcpy(descriptor->text, operation_name(type));
  *made = descriptor;
  return kSuccess;
}

int cudnnBackendDestroyDescriptor(struct Descriptor* descriptor) {
  free(descriptor);
  return kSuccess;
}

static void inherit(struct Descriptor* to, const struct Descriptor* from) {
  to->engine = from->engine;
  strcpy(to->text, from->text);
}

int cudnnBackendSetAttribute(struct Descriptor* to, int attribute, int type, int64_t count,
                             const void* values) {
  const int64_t* numbers = values;
  struct Descriptor* const* parts = values;
  switch (attribute) {
    case kTensorLengths:
      for (int i = 0; i < count; ++i) APPEND(to->text, "%s%ld", i ? "x" : " ", numbers[i]);
      to->has_channels = count > 3 && numbers[1] > 1;
      break;
    case kTensorStrides:
      if (to->has_channels && numbers[1] == 1 && numbers[count - 1] > 1) {
        APPEND(to->text, " channels-last");
      }
      break;
    case kPointwiseMode: APPEND(to->text, "%s", pointwise_name(*(const int*)values)); break;
    case kForwardX:
    case kBackwardDy:
    case kPointwiseOperator:
    case kGraphOperations:
      for (int i = 0; i < count; ++i) APPEND(to->text, "%s%s", i ? " + " : "", parts[i]->text);
      break;
    case kHeuristicGraph:
    case kEngineGraph:
    case kConfigurationEngine:
    case kPlanConfiguration: inherit(to, parts[0]); break;
    case kHeuristicMode: to->heuristic_mode = *(const int*)values; break;
    case kEngineIndex: to->engine = numbers[0]; break;
  }
  return kSuccess;
}

/* A caller that wants none is asking how many there are. */
static int64_t list_engines(const struct Descriptor* heuristic, int64_t wanted,
                            struct Descriptor** configurations) {
  if (wanted <= 0) return kEngineCount;
  const int64_t found = wanted < kEngineCount ? wanted : kEngineCount;
  for (int i = 0; i < found; ++i) {
    inherit(configurations[i], heuristic);
    configurations[i]->engine = i;
  }
  return found;
}

int cudnnBackendGetAttribute(const struct Descriptor* of, int attribute, int type, int64_t wanted,
                             int64_t* count, void* values) {
  struct Descriptor** parts = values;
  int64_t* number = values;
  int64_t found = 1;
  switch (attribute) {
    case kHeuristicResults: found = list_engines(of, wanted, parts); break;
    case kConfigurationEngine: inherit(parts[0], of); break;
    case kEngineNumericalNotes:
      found = of->engine == 0 ? 1 : 0;
      if (found > 0 && wanted > 0 && values) *(int*)values = kTensorCoreNote;
      break;
    case kEngineIndex: *number = of->engine; break;
    case kGraphEngineCount: *number = kEngineCount; break;
    case kConfigurationSharedMemory: *(int32_t*)values = 0; break;
    case kConfigurationWorkspace:
    case kPlanWorkspace: *number = 0; break;
    default: found = 0;
  }
  if (count) *count = found;
  return kSuccess;
}

int cudnnBackendFinalize(const struct Descriptor* descriptor) {
  static const char* const kModes[] = {"instant", "B", "fallback", "A"};
  if (descriptor->type != kHeuristic) return kSuccess;
  char text[kTextBytes] = "";
  APPEND(text, "heuristic %s: %.400s", kModes[descriptor->heuristic_mode % 4], descriptor->text);
  mock_pause_for_planning();
  return mock_report((struct Call){.api = __func__, .detail = text, .kind = kPlan});
}

int cudnnBackendExecute(void* handle, const struct Descriptor* plan) {
  char text[kTextBytes] = "";
  APPEND(text, "%.400s%s", plan->text, plan->engine ? ", no tensor cores" : "");
  return mock_report((struct Call){.api = __func__, .detail = text, .kind = kLibrary});
}
