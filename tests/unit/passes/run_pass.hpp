#pragma once
#include "ortdiag/passes/passes.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {

struct PassSetup {
  int opset = 18;
  const char* release = "1.30";
  bool assumes_sizes = false;
  passes::GroupNormForm group_norm = passes::GroupNormForm::Portable;
  // Without this, the pass is tested whether or not it pays at the test's small sizes.
  bool weighs_cost = false;
  bool may_assume = true;
};

// Runs one pass alone on ONNX text. The test fails unless the result gives the original's outputs.
class PassRun {
 public:
  PassRun(const passes::Pass& pass, const std::string& graph_text, const PassSetup& setup = {});

  // One node to a line. Constants are written in place, and new tensors are t1, t2 and so on.
  const std::string& nodes() const { return nodes_; }
  // Whether the nodes are those, however they are indented.
  bool gives(const std::string& expected) const;
  bool has(const std::string& part) const;
  // The nodes' operators, in order.
  const std::string& types() const { return types_; }
  bool changes_nothing() const { return changes_ == 0 && reasons_.empty(); }
  bool declines(const std::string& reason) const;
  int opset() const { return opset_; }

 private:
  std::string nodes_;
  std::string types_;
  std::vector<std::string> reasons_;
  size_t changes_ = 0;
  int opset_ = 0;
};

}  // namespace ortdiag::testing
