#include <array>

#include "ortdiag/passes/pass.hpp"

namespace ortdiag::passes {

std::span<const Pass* const> all_passes() {
  // GroupNorm comes before the passes that would take its Reshapes apart.
  static constexpr std::array kInOrder{
      &kFreezeWeights, &kDeadNodes,     &kShapes,      &kConstants,
      &kDuplicates,    &kGroupNorm,     &kNoOps,       &kBranches,
      &kRepeatLoops,   &kSequences,     &kBatchLoops,  &kSliceAssignment,
      &kTransposes,    &kConvFolding,   &kHardSwish,   &kLayerNorm,
      &kGelu,          &kFp32,          &kDequantize,  &kUnroll,
      &kOpset,         &kQuantizedBias, &kRotary,      &kAttention,
      &kEmbeddings,    &kSkipNorm,      &kRmsNorm,     &kBiasGelu,
      &kChannelsLast,  &kTypes,         &kEquivalents, &kSelect,
      &kHostScalars,   &kGroupNormRows, &kFp16};
  return kInOrder;
}

const OptIn* find_opt_in(std::string_view flag) {
  for (const Pass* pass : all_passes()) {
    if (pass->opt_in.flag == flag) return &pass->opt_in;
  }
  return nullptr;
}

PassSet default_passes() {
  PassSet passes;
  for (const Pass* pass : all_passes()) {
    if (!pass->is_opt_in()) passes.insert(pass);
  }
  return passes;
}

}  // namespace ortdiag::passes
