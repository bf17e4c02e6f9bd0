#pragma once
#include <map>
#include <string_view>

#include "call.hpp"

namespace ortdiag::cuda {

// Implementations by Operation::qualified_type(). backend/cuda_support.cpp says which types reach
// each.
using Registry = std::map<std::string_view, void (*)(Call&)>;

Registry arg_extreme_ops();
Registry attention_ops();
Registry batch_norm_ops();
Registry binary_ops();
Registry block_quantized_ops();
Registry cast_ops();
Registry convolution_ops();
Registry embedding_ops();
Registry fused_convolution_ops();
Registry gather_ops();
Registry generator_ops();
Registry grid_sample_ops();
Registry group_norm_ops();
Registry grouped_attention_ops();
Registry layer_norm_ops();
Registry layout_ops();
Registry matmul_ops();
Registry pad_ops();
Registry pooling_ops();
Registry reduction_ops();
Registry resize_ops();
Registry softmax_ops();
Registry sort_and_scan_ops();
Registry unary_ops();

}  // namespace ortdiag::cuda
