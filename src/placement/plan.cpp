#include "plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace ortdiag::placement {
namespace {

ValueType type_of(const graph::Inferred& value) {
  if (value.kind == graph::ValueKind::Other) return {value.dtype, Container::Other};
  if (value.kind == graph::ValueKind::Sequence)
    return {value.dtype, value.is_optional ? Container::OptionalSequence : Container::Sequence};
  return {value.dtype, value.is_optional ? Container::Optional : Container::Tensor};
}

bool is_small(const graph::Value& initializer) {
  if (initializer.constant) return initializer.constant->count() <= kSmallInitializerElements;
  double count = 1;
  for (const graph::Dim& dim : initializer.shape.value_or(std::vector<graph::Dim>()))
    count *= static_cast<double>(dim.length.value_or(1));
  return count <= kSmallInitializerElements;
}

}  // namespace

// Adds the nodes of a model or a function's body to the plan.
class Plan::Lowering {
 public:
  // `call` is the function op whose body this is, if it is one.
  Lowering(Plan& plan, Source source, const Step* call)
      : plan_(plan), source_(source), call_(call) {
    edges_.reserve(source.shapes->tensors.size());
  }

  void bind(const std::string& name, Edge* edge) { edges_[name] = edge; }

  void add_graph(Scope& scope, const std::vector<std::string>& inputs,
                 const std::vector<std::string>& outputs, graph::NodeId& next, graph::NodeId end,
                 size_t branch) {
    for (const std::string& name : inputs) {
      if (Edge* input = scope.inputs.emplace_back(read(name, scope))) input->is_input = true;
    }
    add_nodes(scope, scope.steps, next, end, branch);
    for (const std::string& name : outputs) {
      if (Edge* output = scope.outputs.emplace_back(read(name, scope));
          output && output->scope == &scope)
        output->is_output = true;
    }
  }

  void add_nodes(Scope& scope, std::vector<Step*>& order, graph::NodeId& next, graph::NodeId end,
                 size_t branch) {
    while (next < end && source_.graph->node(next).branch == branch)
      order.push_back(add_node(scope, next));
  }

 private:
  Edge* edge(const std::string& name, Scope& scope) {
    if (name.empty()) return nullptr;
    Edge*& found = edges_[name];
    if (found) return found;
    const ValueType type = type_of(source_.shapes->of(name));
    found = call_ ? plan_.add_wire(fmt::format("{}/{}", call_->name(), name), type, &scope)
                  : &plan_.edges_.emplace_back(Edge{name, type, &scope});
    return found;
  }

  Edge* read(const std::string& name, Scope& scope) {
    const size_t known = edges_.size();
    Edge* input = edge(name, scope);
    if (const graph::Value* value = edges_.size() > known ? source_.graph->value(name) : nullptr) {
      input->declared = value;
      input->is_initializer = value->is_initializer;
      input->is_small = value->is_initializer && is_small(*value);
    }
    return input;
  }

  Step* add_node(Scope& scope, graph::NodeId& next) {
    const graph::NodeId id = next++;
    const graph::Node& node = source_.graph->node(id);
    // An operator that ONNX does not define is ONNX Runtime's own, and those have one revision.
    const auto [revision, is_new] = plan_.revisions_.try_emplace(node.op.qualified_type());
    if (is_new) revision->second = graph::standard_revision(node.op).value_or(1);
    Step& step = plan_.steps_.emplace_back(
        Step{&node.op, revision->second, call_ ? call_->origin : id, &scope});
    step.source = source_;
    step.node = id;
    step.is_original = !call_;
    step.inputs.reserve(node.inputs.size());
    for (const std::string& name : node.inputs) {
      if (Edge* input = step.inputs.emplace_back(read(name, scope)))
        input->readers.push_back(&step);
    }
    for (size_t branch = 0; branch < node.subgraphs.size(); ++branch) {
      Scope& inner = *step.branches.emplace_back(&plan_.scopes_.emplace_back());
      const graph::Subgraph& subgraph = node.subgraphs[branch];
      add_graph(inner, subgraph.inputs, subgraph.outputs, next, source_.graph->end_of(id), branch);
    }
    if (node.has_subgraphs()) {
      for (const std::string& name : source_.graph->captured(id))
        step.captured.push_back(edges_.at(name));
    }
    for (const std::string& name : node.outputs) {
      if (Edge* output = step.outputs.emplace_back(edge(name, scope))) output->producer = &step;
    }
    return &step;
  }

  Plan& plan_;
  Source source_;
  const Step* call_;
  graph::NameViewMap<Edge*> edges_;
};

Plan::Plan(const graph::Graph& graph, const graph::Shapes& shapes, const Release& release)
    : release_(release) {
  graph::NodeId next = 0;
  Lowering(*this, {&graph, &shapes}, nullptr)
      .add_graph(scopes_.emplace_back(), graph.inputs, graph.outputs, next, graph.nodes().size(),
                 0);
  duplicate_dequantizers();
  partition();
  insert_casts();
}

Edge* Plan::add_wire(std::string_view stem, ValueType type, Scope* scope) {
  return &edges_.emplace_back(
      Edge{names_.emplace_back(fmt::format("{}_token_{}", stem, names_.size())), type, scope});
}

Fallback Step::fallback() const {
  return owner == Owner::Unclaimed && !is_known_operator(*op) ? custom_op(*op) : *decision.fallback;
}

