#include "placed_as_run.hpp"

#include <map>

#include "ortdiag/placement/placed_shapes.hpp"

namespace ortdiag::engines {
namespace {

using placement::PlacedNode;

// Finds the same node in the prediction. The names that optimizers make up differ between releases,
// but a fused node mostly keeps the name of its result.
class PredictedNodes {
 public:
  explicit PredictedNodes(const PlacedModel* prediction) {
    if (!prediction) return;
    const placement::Placement& placed = prediction->placement;
    for (graph::NodeId id = 0; id < placed.nodes.size(); ++id) {
      const graph::Node& node = placed.graph().node(id);
      by_output_[{node.op.type, node.output()}] = &placed.nodes[id];
      by_name_[{node.op.type, node.name}] = &placed.nodes[id];
    }
  }

  const PlacedNode* find(const graph::Node& node) const {
    if (const auto predicted = by_output_.find({node.op.type, node.output()});
        predicted != by_output_.end())
      return predicted->second;
    const auto predicted = by_name_.find({node.op.type, node.name});
    return predicted == by_name_.end() ? nullptr : predicted->second;
  }

 private:
  std::map<std::pair<std::string, std::string>, const PlacedNode*> by_output_;
  std::map<std::pair<std::string, std::string>, const PlacedNode*> by_name_;
};

}  // namespace

std::optional<ProfiledModel> place_as_run(const Profile& profile, const graph::Model& saved,
                                          const graph::Model& original,
                                          const PlacedModel* prediction) {
  const graph::Graph& graph = saved.graph();
  ProfiledModel result{
      {.placement = {saved}, .shapes = placement::infer_placed_shapes(graph, original.graph())}};
  if (prediction) result.placed.optimized_away = prediction->optimized_away;

  std::vector<PlacedNode>& nodes = result.placed.placement.nodes;
  const PredictedNodes predictions(prediction);
  for (graph::NodeId id = 0; id < graph.nodes().size(); ++id) {
    const PlacedNode* predicted = predictions.find(graph.node(id));
    PlacedNode& node = nodes.emplace_back(predicted ? *predicted : PlacedNode());
    node.provider = node.on_cuda() ? "CUDAExecutionProvider" : "CPUExecutionProvider";
    if (!placement::is_memcpy(graph.node(id).op))
      node.origins = placement::trace_origins(original.graph(), graph, id);
  }

  const ProfileMatch match = match_profile(profile, graph, GraphSource::Session);
  for (size_t i = 0; i < match.size(); ++i) {
    const std::optional<graph::NodeId> id = match[i];
    if (!id) return std::nullopt;
    result.ids.push_back(*id);
    put_where_it_ran(nodes[*id], profile.nodes[i]);
  }
  return result;
}

}  // namespace ortdiag::engines
