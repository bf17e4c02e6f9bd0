/* The calls of cuDNN's older API that must answer. None wants a workspace. */
#include <string.h>

#include "mock.h"

size_t cudnnGetVersion(void) { return CUDA_MAJOR == 11 ? 8907 : 91900; }
const char* cudnnGetErrorString(void) { return "mock error"; }
void cudnnGetLastErrorString(char* text) { *text = '\0'; }

int cudnnGetStream(void* handle, void** stream) {
  *stream = NULL;
  return kSuccess;
}

int cudnnDropoutGetStatesSize(void* handle, size_t* bytes) {
  *bytes = 256;
  return kSuccess;
}

int cudnnGetReductionIndicesSize(void* handle, void* op, void* x, void* y, size_t* bytes) {
  *bytes = 0;
  return kSuccess;
}

int cudnnGetReductionWorkspaceSize(void* handle, void* op, void* x, void* y, size_t* bytes) {
  *bytes = 0;
  return kSuccess;
}

int cudnnGetRNNTempSpaceSizes(void* handle, void* rnn, int mode, void* x, size_t* work_bytes,
                              size_t* reserve_bytes) {
  *work_bytes = 0;
  *reserve_bytes = 0;
  return kSuccess;
}

int cudnnGetRNNWeightParams(void* handle, void* rnn, int layer, size_t bytes, void* space, int part,
                            void* matrix_shape, void** matrix, void* bias_shape, void** bias) {
  *matrix = space;
  *bias = space;
  return kSuccess;
}

/* ONNX Runtime asks this only about recurrent weights. */
int cudnnGetTensorNdDescriptor(void* tensor, int wanted, int* type, int* rank, int* lengths,
                               int* strides) {
  for (int i = 0; i < wanted; ++i) {
    lengths[i] = 1;
    strides[i] = 1;
  }
  *type = 0;
  *rank = wanted;
  return kSuccess;
}

int cudnnGetConvolutionForwardWorkspaceSize(void* handle, void* x, void* w, void* op, void* y,
                                            int algorithm, size_t* bytes) {
  *bytes = 0;
  return kSuccess;
}

static int choose_algorithm(const char* api, int* count, void* result) {
  enum { kResultBytes = 48 };
  memset(result, 0, kResultBytes);
  *count = 1;
  mock_pause_for_planning();
  return mock_report((struct Call){.api = api, .kind = kPlan});
}

int cudnnGetConvolutionForwardAlgorithm_v7(void* handle, void* x, void* w, void* op, void* y,
                                           int wanted, int* count, void* result) {
  return choose_algorithm(__func__, count, result);
}

int cudnnFindConvolutionForwardAlgorithmEx(void* handle, void* x, void* x_data, void* w,
                                           void* w_data, void* op, void* y, void* y_data,
                                           int wanted, int* count, void* result) {
  return choose_algorithm(__func__, count, result);
}
