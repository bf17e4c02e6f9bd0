// A double of cuBLAS: the column-major definition, written out.
#include <cublas_v2.h>

#include <algorithm>

#include "gpu.hpp"

namespace {

struct Matrix {
  int leading;
  int rows;  // As stored.
  int columns;
  bool transposed;

  size_t extent() const {
    return rows == 0 || columns == 0 ? 0 : static_cast<size_t>(columns - 1) * leading + rows;
  }
  bool is_valid() const { return leading >= std::max(rows, 1); }
  size_t at(size_t row, size_t column) const {
    return transposed ? row * leading + column : column * leading + row;
  }
};

Matrix operand(int leading, int rows, int columns, cublasOperation_t operation) {
  return operation == CUBLAS_OP_N ? Matrix{leading, rows, columns, false}
                                  : Matrix{leading, columns, rows, true};
}

// The three matrices of one product of a batch.
struct Addresses {
  const void* a;
  const void* b;
  void* c;
};

struct Product {
  cublasOperation_t op_a, op_b;
  int m, n, k;
  const void* alpha;
  int lda, ldb;
  const void* beta;
  int ldc;
  cudaDataType type;

  // `locate` is called when the stream gets there, since the addresses may be on the device too.
  cublasStatus_t queue(int batch, const std::function<Addresses(int)>& locate) const {
    const Matrix a = operand(lda, m, k, op_a);
    const Matrix b = operand(ldb, k, n, op_b);
    const Matrix c = operand(ldc, m, n, CUBLAS_OP_N);
    if (!a.is_valid() || !b.is_valid() || !c.is_valid()) return CUBLAS_STATUS_INVALID_VALUE;
    const double scale =
        emulator::scalar(alpha, type) * (emulator::controls().corrupt_products ? -1 : 1);
    const double kept = emulator::scalar(beta, type);
    emulator::queue(emulator::Work::Kernel, [=, *this] {
      for (int i = 0; i < batch; ++i) {
        const Addresses at = locate(i);
        const std::vector<double> left = emulator::read(at.a, a.extent(), type);
        const std::vector<double> right = emulator::read(at.b, b.extent(), type);
        std::vector<double> result = emulator::read(at.c, c.extent(), type);
        for (int cell = 0; cell < m * n; ++cell) {
          double sum = 0;
          for (int j = 0; j < k; ++j) sum += left[a.at(cell % m, j)] * right[b.at(j, cell / m)];
          double& out = result[c.at(cell % m, cell / m)];
          out = scale * sum + (kept == 0 ? 0 : kept * out);
        }
        emulator::write(at.c, result, type);
      }
    });
    return CUBLAS_STATUS_SUCCESS;
  }

  template <class T>
  cublasStatus_t strided(const T* a, int64_t a_stride, const T* b, int64_t b_stride, T* c,
                         int64_t c_stride, int batch) const {
    return queue(batch, [=](int i) {
      return Addresses{a + i * a_stride, b + i * b_stride, c + i * c_stride};
    });
  }

  template <class T>
  cublasStatus_t listed(const T* const* a, const T* const* b, T* const* c, int batch) const {
    emulator::require_on_device(static_cast<const void*>(a), batch * sizeof(void*));
    emulator::require_on_device(static_cast<const void*>(b), batch * sizeof(void*));
    emulator::require_on_device(static_cast<const void*>(c), batch * sizeof(void*));
    return queue(batch, [=](int i) {
      for (const void* matrix : std::initializer_list<const void*>{a[i], b[i], c[i]})
        emulator::require(reinterpret_cast<uintptr_t>(matrix) % 16 == 0,
                          "a listed matrix is not aligned");
      return Addresses{a[i], b[i], c[i]};
    });
  }
};

bool is_half_summed_in_float(std::initializer_list<cudaDataType> types,
                             cublasComputeType_t compute) {
  return std::ranges::count(types, CUDA_R_16F) == 3 && compute == CUBLAS_COMPUTE_32F;
}

cublasStatus_t add_matrices(cudaDataType type, const Matrix& a, const void* a_data, double alpha,
                            const Matrix& b, const void* b_data, double beta, const Matrix& c,
                            void* c_data) {
  if (!a.is_valid() || !b.is_valid() || !c.is_valid()) return CUBLAS_STATUS_INVALID_VALUE;
  emulator::queue(emulator::Work::Kernel, [=] {
    const std::vector<double> left = emulator::read(a_data, a.extent(), type);
    const std::vector<double> right = emulator::read(b_data, b.extent(), type);
    std::vector<double> result(c.extent());
    for (int row = 0; row < c.rows; ++row) {
      for (int column = 0; column < c.columns; ++column) {
        const double added = beta == 0 ? 0 : beta * right[b.at(row, column)];
        result[c.at(row, column)] = alpha * left[a.at(row, column)] + added;
      }
    }
    emulator::write(c_data, result, type);
  });
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t copy_vector(int count, const T* from, int from_step, T* to, int to_step) {
  emulator::require_on_device(to, ((count - size_t{1}) * to_step + 1) * sizeof(T));
  emulator::queue(emulator::Work::Kernel, [=] {
    for (int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
  });
  return CUBLAS_STATUS_SUCCESS;
}

char the_handle;

}  // namespace

extern "C" {

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = reinterpret_cast<cublasHandle_t>(&the_handle);
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasDestroy(cublasHandle_t /*handle*/) { return CUBLAS_STATUS_SUCCESS; }
cublasStatus_t cublasSetStream(cublasHandle_t /*handle*/, cudaStream_t /*stream*/) {
  return CUBLAS_STATUS_SUCCESS;
}
const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "an emulated error"; }
cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t /*mode*/) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t /*handle*/, cublasOperation_t op_a,
                                          cublasOperation_t op_b, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType a_type,
                                          int lda, long long a_stride, const void* b,
                                          cudaDataType b_type, int ldb, long long b_stride,
                                          const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int batch,
                                          cublasComputeType_t compute, cublasGemmAlgo_t /*algo*/) {
  if (!is_half_summed_in_float({a_type, b_type, c_type}, compute))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return Product{op_a, op_b, m, n, k, alpha, lda, ldb, beta, ldc, CUDA_R_16F}.strided(
      static_cast<const uint16_t*>(a), a_stride, static_cast<const uint16_t*>(b), b_stride,
      static_cast<uint16_t*>(c), c_stride, batch);
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                            int m, int n, int k, const void* alpha, const void* a,
                            cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                            int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t algo) {
  return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                    b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algo);
}

