#include "convolution_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cudnn_tensor.hpp"
#include "ortdiag/core/error.hpp"
#include "scalars.hpp"

namespace ortdiag::cuda {
namespace {

constexpr std::array<int64_t, 3> kTensorIds{1, 2, 3};  // Input, weight and output.
constexpr size_t kMostCandidates = 16;

Shape channels_last_strides(Dims shape) {
  Shape turned = to_shape(shape);
  std::rotate(turned.begin() + 1, turned.begin() + 2, turned.end());
  Shape strides = dense_strides(turned);
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return strides;
}

Descriptor tensor(const ConvolutionProblem& problem, Dims shape, int64_t id) {
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, cudnn_type(problem.dtype))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, shape)
      .set(CUDNN_ATTR_TENSOR_STRIDES,
           problem.channels_last ? channels_last_strides(shape) : dense_strides(shape))
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, problem.alignment)
      .finalized();
}

Descriptor window(const ConvolutionProblem& problem) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE,
           problem.dtype == DType::Double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, std::ssize(problem.strides))
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, problem.dilations)
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, problem.pads_before)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, problem.pads_after)
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, problem.strides)
      .finalized();
}

std::vector<Descriptor> operation_graph(const Device& device, const ConvolutionProblem& problem) {
  std::vector<Descriptor> parts;
  parts.push_back(tensor(problem, problem.input, kTensorIds[0]));
  parts.push_back(tensor(problem, problem.weight, kTensorIds[1]));
  parts.push_back(tensor(problem, problem.output, kTensorIds[2]));
  parts.push_back(window(problem));

  // A transposed convolution is the gradient of a plain one with respect to its input.
  constexpr std::array kForward{CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                                CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC};
  constexpr std::array kBackward{CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                                 CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                                 CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                                 CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC};
  Descriptor operation(problem.transposed
                           ? CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR
                           : CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR);
  for (size_t i = 0; i < kForward.size(); ++i)
    operation.set(problem.transposed ? kBackward[i] : kForward[i], parts[i]);
  // result = alpha * convolution + beta * result. Without them, cuDNN gives zeros in all types but
  // double.
  const auto set_factor = [&](Descriptor::Name name, float value) {
    operation.set_array(name, problem.dtype == DType::Double ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT,
                        1, Scalar(problem.dtype, value).get());
  };
  set_factor(problem.transposed ? CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA
                                : CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
             1);
  set_factor(problem.transposed ? CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA
                                : CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
             0);
  parts.push_back(operation.finalized());

  parts.push_back(Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, parts.back())
                      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, device.cudnn())
                      .finalized());
  return parts;
}

bool uses_tensor_cores(const Descriptor& config) {
  const std::vector<Descriptor> engine =
      config.read_descriptors(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1);
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> room{};
  const auto notes = engine.at(0).read<cudnnBackendNumericalNote_t>(
      CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, room);
  return std::ranges::count(notes, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0;
}

Descriptor bind(const ConvolutionPlan::Arguments& arguments, void* workspace) {
  const std::array pointers{arguments.input, arguments.weight, arguments.output};
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, kTensorIds)
      .set_array(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers.size(),
                 static_cast<const void*>(pointers.data()))
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
      .finalized();
}

}  // namespace

ConvolutionProblem at_least_2d(ConvolutionProblem problem) {
  if (problem.input.size() > 3) return problem;
  for (Shape* ones :
       {&problem.input, &problem.weight, &problem.output, &problem.strides, &problem.dilations})
    ones->push_back(1);
  for (Shape* zeros : {&problem.pads_before, &problem.pads_after}) zeros->push_back(0);
  return problem;
}

ConvolutionPlan::ConvolutionPlan(Device& device, ConvolutionProblem problem,
                                 const Arguments& arguments)
    : problem_(at_least_2d(std::move(problem))),
      parts_(operation_graph(device, problem_)),
      engine_(choose_engine(device, arguments)) {}

