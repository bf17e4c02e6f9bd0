#pragma once
#include <deque>
#include <unordered_map>

#include "ortdiag/placement/partitioner.hpp"
#include "ortdiag/placement/placement.hpp"
#include "provider.hpp"

namespace ortdiag::runtime {

// Claims what the CUDA provider would, and notes its reasons. Its kernels are never run.
class IdleProvider : public Provider {
 public:
  using Provider::Provider;

  void claim_nodes(Ort::ConstGraph graph, OrtEpGraphSupportInfo* support) override;
  OrtKernelImpl* make_kernel(Ort::ConstKernelInfo info) override;
  bool aliases_input(const Operation& op) const override;
  void* allocate(size_t /*bytes*/) override { return &never_touched_; }
  void release(void* /*block*/) override {}
  void transfer(const OrtValue* /*from*/, OrtValue* /*to*/, bool /*has_stream*/) override {}
  void wait() override {}

  // For a node of the graph that the session saved.
  placement::PlacedNode placement_of(const graph::Node& node) const;
  // Why CUDA declined a node. Null if it did not.
  const placement::Fallback* reason_for(const std::string& node_name) const;

 private:
  struct MadeKernel {
    ArgumentTypes types;
    const placement::KernelDef* row;
  };

  void note(Ort::ConstNode node, const Operation& op, const placement::Fallback& fallback);
  placement::Fallback reason_for(const graph::Node& node) const;

  std::unordered_map<std::string, placement::Fallback> by_node_name_;
  std::unordered_map<std::string, placement::Fallback> by_output_;
  std::unordered_map<std::string, placement::Fallback> by_op_type_;
  std::unordered_map<std::string, MadeKernel> kernels_;
  std::deque<OrtKernelImpl> idle_kernels_;
  OrtLoopKernelHelper loop_helper_{ORT_API_VERSION, kDoNothing, kSucceed};
  OrtScanKernelHelper scan_helper_{ORT_API_VERSION, kDoNothing, kSucceed};
  alignas(256) char never_touched_ = 0;
};

placement::PlacedNode on_cuda(const graph::Node& node, const ArgumentTypes& types,
                              const placement::KernelDef* row);

}  // namespace ortdiag::runtime
