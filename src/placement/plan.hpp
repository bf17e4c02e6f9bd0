// A light copy of a graph, on which the steps of ONNX Runtime's session creation are replayed.
#pragma once
#include <deque>

#include "ortdiag/graph/operators.hpp"
#include "ortdiag/placement/partitioner.hpp"

namespace ortdiag::placement {

struct Step;
struct Scope;

struct Edge {
  std::string_view name;
  ValueType type;
  Scope* scope = nullptr;  // The graph that defines it.
  Step* producer = nullptr;
  std::vector<Step*> readers;  // One entry for each use, in any scope. Removed steps stay listed.
  const graph::Value* declared = nullptr;  // Of an input or an initializer.
  bool is_initializer = false;
  bool is_small = false;
  bool is_input = false;
  bool is_output = false;
};

// A model or a function's body, with what is known of its tensors.
struct Source {
  const graph::Graph* graph;
  const graph::Shapes* shapes;
};

// Unclaimed is what neither provider has a kernel for.
enum class Owner : uint8_t { Unclaimed, Cuda, Cpu, Removed };

struct Step {
  const Operation* op = nullptr;
  int revision = 0;
  graph::NodeId origin = 0;
  Scope* scope = nullptr;
  std::vector<Edge*> inputs;  // Null where omitted.
  std::vector<Edge*> outputs;
  std::vector<Edge*> captured;
  std::vector<Scope*> branches;
  Owner owner = Owner::Unclaimed;
  Decision decision;
  Source source{};  // Where the node is, unless it is an inserted Cast.
  graph::NodeId node = 0;
  bool is_original = false;  // Otherwise it is named after its result.

  bool is_inserted() const { return source.graph == nullptr; }
  bool reads_on_device(size_t input) const {
    return owner == Owner::Cuda && !decision.kernel->reads_on_host(input);
  }
  bool writes_on_device(size_t output) const {
    return owner == Owner::Cuda && !decision.kernel->writes_on_host(output);
  }
  // Unless it is on CUDA.
  Fallback fallback() const;
  std::string name() const;
};

struct Scope {
  std::vector<Step*> steps;  // In topological order.
  std::vector<Edge*> inputs;
  std::vector<Edge*> outputs;
};

struct Copy {
  const Edge* edge;
  const Scope* scope;
  bool to_device;
  std::vector<const Step*> readers;  // Those on the side that it is copied to.
};

class Plan {
 public:
  // The graph and its shapes must outlive it.
  Plan(const graph::Graph& graph, const graph::Shapes& shapes, const Release& release);

  std::vector<Copy> find_copies() const;
  const Scope& main_scope() const { return scopes_.front(); }
  const std::deque<Step>& steps() const { return steps_; }
  const std::deque<Edge>& edges() const { return edges_; }

 private:
  class Lowering;

  // ONNX Runtime gives each reader of a DequantizeLinear its own, even with the optimizers off.
  void duplicate_dequantizers();
  // Each provider takes its nodes, function ops that are left are expanded, and so on until none
  // is.
  void partition();
  // Has nodes with no float16 kernel run in float32, and drops the Casts that cancel out.
  void insert_casts();

  const Candidate& candidate_for(const Step& step);
  bool has_cpu_kernel(const Step& step, bool in_float32 = false);
  void claim_nodes(Scope& scope);
  bool expand_functions(Scope& scope);
  bool expand(Step& call, std::vector<Step*>& order);

  bool needs_float32(const Step& step);
  bool is_between_float32_nodes(const Step& step);
  Step* add_cast(const Step& cause, Edge* from, Edge* to);
  void run_in_float32(Step& step, std::unordered_map<Edge*, Edge*>& widened,
                      std::vector<Step*>& order);

  // Its name starts with `stem`, and is no other's.
  Edge* add_wire(std::string_view stem, ValueType type, Scope* scope);

  const Release& release_;
  std::deque<Edge> edges_;
  std::deque<Step> steps_;  // In the order of their making, which is ONNX Runtime's too.
  std::deque<Scope> scopes_;
  std::deque<std::string> names_;
  std::unordered_map<std::string, int> revisions_;
  graph::FunctionBodies bodies_;
  Candidate candidate_;
};

// Has `reader` read `to` wherever it reads `from`. The caller takes it off the readers of `from`.
void rewire(Step& reader, Edge* from, Edge* to);

}  // namespace ortdiag::placement
