#pragma once
#include "ortdiag/findings/catalogue.hpp"
#include "ortdiag/findings/findings.hpp"
#include "ortdiag/findings/program.hpp"

namespace ortdiag::findings {

using Findings = std::vector<Finding>;
using ProgramFindings = std::vector<ProgramFinding>;

// Each rule is one file.
struct Rule {
  Explanation about;
  Needs needs = Needs::Nothing;
  // A rule looks at one model, at a recorded program, or at both.
  void (*check)(const Evidence& evidence, Findings& findings) = nullptr;
  void (*check_program)(const ProgramEvidence& evidence, ProgramFindings& findings) = nullptr;
  // It adds a cause and a remedy to a cost that another finding has counted.
  bool explains_fallback = false;
  bool lists_nodes = false;
};

extern const Rule kCastRoundTrips, kConvolutionBound, kCpuFallback, kCpuSpinning, kCudaGraphBlocked,
    kCudaKernelFails, kCudnnReplanning, kDecomposedAttention, kDecomposedGelu, kDecomposedGroupNorm,
    kDecomposedLayerNorm, kFp16OnCpu, kFp16Overflow, kFp64Leak, kGpuMemory, kHiddenSync,
    kHostValueCopy, kInputOnCpu, kIoCopies, kKvCacheCopies, kLaunchBound, kLayoutTransposes,
    kLoopCopies, kLoopSync, kNewerRelease, kNoCudaProvider, kOpsetMismatch, kPlacementDiffers,
    kQuantizedOps, kSavedMemcpy, kShapeArithmetic, kSliceAssignment, kSlowKernel, kWeightsAsInputs;
extern const Rule kChangingShapes, kHarmfulOption, kOutputFedBack, kOutsideOnnxRuntime,
    kRepeatedSessions;

// In the order of their checks, which may draw on the findings before them.
std::span<const Rule* const> rules();

// Adds to each remedy the `ortdiag rewrite` command that a dry run shows to help.
void suggest_rewrites(Findings& findings, const graph::Model& model,
                      const placement::Release& release, const passes::Services& services,
                      const std::string& model_word);

std::span<const Explanation> explained_reasons();
std::span<const Explanation> explained_messages();

}  // namespace ortdiag::findings
