// Element types on the GPU: how they are computed with, loaded in bulk and chosen at run time.
#pragma once
#include <cuda_fp16.h>
#include <algorithm>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "ortdiag/core/dtype.hpp"

struct __nv_bfloat16;

namespace ortdiag::cuda {

// Narrow floats are only stored; arithmetic happens in float.
template <class T>
using Wide = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

template <class T>
__host__ __device__ Wide<T> widen(T value) {
  return static_cast<Wide<T>>(value);
}

// N neighbouring elements, moved by one load or store.
template <class T, int N>
struct alignas(sizeof(T) * N > 16 ? 16 : sizeof(T) * N) Pack {
  T lanes[N];
  __host__ __device__ T& operator[](int i) { return lanes[i]; }
  __host__ __device__ const T& operator[](int i) const { return lanes[i]; }
};

// The pack length that fills a 16-byte access for the widest of the types.
template <class... T>
constexpr int kLanes = 16 / static_cast<int>(std::max({sizeof(T)...}));

template <int N, class T>
__device__ Pack<T, N> load(const T* address) {
  return *reinterpret_cast<const Pack<T, N>*>(address);
}
template <class T, int N>
__device__ void store(T* address, const Pack<T, N>& pack) {
  if constexpr (sizeof pack == sizeof(uint4)) {
    // The plain store with its default caching, spelled so that the compiler cannot split it into
    // one for each lane.
    uint4 word;
    std::memcpy(&word, &pack, sizeof word);
    __stwb(reinterpret_cast<uint4*>(address), word);
  } else {
    *reinterpret_cast<Pack<T, N>*>(address) = pack;
  }
}

// Null counts as aligned.
template <class... T>
bool aligned(const T*... addresses) {
  return ((reinterpret_cast<uintptr_t>(addresses) % 16 == 0) && ...);
}

template <class T>
constexpr T kLowest = std::is_floating_point_v<T> ? -std::numeric_limits<T>::infinity()
                                                  : std::numeric_limits<T>::lowest();
template <class T>
constexpr T kHighest = std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity()
                                                   : std::numeric_limits<T>::max();

// The hardware's exponential and reciprocal are within a few units in the last place. The exact
// ones would make float16 kernels wait for arithmetic rather than for memory.
__device__ inline float quick_exp(float x) { return __expf(x); }
__device__ inline double quick_exp(double x) { return std::exp(x); }
__device__ inline float sigmoid(float x) { return __fdividef(1.0F, 1.0F + __expf(-x)); }
__device__ inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// Both pass a NaN on, as ONNX asks.
struct Larger {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a >= b || a != a ? a : b;
  }
};
struct Smaller {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a <= b || a != a ? a : b;
  }
};
struct Plus {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

template <class T>
constexpr DType kDType = DType::Undefined;
// clang-format off
template <> inline constexpr DType kDType<float> = DType::Float;
template <> inline constexpr DType kDType<double> = DType::Double;
template <> inline constexpr DType kDType<__half> = DType::Float16;
template <> inline constexpr DType kDType<__nv_bfloat16> = DType::Bfloat16;
template <> inline constexpr DType kDType<bool> = DType::Bool;
template <> inline constexpr DType kDType<int8_t> = DType::Int8;
template <> inline constexpr DType kDType<uint8_t> = DType::Uint8;
template <> inline constexpr DType kDType<int16_t> = DType::Int16;
template <> inline constexpr DType kDType<int32_t> = DType::Int32;
template <> inline constexpr DType kDType<int64_t> = DType::Int64;
// clang-format on

template <class T, class Use>
bool use_if_it_is(DType dtype, Use& use) {
  if (dtype != kDType<T>) return false;
  use.template operator()<T>();
  return true;
}

template <class... T>
struct Types {
  // Calls use.operator()<T>() for the T that is `dtype`.
  template <class Use>
  static void dispatch(DType dtype, Use use) {
    const bool found = (use_if_it_is<T>(dtype, use) || ...);
    if (!found)
      throw std::logic_error("the table of supported ops promises a kernel for " +
                             std::string(name(dtype)));
  }
};
using Halves = Types<float, __half>;
using Floats = Types<float, __half, double>;
using Numbers = Types<float, __half, double, int32_t, int64_t>;

// For kernels that only move elements: calls use.operator()<T>() with an unsigned T of that size.
template <class Use>
void dispatch_size(size_t bytes, Use use) {
  switch (bytes) {
    case 1: return use.template operator()<uint8_t>();
    case 2: return use.template operator()<uint16_t>();
    case 4: return use.template operator()<uint32_t>();
    case 8: return use.template operator()<uint64_t>();
    default:
      throw std::logic_error("no kernel moves elements of " + std::to_string(bytes) + " bytes");
  }
}

// The same for runs of bytes, which go in the widest units that divide all the given sizes and
// addresses.
template <class Use>
void dispatch_unit(uintptr_t sizes_and_addresses_ored, Use use) {
  if (sizes_and_addresses_ored % 16 == 0) return use.template operator()<uint4>();
  dispatch_size(sizes_and_addresses_ored & -sizes_and_addresses_ored, use);
}
inline uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace ortdiag::cuda
