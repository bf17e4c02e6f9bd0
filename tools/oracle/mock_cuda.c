/* The few calls of CUDA, cuBLAS and cuDNN that must do something for ONNX Runtime to create a CUDA session with no
 * GPU; mock_cuda.py adds the rest, which only succeed. "Device" memory is host memory and no kernel ever runs: use it
 * to observe partitioning, never to compute or time. It includes no CUDA header, so that it fits CUDA 11 to 13. */
#include <stdlib.h>
#include <string.h>

enum { kOutOfMemory = 2 };
static const size_t kMemory = 80ull << 30;

/* How cudaDeviceProp begins. */
struct Properties {
  char name[256], identity[28];
  size_t memory, shared_memory_per_block;
  int registers_per_block, warp_size;
  size_t pitch;
  int threads_per_block, block_limits[3], grid_limits[3];
  size_t constant_memory;
  int major, minor;
  size_t texture_alignments[2];
  int multiprocessors[2]; /* The count is the first from CUDA 13 on, and the second before. */
};

int cudaGetDeviceProperties(struct Properties *p) {
  *p = (struct Properties){.name = "Mock GPU", .memory = kMemory, .warp_size = 32, .threads_per_block = 1024,
                           .major = 9, .multiprocessors = {132, 132}};
  return 0;
}
int cudaGetDeviceProperties_v2(struct Properties *p) { return cudaGetDeviceProperties(p); }
int cudaGetDeviceCount(int *count) { *count = 1; return 0; }
int cudaGetDevice(int *device) { *device = 0; return 0; }
int cudaMemGetInfo(size_t *free_bytes, size_t *total) { *free_bytes = *total = kMemory; return 0; }
int cudaMalloc(void **p, size_t n) { return posix_memalign(p, 256, n) ? kOutOfMemory : 0; }
int cudaMallocHost(void **p, size_t n) { return cudaMalloc(p, n); }
int cudaFree(void *p) { free(p); return 0; }
int cudaFreeHost(void *p) { return cudaFree(p); }
int cudaMemcpy(void *to, const void *from, size_t n) { memcpy(to, from, n); return 0; }
int cudaMemcpyAsync(void *to, const void *from, size_t n) { return cudaMemcpy(to, from, n); }

#define MAKES_HANDLE(name) int name(void **handle) { *handle = malloc(1); return 0; }
MAKES_HANDLE(cudaStreamCreate)
MAKES_HANDLE(cudaStreamCreateWithFlags)
MAKES_HANDLE(cublasCreate_v2)
MAKES_HANDLE(cublasLtCreate)
MAKES_HANDLE(cudnnCreate)