cublasStatus_t cublasGemmBatchedEx(cublasHandle_t /*handle*/, cublasOperation_t op_a,
                                   cublasOperation_t op_b, int m, int n, int k, const void* alpha,
                                   const void* const* a, cudaDataType a_type, int lda,
                                   const void* const* b, cudaDataType b_type, int ldb,
                                   const void* beta, void* const* c, cudaDataType c_type, int ldc,
                                   int batch, cublasComputeType_t compute,
                                   cublasGemmAlgo_t /*algo*/) {
  if (!is_half_summed_in_float({a_type, b_type, c_type}, compute))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  return Product{op_a, op_b, m, n, k, alpha, lda, ldb, beta, ldc, CUDA_R_16F}.listed(a, b, c,
                                                                                     batch);
}

// cuBLAS has these once for float, under the letter S, and once for double, under D.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_ROUTINES(LETTER, T, TYPE)                                                          \
  cublasStatus_t cublas##LETTER##gemm_v2(                                                         \
      cublasHandle_t, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,        \
      const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c, int ldc) {   \
    return Product{op_a, op_b, m, n, k, alpha, lda, ldb, beta, ldc, TYPE}.strided(a, 0, b, 0, c,  \
                                                                                  0, 1);          \
  }                                                                                               \
  cublasStatus_t cublas##LETTER##gemmStridedBatched(                                              \
      cublasHandle_t, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,        \
      const T* alpha, const T* a, int lda, long long a_stride, const T* b, int ldb,               \
      long long b_stride, const T* beta, T* c, int ldc, long long c_stride, int batch) {          \
    return Product{op_a, op_b, m, n, k, alpha, lda, ldb, beta, ldc, TYPE}.strided(                \
        a, a_stride, b, b_stride, c, c_stride, batch);                                            \
  }                                                                                               \
  cublasStatus_t cublas##LETTER##gemmBatched(                                                     \
      cublasHandle_t, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,        \
      const T* alpha, const T* const* a, int lda, const T* const* b, int ldb, const T* beta,      \
      T* const* c, int ldc, int batch) {                                                          \
    return Product{op_a, op_b, m, n, k, alpha, lda, ldb, beta, ldc, TYPE}.listed(a, b, c, batch); \
  }                                                                                               \
  cublasStatus_t cublas##LETTER##geam(                                                            \
      cublasHandle_t, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n,               \
      const T* alpha, const T* a, int lda, const T* beta, const T* b, int ldb, T* c, int ldc) {   \
    return add_matrices(TYPE, operand(lda, m, n, op_a), a, *alpha, operand(ldb, m, n, op_b), b,   \
                        *beta, operand(ldc, m, n, CUBLAS_OP_N), c);                               \
  }                                                                                               \
  cublasStatus_t cublas##LETTER##copy_v2(cublasHandle_t, int count, const T* from, int from_step, \
                                         T* to, int to_step) {                                    \
    return copy_vector(count, from, from_step, to, to_step);                                      \
  }
// NOLINTEND(bugprone-macro-parentheses)
DEFINE_ROUTINES(S, float, CUDA_R_32F)
DEFINE_ROUTINES(D, double, CUDA_R_64F)
}