ConvolutionPlan::Engine ConvolutionPlan::choose_engine(Device& device,
                                                       const Arguments& arguments) const {
  // ONNX Runtime's default search, EXHAUSTIVE, takes the first plan of heuristic mode B.
  const bool autotune = device.options().autotune;
  std::vector<Engine> candidates;
  const auto search = [&](bool allows_tensor_cores) {
    for (const auto mode : {CUDNN_HEUR_MODE_B, CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
      if (!candidates.empty() && (!autotune || mode == CUDNN_HEUR_MODE_FALLBACK)) break;
      std::ranges::move(engines(device, mode, allows_tensor_cores, autotune ? kMostCandidates : 1),
                        std::back_inserter(candidates));
    }
  };
  // Its use_tf32=0 keeps every type off the tensor cores, float16 too, unless no other plan is
  // left.
  if (!device.options().tf32) search(false);
  if (candidates.empty()) search(true);
  if (candidates.empty()) {
    throw InputError(
        fmt::format("cuDNN has no plan for a convolution of {} with {}; use --device cpu",
                    format_shape(problem_.input), format_shape(problem_.weight)));
  }
  return autotune ? fastest(device, std::move(candidates), arguments)
                  : std::move(candidates.front());
}

std::vector<ConvolutionPlan::Engine> ConvolutionPlan::engines(const Device& device,
                                                              cudnnBackendHeurMode_t mode,
                                                              bool allows_tensor_cores,
                                                              size_t wanted) const {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, parts_.back())
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  if (!heuristic.try_finalize()) return {};

  // Without TF32, the first usable one can be the thirtieth.
  constexpr size_t kMostProposals = 96;
  std::vector<Engine> found;
  for (Descriptor& config : heuristic.read_descriptors(
           CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, kMostProposals)) {
    if (!allows_tensor_cores && uses_tensor_cores(config)) continue;
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, device.cudnn())
        .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, config);
    if (!plan.try_finalize()) continue;
    Engine& engine = found.emplace_back(Engine{std::move(config), std::move(plan)});
    engine.plan.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                     std::span(&engine.workspace_bytes, 1));
    if (found.size() == wanted) break;
  }
  return found;
}

ConvolutionPlan::Engine ConvolutionPlan::fastest(Device& device, std::vector<Engine> candidates,
                                                 const Arguments& arguments) {
  constexpr int kRepeats = 3;
  std::vector<backend::Nanoseconds> times;
  for (const Engine& engine : candidates) {
    try {
      const Buffer workspace = device.buffer(engine.workspace_bytes);
      const Descriptor binding = bind(arguments, workspace.get());
      const auto execute = [&] {
        check(cudnnBackendExecute(device.cudnn(), engine.plan.get(), binding.get()),
              "cudnnBackendExecute");
      };
      execute();
      const Event begin(device.stream());
      for (int i = 0; i < kRepeats; ++i) execute();
      const Event end(device.stream());
      device.synchronize();
      times.push_back(end.since(begin));
    } catch (const EnvironmentError&) {
      times.push_back(INT64_MAX);  // Its workspace does not fit, or it will not run.
    }
  }
  device.arena().free_unused_segments();
  return std::move(candidates[std::ranges::min_element(times) - times.begin()]);
}

void ConvolutionPlan::run(Device& device, const Arguments& arguments) {
  constexpr size_t kMostBindings = 64;
  const Buffer workspace = device.buffer(engine_.workspace_bytes);
  const std::array addresses{arguments.input, arguments.weight, arguments.output, workspace.get()};
  auto binding = bindings_.find(addresses);
  if (binding == bindings_.end()) {
    if (bindings_.size() == kMostBindings) bindings_.clear();
    binding = bindings_.emplace(addresses, bind(arguments, workspace.get())).first;
  }
  device.issued("cudnnBackendExecute",
                cudnnBackendExecute(device.cudnn(), engine_.plan.get(), binding->second.get()));
}

}  // namespace ortdiag::cuda
