// The lines in a log that bring users here.
#include "rules.hpp"

namespace ortdiag::findings {

std::span<const Explanation> explained_messages() {
  static const std::vector<Explanation> messages{
      {.code = "nodes-not-assigned",
       .title = "\"Some nodes were not assigned to the preferred execution providers\"",
       .finds = "ONNX Runtime logs this warning when it creates a session in which at least one "
                "node is on the CPU.",
       .matters = "By itself it means nothing for speed. Nearly every model with dynamic axes "
                  "sets it off, through shape arithmetic that causes no copy. It reads the same "
                  "for a convolution on the CPU.",
       .remedy = "`ortdiag diagnose MODEL` tells the two apart. If it finds only "
                 "`shape-arithmetic`, ignore the warning or silence it:\n"
                 "    options = ort.SessionOptions()\n"
                 "    options.log_severity_level = 3",
       .cues = {"not assigned", "some nodes"}},
      {.code = "memcpy-nodes-added",
       .title = "\"N Memcpy nodes are added to the graph\"",
       .finds = "ONNX Runtime logs this warning for each graph in which a tensor is made on one "
                "side and read on the other. N counts those tensors, one Memcpy node each.",
       .matters =
           "The count says little. One upload of a scalar takes microseconds; one download of a "
           "feature map stops the GPU and moves megabytes. Inputs, outputs and the copies that "
           "control flow makes are not counted. Any Memcpy node rules out CUDA graphs.",
       .remedy = "`ortdiag diagnose MODEL` lists each copy with its size and the node that causes "
                 "it. See `cpu-fallback` and `host-value-copy`.",
       .cues = {"memcpy"}},
      {.code = "force-fallback",
       .title = "\"Force fallback to CPU execution for node\"",
       .finds =
           "ONNX Runtime logs this, at the info level, for each node that CUDA could run but that "
           "it moves to the CPU on purpose. Newer releases go on: \"because the CPU execution path "
           "is deemed faster than overhead involved with execution on other EPs\".",
       .matters = "These nodes compute sizes from a Shape, typically Gather, Unsqueeze and Concat "
                  "before a Reshape. On the GPU each would cost a launch, and the result would "
                  "have to be downloaded. They are almost never why a model is slow.",
       .remedy = "Leave them. `ortdiag diagnose MODEL` shows whether they cause a copy, and where "
                 "the time goes. See `shape-arithmetic`.",
       .cues = {"force fallback", "fallback to cpu", "deemed faster"}},
      {.code = "kernel-not-found",
       .title = "\"CUDA kernel not found in registries for Op type\"",
       .finds = "ONNX Runtime logs this, at the info level, for each node for which the CUDA "
                "provider finds no kernel.",
       .matters = "The line does not say why. There may be no kernel for the operator at all, none "
                  "at the model's opset, or none for the node's types. The node runs on the CPU, "
                  "unless it is a function that is expanded.",
       .remedy = "`ortdiag diagnose MODEL` gives the reason: `no-kernel`, `no-kernel-for-opset` or "
                 "`no-kernel-for-type`.",
       .cues = {"kernel not found in registries"}},
      {.code = "conv-fallback-mode",
       .title = "\"running in Fallback mode. May be extremely slow\"",
       .finds = "ONNX Runtime logs this for a convolution that it plans with cuDNN's fallback "
                "heuristic, which the provider option `cudnn_conv_algo_search` selects when it is "
                "DEFAULT.",
       .matters =
           "The node stays on the GPU, but with a general kernel that can be many times slower.",
       .remedy = "Leave that option out, or set it to HEURISTIC.",
       .cues = {"fallback mode"}},
      {.code = "no-provider",
       .title = "\"Could not find an implementation for\" or \"Provider type for ... is not set\"",
       .finds = "ONNX Runtime refuses to create a session if no provider has a kernel for a node "
                "at its opset and types. The number in brackets is the operator's opset.",
       .matters = "It is most often bfloat16, float64 or a small integer type, or an opset newer "
                  "than the release.",
       .remedy = "`ortdiag diagnose MODEL --ort RELEASE` names the node and what it lacks, and "
                 "says whether a newer release or a rewrite would run it.",
       .cues = {"could not find an implementation for", "provider type for",
                "failed to find kernel for", "not_implemented"}},
      {.code = "cudnn-not-supported",
       .title = "\"CUDNN_STATUS_NOT_SUPPORTED\" or \"CUDNN_STATUS_BAD_PARAM\"",
       .finds =
           "cuDNN refused a node's sizes when it ran. The text after `expr=` names the routine.",
       .matters = "The usual causes are a batch over 65,535 in pooling, a tensor of 2^31 elements "
                  "or more, and an empty tensor. ONNX Runtime does not then fall back to the CPU.",
       .remedy =
           "`ortdiag diagnose MODEL --dim ...` at the failing sizes gives each node's shape, and "
           "`cuda-kernel-fails` for the limits that it knows. Run a part of the batch at a time.",
       .cues = {"cudnn_status_not_supported", "cudnn_status_bad_param", "cudnn_fe failure"}},
      {.code = "cannot-constant-fold",
       .title = "\"Could not find a CPU kernel and hence can't constant fold\"",
       .finds = "ONNX Runtime computes constant nodes once, on the CPU, and logs this if the CPU "
                "has no kernel for the node's type. That is most often float16.",
       .matters = "The node then runs on the GPU in every run, with the right result. It costs a "
                  "launch, or more if its tensors are large.",
       .remedy = "Fold constants before converting to float16, as `ortdiag rewrite` does. `ortdiag "
                 "diagnose MODEL` gives the node's time.",
       .cues = {"can't constant fold", "cant constant fold", "could not find a cpu kernel"}},
      {.code = "no-kernel-image",
       .title = "\"no kernel image is available for execution on the device\"",
       .finds = "The CUDA provider was not compiled for this GPU's architecture.",
       .matters =
           "The session loads, and fails at its first kernel. The RTX 50 series needs a build for "
           "CUDA 12.8 or later, and builds for CUDA 13 leave out the V100 and older cards.",
       .remedy = "Install a newer onnxruntime-gpu for a new card, or one before 1.27 for an old "
                 "card. `ortdiag doctor` shows the card and the release.",
       .cues = {"no kernel image", "cudaerrornokernelimagefordevice",
                "cudaerrorunsupportedptxversion", "compiled with an unsupported toolchain"}},
      {.code = "device=cpu",
       .title = "device=cpu in a PyTorch export log",
       .finds =
           "With `verbose=True`, torch.onnx.export prints each value of the traced graph with the "
           "device that it was on during tracing, as in `Long(device=cpu) = onnx::Gather(...)`. "
           "Sizes and constants are on the CPU even if the model is on the GPU.",
       .matters = "It has no effect on where anything runs. An ONNX file holds no devices; ONNX "
                  "Runtime places each node when it creates the session. Calling `.cuda()` before "
                  "the export does not change the placement.",
       .remedy = "Nothing to change. `ortdiag diagnose MODEL` gives the real placement.",
       .cues = {"device=cpu", "device='cpu'", "device-cpu", "device = cpu"}},
  };
  return messages;
}

}  // namespace ortdiag::findings