std::string Step::name() const {
  if (is_original) return source.graph->node(node).name;
  if (is_inserted())
    return std::string((outputs[0]->type.dtype == DType::Float ? outputs : inputs)[0]->name);
  const auto result = std::ranges::find_if(outputs, std::identity());
  return result == outputs.end() ? op->type : std::string((*result)->name);
}

void rewire(Step& reader, Edge* from, Edge* to) {
  for (Edge*& input : reader.inputs) {
    if (input == from) (input = to)->readers.push_back(&reader);
  }
}

void Plan::duplicate_dequantizers() {
  for (Scope& scope : scopes_) {
    std::vector<Step*> order;
    for (Step* step : scope.steps) {
      order.push_back(step);
      if (step->op->type != "DequantizeLinear" || step->outputs.empty() || !step->outputs[0])
        continue;
      Edge* shared = step->outputs[0];
      const auto is_inner = [&](const Step* reader) { return reader->scope != &scope; };
      bool is_taken = shared->is_output || std::ranges::any_of(shared->readers, is_inner);
      for (Step* reader : std::exchange(shared->readers, {})) {
        if (is_inner(reader) || !std::exchange(is_taken, true)) {
          shared->readers.push_back(reader);
          continue;
        }
        Step& copy = *order.emplace_back(&steps_.emplace_back(*step));
        for (Edge* input : copy.inputs) {
          if (input) input->readers.push_back(&copy);
        }
        Edge* own = copy.outputs[0] =
            add_wire(fmt::format("{}/duplicated", shared->name), shared->type, &scope);
        copy.is_original = false;
        own->producer = &copy;
        own->readers = {reader};
        *std::ranges::find(reader->inputs, shared) = own;
      }
    }
    scope.steps = std::move(order);
  }
}

const Candidate& Plan::candidate_for(const Step& step) {
  const auto fill = [&](std::vector<Argument>& arguments, const std::vector<Edge*>& edges) {
    arguments.clear();
    for (const Edge* edge : edges) {
      arguments.push_back(edge ? Argument{edge, edge->type, edge->is_small,
                                          edge->is_input && edge->scope == step.scope}
                               : Argument{});
    }
  };
  candidate_.op = step.op;
  candidate_.revision = step.revision;
  fill(candidate_.inputs, step.inputs);
  fill(candidate_.outputs, step.outputs);
  candidate_.captured.assign(step.captured.begin(), step.captured.end());
  return candidate_;
}

bool Plan::has_cpu_kernel(const Step& step, bool in_float32) {
  candidate_for(step);
  for (std::vector<Argument>* side : {&candidate_.inputs, &candidate_.outputs}) {
    for (Argument& argument : *side) {
      if (in_float32 && argument.type == ValueType{DType::Float16}) argument.type = {DType::Float};
    }
  }
  return match_kernel(candidate_, release_.cpu_kernels(step.op->domain, step.op->type)) != nullptr;
}

void Plan::claim_nodes(Scope& scope) {
  Partitioner partitioner(release_);
  for (Step* step : scope.steps) {
    if (step->owner == Owner::Removed) continue;
    if (step->owner != Owner::Unclaimed) {
      partitioner.revisit(candidate_for(*step));
      continue;
    }
    step->decision = partitioner.decide(candidate_for(*step));
    if (step->decision.kernel) {
      step->owner = Owner::Cuda;
    } else if (has_cpu_kernel(*step)) {
      step->owner = Owner::Cpu;
    }
  }
}

bool Plan::expand(Step& call, std::vector<Step*>& order) {
  const std::vector<std::string> captured = call.source.graph->captured(call.node);
  const graph::FunctionBody* body =
      bodies_.find(call.source.graph->node(call.node), captured, *call.source.shapes);
  if (!body) return false;
  for (std::vector<Step*> gone{&call}; !gone.empty();) {
    Step* step = gone.back();
    gone.pop_back();
    step->owner = Owner::Removed;
    for (const Scope* branch : step->branches)
      gone.insert(gone.end(), branch->steps.begin(), branch->steps.end());
  }

  const graph::Graph& graph = body->model.graph();
  Lowering lowering(*this, {&graph, &body->shapes}, &call);
  const auto bind = [&](auto& formal, const std::vector<Edge*>& actuals) {
    for (Edge* actual : actuals) {
      if (actual) lowering.bind(*formal++, actual);
    }
  };
  auto input = graph.inputs.begin();
  auto output = graph.outputs.begin();
  bind(input, call.inputs);
  bind(input, call.captured);
  bind(output, call.outputs);
  graph::NodeId next = 0;
  lowering.add_nodes(*call.scope, order, next, graph.nodes().size(), 0);
  return true;
}

bool Plan::expand_functions(Scope& scope) {
  bool expanded_any = false;
  std::vector<Step*> order;
  order.reserve(scope.steps.size());
  for (Step* step : scope.steps) {
    if (step->owner == Owner::Unclaimed && expand(*step, order)) {
      expanded_any = true;
    } else {
      order.push_back(step);
    }
  }
  scope.steps = std::move(order);
  return expanded_any;
}

void Plan::partition() {
  for (bool again = true; again;) {
    again = false;
    const size_t scopes = scopes_.size();  // A body may bring more.
    for (size_t i = 0; i < scopes; ++i) claim_nodes(scopes_[i]);
    for (size_t i = 0; i < scopes; ++i) again = expand_functions(scopes_[i]) || again;
  }
}

}  // namespace ortdiag::placement
