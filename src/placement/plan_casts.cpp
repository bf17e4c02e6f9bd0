// The casts that ONNX Runtime adds around float16 nodes on the CPU, and those that it then takes
// away.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "plan.hpp"

namespace ortdiag::placement {
namespace {

bool is_float16(const Edge* edge) { return edge && edge->type == ValueType{DType::Float16}; }
bool is_live(const Step* step) { return step->owner != Owner::Removed; }
bool is_cast(const Step& step) {
  return step.op->is("Cast") && step.inputs.size() == 1 && step.inputs[0] &&
         step.outputs.size() == 1 && step.outputs[0];
}
DType cast_from(const Step& cast) { return cast.inputs[0]->type.dtype; }
DType cast_to(const Step& cast) { return cast.outputs[0]->type.dtype; }

enum class Family : uint8_t { Other, Bool, Signed, Unsigned, Floating };

Family family_of(DType dtype) {
  switch (dtype) {
    case DType::Bool: return Family::Bool;
    case DType::Int8:
    case DType::Int16:
    case DType::Int32:
    case DType::Int64: return Family::Signed;
    case DType::Uint8:
    case DType::Uint16:
    case DType::Uint32:
    case DType::Uint64: return Family::Unsigned;
    default: return is_floating(dtype) && bits(dtype) >= 16 ? Family::Floating : Family::Other;
  }
}

// As ONNX Runtime judges it, which trusts the casts that it inserted itself.
bool may_lose_values(DType from, DType to, const Step& cast) {
  const Family source = family_of(from);
  const Family target = family_of(to);
  if (source == Family::Other || target == Family::Other) return true;
  if (source == Family::Bool) return false;
  if (source == target)
    return from != to && bits(from) >= bits(to) && !(cast.is_inserted() && bits(from) > bits(to));
  if (source == Family::Floating || target == Family::Unsigned || target == Family::Bool)
    return true;
  return bits(to) <= bits(from);
}

// Its readers read `replacement` instead.
void bypass(Step& cast, Edge* replacement) {
  cast.owner = Owner::Removed;
  for (Step* reader : std::exchange(cast.outputs[0]->readers, {}))
    rewire(*reader, cast.outputs[0], replacement);
}

// Cast(Cast(x)) is x if it returns to x's type, and otherwise needs only its second Cast.
void merge_with_next_casts(Step& first) {
  Edge* middle = first.outputs[0];
  std::erase_if(middle->readers, [](const Step* reader) { return !is_live(reader); });
  const bool is_lossy = may_lose_values(cast_from(first), cast_to(first), first);
  bool is_needed = middle->is_output || middle->readers.empty();
  std::vector<Step*> undoing;
  for (Step* next : middle->readers) {
    if (next->scope != first.scope || !is_cast(*next)) {
      is_needed = true;
    } else if (is_lossy && may_lose_values(cast_to(*next), cast_from(*next), *next)) {
      return;
    } else if (cast_to(*next) == cast_from(first) && !next->outputs[0]->is_output) {
      undoing.push_back(next);
    } else {
      is_needed =
          is_needed || next->owner != first.owner || (is_lossy && cast_to(*next) == DType::Bool);
    }
  }
  for (Step* next : undoing) bypass(*next, first.inputs[0]);
  if (!is_needed) bypass(first, first.inputs[0]);
}

}  // namespace

bool Plan::needs_float32(const Step& step) {
  return step.owner == Owner::Unclaimed && step.branches.empty() &&
         std::ranges::any_of(step.inputs, is_float16) && has_cpu_kernel(step, true);
}

// A node that could run in float16 joins its neighbours in float32, which saves the Casts between
// them.
bool Plan::is_between_float32_nodes(const Step& step) {
  const auto made_here = [&](const Edge* edge) {
    return edge && edge->producer && edge->scope == step.scope;
  };
  if (step.owner != Owner::Cpu || !step.branches.empty() ||
      std::ranges::none_of(step.inputs, is_float16) ||
      std::ranges::none_of(step.outputs, is_float16) ||
      std::ranges::none_of(step.inputs, made_here)) {
    return false;
  }
  // Of any number of like inputs, only the first is looked at.
  const bool is_variadic = step.op->is("Concat") || step.op->is("Max") || step.op->is("Min");
  for (const Edge* input : std::span(step.inputs).first(is_variadic ? 1 : step.inputs.size())) {
    if (is_float16(input) && made_here(input) && !needs_float32(*input->producer)) return false;
  }
  for (const Edge* output : step.outputs) {
    if (output && output->is_output) return false;
    if (!is_float16(output) || (step.op->is("Split") && output != step.outputs[0])) continue;
    for (const Step* reader : output->readers) {
      if (is_live(reader) && (reader->scope != step.scope || !needs_float32(*reader))) return false;
    }
  }
  return has_cpu_kernel(step, true);
}

Step* Plan::add_cast(const Step& cause, Edge* from, Edge* to) {
  static const Operation kCast{"", "Cast"};
  Step& cast = steps_.emplace_back(Step{&kCast, 0, cause.origin, cause.scope, {from}, {to}});
  cast.owner = Owner::Cpu;
  cast.decision.fallback = inserted_cast();
  from->readers.push_back(&cast);
  return to->producer = &cast;
}

void Plan::run_in_float32(Step& step, std::unordered_map<Edge*, Edge*>& widened,
                          std::vector<Step*>& order) {
  const auto wide_copy = [&](const Edge* edge) {
    return add_wire(fmt::format("{}{}", kInsertedCastPrefix, edge->name), {DType::Float},
                    step.scope);
  };
  step.owner = Owner::Cpu;
  for (Edge* input : step.inputs) {
    if (!is_float16(input)) continue;
    Edge*& wide = widened[input];
    if (!wide) order.push_back(add_cast(step, input, wide = wide_copy(input)));
    rewire(step, input, wide);
  }
  order.push_back(&step);
  for (Edge*& output : step.outputs) {
    if (!is_float16(output)) continue;
    Edge* narrow = std::exchange(output, wide_copy(output));
    output->producer = &step;
    order.push_back(add_cast(step, output, narrow));
  }
}

void Plan::insert_casts() {
  for (Step& step : steps_) {
    if (is_between_float32_nodes(step)) step.owner = Owner::Unclaimed;
  }
  for (Scope& scope : scopes_) {
    std::unordered_map<Edge*, Edge*> widened;
    for (Step* step : std::exchange(scope.steps, {})) {
      if (needs_float32(*step)) {
        run_in_float32(*step, widened, scope.steps);
      } else {
        scope.steps.push_back(step);
      }
    }
  }
  for (Edge& edge : edges_) {
    if (!is_float16(&edge)) continue;
    std::erase_if(edge.readers, [&](const Step* reader) {
      return std::ranges::count(reader->inputs, &edge) == 0;
    });
  }
  for (Step& step : steps_) {
    if (is_live(&step) && is_cast(step)) merge_with_next_casts(step);
  }
}

}  // namespace ortdiag::placement
