#include <algorithm>
#include <cmath>

#include "standardize.hpp"

namespace ortdiag::graph {
namespace {

class GroupNormMatch {
 public:
  explicit GroupNormMatch(const Matcher& matcher) : m_(matcher) {}

  std::optional<GroupNorm> from(const Node& anchor) {
    if (!(anchor.op.is("GroupNormalization") ? match_operator(anchor)
                                             : match_core(anchor) && match_reshapes()))
      return std::nullopt;
    match_affine();
    match_outer_casts();
    std::ranges::sort(norm_.nodes);
    return norm_;
  }

 private:
  void take(const Node& node) { norm_.nodes.push_back(m_.id_of(node)); }
  void advance(const Node& node) { take(*(last_ = &node)); }

  // Casts between floating-point types only choose the precision.
  const Node* after_casts(std::string_view type) {
    const Node* cast = m_.next(last_, "Cast");
    if (!cast || !is_floating(m_.dtype(cast->output())) || !m_.next(cast, type))
      return m_.next(last_, type);
    return m_.next(cast, type);
  }

  void advance_past_casts(const Node& node) {
    if (const Node* cast = m_.next(last_, "Cast")) advance(*cast);
    advance(node);
  }

  const std::string& operand_of(const Node& node) const {
    const Node* cast = m_.next(last_, "Cast");
    return Matcher::other_input(node, (cast ? cast : last_)->output());
  }

  bool read_parameters(const Node& node) {
    const Tensor* scale = m_.constant(node.input(1));
    const Tensor* bias = m_.constant(node.input(2));
    if (!scale || !bias || scale->shape != bias->shape) return false;
    norm_.gamma = numbers(scale->view());
    norm_.beta = numbers(bias->view());
    norm_.epsilon = node.op.real("epsilon", 1e-5F);
    norm_.input = node.input(0);
    advance(node);
    return !norm_.gamma.empty();
  }

  // Parameters that are given for each group are repeated for its channels.
  bool spread_over_channels() {
    const auto& shape = m_.shape(norm_.input);
    const int64_t channels = shape && shape->size() >= 3 ? (*shape)[1].constant().value_or(0) : 0;
    if (channels == 0 || norm_.groups <= 0 || channels % norm_.groups != 0 ||
        channels % std::ssize(norm_.gamma) != 0)
      return false;
    if (channels > kMostChannels) return false;
    for (std::vector<double>* parameter : {&norm_.gamma, &norm_.beta}) {
      std::vector<double> spread;
      for (const double value : *parameter)
        spread.insert(spread.end(), channels / std::ssize(*parameter), value);
      *parameter = std::move(spread);
    }
    return true;
  }

  bool match_operator(const Node& node) {
    norm_.groups = node.op.integer("num_groups");
    return read_parameters(node) && spread_over_channels();
  }

  bool match_core(const Node& anchor) {
    if (anchor.op.is("InstanceNormalization")) return read_parameters(anchor);
    const std::optional<LayerNorm> core = match_standardize(m_, anchor);
    if (!core || std::ssize(*m_.shape(core->input)) + core->axis != 2) return false;
    norm_ = {{core->nodes, core->input}, 0, core->epsilon, {1}, {0}};
    last_ = &m_.graph.node(core->nodes.back());
    return true;
  }

  bool serves_only_this(const std::string& tensor) const {
    return !m_.graph.is_output(tensor) &&
           std::ranges::all_of(m_.graph.uses(tensor), [&](const Use& use) {
             return std::ranges::count(norm_.nodes, use.node) > 0 ||
                    m_.graph.node(use.node).op.is("Shape");
           });
  }

  bool step_back(std::string_view type) {
    const Node* node = m_.made_by(norm_.input, type);
    if (!node || !serves_only_this(norm_.input) || !is_floating(m_.dtype(node->input(0))))
      return false;
    take(*node);
    norm_.input = node->input(0);
    return true;
  }

  bool match_reshapes() {
    const auto& grouped = m_.shape(norm_.input);
    step_back("Cast");
    const Node* restore = after_casts("Reshape");
    if (!grouped || grouped->size() < 3 || !restore || !step_back("Reshape") ||
        !m_.same_shape(norm_.input, restore->output()))
      return false;
    if (const Node* shape = m_.made_by(restore->input(1), "Shape")) take(*shape);
    advance_past_casts(*restore);
    norm_.groups = (*grouped)[1].constant().value_or(0);
    return spread_over_channels() && (*grouped)[0] == m_.shape(norm_.input)->front();
  }

  // A constant that broadcasts along every axis but the channels'.
  std::vector<double> per_channel(const std::string& tensor) const {
    const Constant* constant = m_.graph.constant(tensor);
    const int64_t rank = std::ssize(*m_.shape(norm_.input));
    const int64_t channels = std::ssize(norm_.gamma);
    if (!constant || std::ssize(constant->shape()) > rank) return {};
    if (const auto one = m_.number(tensor)) return std::vector(channels, *one);
    const int64_t axis = std::ssize(constant->shape()) - rank + 1;
    const bool fits = axis >= 0 && constant->shape()[axis] == channels &&
                      constant->count() == channels && m_.constant(tensor);
    return fits ? numbers(m_.constant(tensor)->view()) : std::vector<double>();
  }

  void apply(size_t channel, double factor, double offset) {
    norm_.gamma[channel] *= factor;
    norm_.beta[channel] = norm_.beta[channel] * factor + offset;
  }

  void match_batch_norm(const Node& node) {
    std::vector<std::vector<double>> p;
    for (size_t i = 1; i <= 4; ++i) {
      const Tensor* parameter = m_.constant(node.input(i));
      if (!parameter || parameter->shape != Shape{std::ssize(norm_.gamma)}) return;
      p.push_back(numbers(parameter->view()));
    }
    if (node.outputs.size() > 1) return;
    for (size_t c = 0; c < norm_.gamma.size(); ++c) {
      const double factor = p[0][c] / std::sqrt(p[3][c] + node.op.real("epsilon", 1e-5F));
      apply(c, factor, p[1][c] - p[2][c] * factor);
    }
    advance(node);
  }

  void match_affine() {
    if (const Node* batch_norm = m_.next(last_, "BatchNormalization"))
      return match_batch_norm(*batch_norm);
    for (const bool scales : {true, false}) {
      const Node* node = after_casts(scales ? "Mul" : "Add");
      const std::vector<double> values =
          node ? per_channel(operand_of(*node)) : std::vector<double>();
      for (size_t c = 0; c < values.size(); ++c)
        apply(c, scales ? values[c] : 1, scales ? 0 : values[c]);
      if (!values.empty()) advance_past_casts(*node);
    }
  }

  void match_outer_casts() {
    const Node* before = m_.made_by(norm_.input, "Cast");
    const Node* after = m_.next(last_, "Cast");
    const std::string& source = before ? before->input(0) : norm_.input;
    if (!after || m_.dtype(after->output()) != m_.dtype(source)) return;
    if (!before || step_back("Cast")) advance(*after);
  }

  static constexpr int64_t kMostChannels = 1 << 20;

  const Matcher& m_;
  GroupNorm norm_;
  const Node* last_ = nullptr;
};

}  // namespace

std::optional<GroupNorm> match_group_norm(const Graph& graph, const Shapes& shapes, NodeId id) {
  const Matcher matcher{graph, shapes};
  return GroupNormMatch(matcher).from(graph.node(id));
}

}  // namespace ortdiag::graph
