#pragma once
#include <array>

#include "ortdiag/findings/catalogue.hpp"
#include "ortdiag/findings/findings.hpp"
#include "ortdiag/findings/program.hpp"

namespace ortdiag::findings {

using Findings = std::vector<Finding>;
using ProgramFindings = std::vector<ProgramFinding>;

// Each rule is one file.
struct Rule {
  Explanation about;
  // It is skipped for an observation that offers less. evidence.hpp has the values.
  Needs needs = Needs::Nothing;
  // A rule looks at one model, at a recorded program, or at both.
  void (*check)(const Evidence& evidence, Findings& findings) = nullptr;
  void (*check_program)(const ProgramEvidence& evidence, ProgramFindings& findings) = nullptr;
  // It adds a cause and a remedy to a cost that another finding has counted.
  bool explains_fallback = false;
  // Its message does not name its nodes, so a summary should.
  bool lists_nodes = false;
};

extern const Rule kCastRoundTrips;
extern const Rule kChangingShapes;
extern const Rule kConvolutionBound;
extern const Rule kCpuFallback;
extern const Rule kCpuSpinning;
extern const Rule kCudaGraphBlocked;
extern const Rule kCudaKernelFails;
extern const Rule kCudnnReplanning;
extern const Rule kDecomposedAttention;
extern const Rule kDecomposedGelu;
extern const Rule kDecomposedGroupNorm;
extern const Rule kDecomposedLayerNorm;
extern const Rule kFp16OnCpu;
extern const Rule kFp16Overflow;
extern const Rule kFp64Leak;
extern const Rule kGpuMemory;
extern const Rule kHarmfulOption;
extern const Rule kHiddenSync;
extern const Rule kHostValueCopy;
extern const Rule kInputOnCpu;
extern const Rule kIoCopies;
extern const Rule kKvCacheCopies;
extern const Rule kLaunchBound;
extern const Rule kLayoutTransposes;
extern const Rule kLoopCopies;
extern const Rule kLoopSync;
extern const Rule kNewerRelease;
extern const Rule kNoCudaProvider;
extern const Rule kOpsetMismatch;
extern const Rule kOutputFedBack;
extern const Rule kOutsideOnnxRuntime;
extern const Rule kPlacementDiffers;
extern const Rule kQuantizedOps;
extern const Rule kRepeatedSessions;
extern const Rule kSavedMemcpy;
extern const Rule kShapeArithmetic;
extern const Rule kSliceAssignment;
extern const Rule kSlowKernel;
extern const Rule kWeightsAsInputs;

// In the order of their checks, which may draw on the findings before them.
inline constexpr std::array kAllRules{&kCudaKernelFails,
                                      &kNoCudaProvider,
                                      &kGpuMemory,
                                      &kFp16Overflow,
                                      &kSavedMemcpy,
                                      &kCpuFallback,
                                      &kOpsetMismatch,
                                      &kNewerRelease,
                                      &kQuantizedOps,
                                      &kFp16OnCpu,
                                      &kFp64Leak,
                                      &kHostValueCopy,
                                      &kInputOnCpu,
                                      &kShapeArithmetic,
                                      &kIoCopies,
                                      &kKvCacheCopies,
                                      &kLoopSync,
                                      &kLoopCopies,
                                      &kHiddenSync,
                                      &kDecomposedGroupNorm,
                                      &kDecomposedLayerNorm,
                                      &kDecomposedGelu,
                                      &kDecomposedAttention,
                                      &kCastRoundTrips,
                                      &kSliceAssignment,
                                      &kWeightsAsInputs,
                                      &kLayoutTransposes,
                                      &kSlowKernel,
                                      &kConvolutionBound,
                                      &kCudnnReplanning,
                                      &kLaunchBound,
                                      &kCudaGraphBlocked,
                                      &kCpuSpinning,
                                      &kPlacementDiffers,
                                      &kRepeatedSessions,
                                      &kChangingShapes,
                                      &kOutputFedBack,
                                      &kHarmfulOption,
                                      &kOutsideOnnxRuntime};

// Adds to each remedy the `ortdiag rewrite` command that a dry run shows to help.
void suggest_rewrites(Findings& findings, const graph::Model& model,
                      const placement::Release& release, const passes::Services& services,
                      const std::string& model_word);

std::span<const Explanation> explained_reasons();
std::span<const Explanation> explained_messages();

}  // namespace ortdiag::findings
