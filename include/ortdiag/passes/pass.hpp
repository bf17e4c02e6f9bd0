// A pass describes itself in its own file, and docs/passes.md is generated from that.
#pragma once
#include <array>
#include <set>

#include "ortdiag/core/note.hpp"
#include "ortdiag/graph/graph.hpp"

namespace ortdiag::passes {

struct Context;
struct Proposals;
struct Outcome;

// What the driver holds a pass's changes to. None may add a copy, or real work on the CPU.
enum class Goal : uint8_t {
  // The graph gets smaller. The other goals wait until nothing is left to simplify.
  Simplify,
  // A change to the whole graph, such as its opset, that opens the way to more kernels or passes.
  FindKernels,
  // Several nodes become one of ONNX Runtime's own operators.
  Fuse,
  // It adds nodes, so a change must also remove a copy or a CPU node, and cost no time or memory.
  RemoveFallbacks,
  // A change must make the model clearly faster, by the estimate.
  SaveTime,
  // It runs once, on the graph that all the others leave.
  Narrow,
};

// For a pass that changes results by more than rounding, or what the model needs of its user.
struct OptIn {
  std::string_view flag;
  std::string_view help;
  std::string_view gives;  // It follows "rewrite with" in a report, as "float16" does.
  // As a share of an output's largest value. It is 0 if results change only by rounding.
  double tolerance = 0;
  // A quick test, which spares most models a trial of the pass. Without one, the summary never
  // offers it.
  bool (*could_apply)(const graph::Graph&) = nullptr;
};

constexpr OptIn kFuseFlag{
    .flag = "--fuse",
    .help = "Fuse attention, norms, GELU and embeddings into ONNX Runtime's own operators",
    .gives = "fused layers"};

// A graph in ONNX's text syntax that the pass changes.
struct Example {
  int opset = 0;
  std::string_view graph;
};

struct Pass {
  std::string_view name;
  std::string_view summary;
  // What it draws from assumed sizes, if any are assumed. Empty if it needs none.
  std::string_view assumes;
  Goal goal = Goal::Simplify;
  bool prepares_others = false;  // It runs in every trial of another pass.
  OptIn opt_in;
  void (*propose)(const Context&, Proposals&) = nullptr;
  // What the user should know of its work, or of what it left. May be null.
  void (*add_notes)(const Outcome&, Notes&) = nullptr;
  std::string_view details;  // For the manual, in Markdown.
  Example example;

  bool is_opt_in() const { return !opt_in.flag.empty(); }
  bool changes_results() const { return opt_in.tolerance > 0; }
};
using PassSet = std::set<const Pass*>;

extern const Pass kAttention;
extern const Pass kBatchLoops;
extern const Pass kBiasGelu;
extern const Pass kBranches;
extern const Pass kChannelsLast;
extern const Pass kConstants;
extern const Pass kConvFolding;
extern const Pass kDeadNodes;
extern const Pass kDequantize;
extern const Pass kDuplicates;
extern const Pass kEmbeddings;
extern const Pass kEquivalents;
extern const Pass kFp16;
extern const Pass kFp32;
extern const Pass kFreezeWeights;
extern const Pass kGelu;
extern const Pass kGroupNorm;
extern const Pass kGroupNormRows;
extern const Pass kHardSwish;
extern const Pass kHostScalars;
extern const Pass kLayerNorm;
extern const Pass kNoOps;
extern const Pass kOpset;
extern const Pass kQuantizedBias;
extern const Pass kRepeatLoops;
extern const Pass kRmsNorm;
extern const Pass kRotary;
extern const Pass kSelect;
extern const Pass kSequences;
extern const Pass kShapes;
extern const Pass kSkipNorm;
extern const Pass kSliceAssignment;
extern const Pass kTransposes;
extern const Pass kTypes;
extern const Pass kUnroll;

// In the order in which they run. GroupNorm comes before the passes that would take its Reshapes
// apart.
inline constexpr std::array kAllPasses{
    &kFreezeWeights, &kDeadNodes,     &kShapes,      &kConstants,
    &kDuplicates,    &kGroupNorm,     &kNoOps,       &kBranches,
    &kRepeatLoops,   &kSequences,     &kBatchLoops,  &kSliceAssignment,
    &kTransposes,    &kConvFolding,   &kHardSwish,   &kLayerNorm,
    &kGelu,          &kFp32,          &kDequantize,  &kUnroll,
    &kOpset,         &kQuantizedBias, &kRotary,      &kAttention,
    &kEmbeddings,    &kSkipNorm,      &kRmsNorm,     &kBiasGelu,
    &kChannelsLast,  &kTypes,         &kEquivalents, &kSelect,
    &kHostScalars,   &kGroupNormRows, &kFp16};

// All but those that need a flag.
PassSet default_passes();
// Null if no pass has that flag.
const OptIn* find_opt_in(std::string_view flag);

}  // namespace ortdiag::passes
