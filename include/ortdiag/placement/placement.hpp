#pragma once
#include <optional>
#include <string>
#include <vector>

#include "ortdiag/core/note.hpp"
#include "ortdiag/graph/model.hpp"
#include "ortdiag/placement/kernel_table.hpp"
#include "ortdiag/placement/rules.hpp"

namespace ortdiag::placement {

// ONNX Runtime's graph optimization level.
enum class Level : uint8_t { None, Basic, Extended, All };

struct PlacedNode {
  std::optional<Fallback> fallback;  // Empty on CUDA.
  bool builtin_kernel = false;       // Whether ortdiag can run it on a GPU.
  bool carries_non_tensors = false;
  // The user's nodes that it was made from, if it is not simply one of them.
  std::vector<std::string> origins;

  // On CUDA: the row that says which of its arguments are in host memory.
  const KernelDef* kernel = nullptr;

  // Only where ONNX Runtime itself ran the node. It may name others than CUDA and the CPU.
  std::string provider;

  bool on_cuda() const { return !fallback; }
  // Whether ortdiag's executor would run it on the CPU, for want of a kernel.
  bool is_detour() const { return on_cuda() && !builtin_kernel && provider.empty(); }
  bool is_shape_arithmetic() const {
    return fallback && fallback->reason == Reason::ShapeArithmetic;
  }
};

// The graph that ONNX Runtime would run, Memcpy nodes included.
struct Placement {
  graph::Model model;
  std::vector<PlacedNode> nodes;  // By NodeId.
  const Release* release = nullptr;
  Notes notes;  // What was guessed or left out.

  const graph::Graph& graph() const { return model.graph(); }
  // The custom operators that ONNX Runtime does not know, as "domain.Op". A model that has any
  // cannot be run.
  std::vector<std::string> unknown_operators() const;
  // Whether the model has the operators that ONNX Runtime makes for the CPU alone.
  bool is_optimized_for_cpu() const;
};

// A warning, unless `used` is the release that was asked for.
std::optional<Note> note_on_nearest_release(const std::string& asked, const Release& used);

// ONNX Runtime numbers the copy that it makes of a node, as for a change of layout.
std::string name_in_model(const std::string& placed_name);

bool is_memcpy(const Operation& op);
// The name, in the user's model, of what a Memcpy node copies.
std::string copied_tensor(const graph::Node& memcpy);

// PlacedNode::origins, for one node of `placed`.
std::vector<std::string> trace_origins(const graph::Graph& original, const graph::Graph& placed,
                                       graph::NodeId id);

}  // namespace ortdiag::placement
