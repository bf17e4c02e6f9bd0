#include "profiled_model.hpp"

#include <algorithm>
#include <unordered_map>

#include "ortdiag/graph/outline.hpp"
#include "ortdiag/graph/traits.hpp"

namespace ortdiag::engines {
namespace {

using placement::Reason;

bool looks_like_shape_arithmetic(const ProfiledNode& node) {
  const Operation op{.type = node.op_type};
  return node.on_cpu() && node.has_only_tiny_tensors && op.is(Trait::UsedOnShapes);
}

// Its arguments are there, but omitted, so that it feeds nothing.
graph::Node node_without_edges(const ProfiledNode& profiled) {
  graph::Node node{
      .name = profiled.name, .op = {.type = profiled.op_type}, .inputs = {""}, .outputs = {""}};
  if (node.op.is(Trait::ControlFlow)) node.subgraphs.resize(1);
  return node;
}

class ProfilePlacer {
 public:
  ProfilePlacer(const Profile& profile, const PlacedModel* known)
      : profile_(profile),
        known_(known),
        match_(known ? match_profile(profile, known->placement.graph(), GraphSource::Prediction)
                     : ProfileMatch(profile.nodes.size())),
        result_{known ? *known : PlacedModel{.placement = {graph::outline_of({})}},
                std::vector<graph::NodeId>(profile.nodes.size()),
                std::ranges::all_of(profile.nodes, &ProfiledNode::on_cpu)} {}

  ProfiledModel place() && {
    PlacedModel& placed = result_.placed;
    const graph::Graph& declared = placed.placement.graph();
    graph_.inputs = declared.inputs;
    graph_.outputs = declared.outputs;
    graph_.values = declared.values;
    graph_.opsets = declared.opsets;
    placed.placement.nodes.clear();
    placed.shapes.trip_counts.clear();

    for (size_t i = 0; i < profile_.nodes.size(); ++i)
      children_[profile_.nodes[i].parent].push_back(i);
    add_children(std::nullopt);
    placed.placement.model = placed.placement.model.showing(std::move(graph_));
    placed.has_edges = false;
    if (known_) compare_with(known_->placement);
    return std::move(result_);
  }

 private:
  // A graph lists the nodes of a body after their parent, branch by branch.
  void add_children(std::optional<size_t> parent) {
    std::vector<size_t> children = std::move(children_[parent]);
    std::ranges::stable_sort(children, {}, [&](size_t i) { return node_of(i).branch; });
    for (const size_t i : children) {
      graph::Node node = node_of(i);
      node.parent = parent ? std::optional(result_.ids[*parent]) : std::nullopt;
      const graph::NodeId id = graph_.add(std::move(node));
      result_.ids[i] = id;
      result_.placed.placement.nodes.push_back(placement_of(i));
      if (const auto predicted = match_[i];
          predicted && known_->shapes.trip_counts.contains(*predicted))
        result_.placed.shapes.trip_counts[id] = known_->shapes.trip_counts.at(*predicted);
      add_children(i);
    }
  }

  graph::Node node_of(size_t index) const {
    const std::optional<graph::NodeId> predicted = match_[index];
    return predicted ? known_->placement.graph().node(*predicted)
                     : node_without_edges(profile_.nodes[index]);
  }

  placement::PlacedNode placement_of(size_t index) const {
    const ProfiledNode& node = profile_.nodes[index];
    const std::optional<graph::NodeId> predicted = match_[index];
    placement::PlacedNode placed =
        predicted ? known_->placement.nodes[*predicted] : placement::PlacedNode();
    put_where_it_ran(placed, node);
    if (result_.is_cpu_session && !known_)
      placed.fallback = {Reason::Unknown, "the session has no other provider"};
    return placed;
  }

  // Releases differ in how much shape arithmetic their optimizers leave, which is of no
  // consequence. If more than that differs, the known edges are not those of the run.
  void compare_with(const placement::Placement& known) {
    const auto reads_a_shape = [](const std::string& type) {
      return type == "Shape" || type == "Size";
    };
    observation::Differences differences;
    bool agrees = true;
    std::vector<bool> ran(known.nodes.size());
    for (size_t i = 0; i < profile_.nodes.size(); ++i) {
      const ProfiledNode& node = profile_.nodes[i];
      const std::optional<graph::NodeId> predicted = match_[i];
      if (predicted) ran[*predicted] = true;
      if (predicted && node.on_cpu() != known.nodes[*predicted].on_cuda()) continue;
      std::vector<graph::NodeId>& differing =
          predicted ? differences.moved : differences.unexpected;
      differing.push_back(result_.ids[i]);
      agrees &= reads_a_shape(node.op_type) || looks_like_shape_arithmetic(node);
    }
    for (graph::NodeId id = 0; id < ran.size(); ++id) {
      const graph::Node& node = known.graph().node(id);
      if (!placement::is_memcpy(node.op)) {
        ++differences.predicted_nodes;
        if (known.nodes[id].on_cuda()) ++differences.predicted_on_cuda;
      }
      if (ran[id] || node.parent) continue;
      differences.missing.push_back(node.op.type);
      agrees &= reads_a_shape(node.op.type) || known.nodes[id].is_shape_arithmetic();
    }
    result_.placed.has_edges = agrees;
    result_.placed.differences = std::move(differences);
  }

  const Profile& profile_;
  const PlacedModel* known_;
  ProfileMatch match_;
  ProfiledModel result_;
  graph::Graph graph_;
  std::map<std::optional<size_t>, std::vector<size_t>> children_;
};

}  // namespace

void put_where_it_ran(placement::PlacedNode& placed, const ProfiledNode& node) {
  placed.provider = node.provider;
  if (!node.on_cpu()) placed.fallback.reset();
  if (!node.on_cpu() || placed.fallback) return;
  placed.kernel = nullptr;
  placed.fallback = {Reason::Unknown, "the profile does not say why"};
  if (looks_like_shape_arithmetic(node))
    placed.fallback = {Reason::ShapeArithmetic, "shape arithmetic, judging by its type and sizes"};
}

ProfiledModel place_as_profiled(const Profile& profile, const PlacedModel* known) {
  return ProfilePlacer(profile, known).place();
}

timeline::NodeLookup nodes_in(const graph::Graph& graph) {
  std::unordered_map<std::string, timeline::KnownNode> by_name;
  for (const graph::Node& node : graph.nodes()) by_name[node.name] = {&graph, &node};
  return [by_name = std::move(by_name)](const std::string& name) {
    const auto found = by_name.find(name);
    return found == by_name.end() ? std::nullopt : std::optional(found->second);
  };
}

}  // namespace ortdiag::engines
