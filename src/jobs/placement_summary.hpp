// What a model leaves on the CPU and what it copies, for the table that `rewrite` prints.
#pragma once
#include "ortdiag/placement/placement.hpp"
#include "ortdiag/placement/predict.hpp"
#include "ortdiag/report/rewrite_report.hpp"
#include "services.hpp"

namespace ortdiag::jobs {

struct PlacementSummary {
  struct CpuNode {
    std::string name;
    placement::Fallback fallback;
    const char* remedy;
  };
  struct Copy {
    bool to_device;
    std::vector<std::string> readers;
  };

  report::PlacementCounts counts;
  std::vector<CpuNode> cpu_nodes;
  std::vector<Copy> unexplained_copies;  // Those that no costly CPU node is beside.
};

// As ONNX Runtime places it at its default level. Throws InputError if it refuses the model.
PlacementSummary place_and_count(const graph::Model& model, const Workload& workload);
PlacementSummary count_predicted(const graph::Graph& graph, const placement::Prediction& placed,
                                 const InputShapes& inputs);

}  // namespace ortdiag::jobs
