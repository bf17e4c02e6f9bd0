// A pass describes itself in its own file. docs/passes.md shows each at work.
#pragma once
#include <set>
#include <span>

#include "ortdiag/core/note.hpp"
#include "ortdiag/graph/graph.hpp"

namespace ortdiag::passes {

struct Context;
struct Proposals;
struct Outcome;

// What the driver holds a pass's changes to. None may add a copy, or real work on the CPU.
enum class Goal : uint8_t {
  Simplify,
  // These wait until nothing is left to simplify.
  FindKernels,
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
  double tolerance =
      0;  // As a share of an output's largest value. 0 if results change only by rounding.
  // A quick test, which spares most models a trial of the pass. Without one, the summary never
  // offers it.
  bool (*could_apply)(const graph::Graph&) = nullptr;
};

constexpr OptIn kFuseFlag{
    .flag = "--fuse",
    .help = "Fuse attention, norms, GELU and embeddings into ONNX Runtime's own operators",
    .gives = "fused layers"};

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

  bool is_opt_in() const { return !opt_in.flag.empty(); }
  bool changes_results() const { return opt_in.tolerance > 0; }
};
using PassSet = std::set<const Pass*>;

extern const Pass kDeadNodes;
extern const Pass kShapes;
extern const Pass kConstants;
extern const Pass kDuplicates;
extern const Pass kGroupNorm;
extern const Pass kNoOps;
extern const Pass kBranches;
extern const Pass kSequences;
extern const Pass kBatchLoops;
extern const Pass kTransposes;
extern const Pass kConvFolding;
extern const Pass kLayerNorm;
extern const Pass kGelu;
extern const Pass kFp32;
extern const Pass kDequantize;
extern const Pass kOpset;
extern const Pass kQuantizedBias;
extern const Pass kTypes;
extern const Pass kEquivalents;
extern const Pass kSelect;
extern const Pass kHostScalars;
extern const Pass kFreezeWeights;
extern const Pass kHardSwish;
extern const Pass kSliceAssignment;
extern const Pass kRepeatLoops;
extern const Pass kUnroll;
extern const Pass kGroupNormRows;
extern const Pass kRotary;
extern const Pass kAttention;
extern const Pass kEmbeddings;
extern const Pass kSkipNorm;
extern const Pass kRmsNorm;
extern const Pass kBiasGelu;
extern const Pass kChannelsLast;
extern const Pass kFp16;

// In the order in which they run.
std::span<const Pass* const> all_passes();
// All but those that need a flag.
PassSet default_passes();
// Null if no pass has that flag.
const OptIn* find_opt_in(std::string_view flag);

}  // namespace ortdiag::passes
