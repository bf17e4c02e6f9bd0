#pragma once
#include <optional>
#include <string>
#include <vector>

#include "ortdiag/findings/causes.hpp"
#include "ortdiag/graph/shapes.hpp"
#include "ortdiag/timeline/breakdown.hpp"

namespace ortdiag::findings {

enum class Severity : uint8_t { Info, Warning, Error };

struct Finding {
  std::string code;
  Severity severity = Severity::Info;
  std::vector<std::string> nodes;
  std::string message;
  std::string remedy;  // As in Markdown, lines indented by four spaces are code.
  std::optional<double> cost_us;
  std::string headline;             // What the time goes to, in a few words.
  std::vector<std::string> passes;  // Those of `ortdiag rewrite` that a dry run showed to help.
};

struct Endpoint {
  std::string name;
  timeline::Shaped tensor;
};

// All that a finding may draw on. Its times are a GPU's, measured or estimated; never the host back end's.
struct Evidence {
  const placement::Placement& placement;
  const graph::Graph& original;
  const graph::Shapes& shapes;  // Symbolic, for the placed graph.
  const Causes& causes;
  const timeline::Survey& survey;
  const std::vector<timeline::NodeTotals>& totals;
  const timeline::Breakdown& time;
  bool is_measured = false;
  double latency_us = 0;
  std::vector<Endpoint> inputs;
  // Nodes that are on the CPU with the optimizers off, and gone with them on.
  std::vector<graph::Node> optimized_away;
  std::optional<double> busy_cores;

  const graph::Graph& graph() const { return placement.graph(); }
};

// Warnings first, each group by falling cost.
std::vector<Finding> find_all(const Evidence& evidence);

// Whether placement is the problem, and where the time goes.
std::string verdict(const Evidence& evidence, const std::vector<Finding>& findings);

}  // namespace ortdiag::findings
