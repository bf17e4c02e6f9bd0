#pragma once
#include <array>
#include <map>

#include "cudnn_graph.hpp"
#include "device.hpp"
#include "ortdiag/core/dtype.hpp"

namespace ortdiag::cuda {

// Shapes are channels-first. The groups follow from the weight's shape.
struct ConvolutionProblem {
  DType dtype = DType::Float;
  bool transposed = false;
  Shape input;
  Shape weight;
  Shape output;
  Shape pads_before;
  Shape pads_after;
  Shape strides;
  Shape dilations;
  bool channels_last = false;  // In memory, of all three tensors.
  int64_t alignment = 16;      // In bytes, of all three tensors.
};

// As in ONNX Runtime, a 1-D convolution runs as 2-D with a trailing axis of length 1.
ConvolutionProblem at_least_2d(ConvolutionProblem problem);

// One convolution, planned through cuDNN's graph API.
class ConvolutionPlan {
 public:
  struct Arguments {
    void* input;
    void* weight;
    void* output;
  };

  // With autotuning on, the candidates are timed on `arguments`.
  ConvolutionPlan(Device& device, ConvolutionProblem problem, const Arguments& arguments);
  void run(Device& device, const Arguments& arguments);

 private:
  struct Engine {
    Descriptor config;
    Descriptor plan;
    int64_t workspace_bytes = 0;
  };
  Engine choose_engine(Device& device, const Arguments& arguments) const;
  std::vector<Engine> engines(const Device& device, cudnnBackendHeurMode_t mode,
                              bool allows_tensor_cores, size_t wanted) const;
  static Engine fastest(Device& device, std::vector<Engine> candidates, const Arguments& arguments);

  ConvolutionProblem problem_;
  std::vector<Descriptor> parts_;  // Ends with the operation graph, which refers to the others.
  Engine engine_;
  std::map<std::array<void*, 4>, Descriptor> bindings_;
};

}  // namespace ortdiag::cuda
