#include "patch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace ortdiag::passes {

Patch::Patch(const graph::Matcher& matcher, const Node& anchor_node)
    : anchor(matcher.id_of(anchor_node)), m_(matcher) {}

std::string Patch::fresh_name(const std::string& type) {
  const std::vector<std::string>& outputs = anchor_node().outputs;
  const auto named = std::ranges::find_if_not(outputs, &std::string::empty);
  while (true) {
    std::string name = fmt::format("{}/{}_{}", named == outputs.end() ? anchor_node().name : *named,
                                   type, names_made_++);
    if (!m_.shapes.tensors.contains(name)) return name;
  }
}

std::vector<std::string> Patch::add(Operation op, std::vector<std::string> inputs,
                                    size_t output_count) {
  while (!inputs.empty() && inputs.back().empty()) inputs.pop_back();
  Node node{.op = std::move(op), .inputs = std::move(inputs)};
  while (node.outputs.size() < output_count) node.outputs.push_back(fresh_name(node.op.type));
  node.name = node.output();
  return std::get<Node>(steps.emplace_back(std::move(node))).outputs;
}

std::string Patch::add(const std::string& type, std::vector<std::string> inputs,
                       Attributes attributes) {
  return add(Operation{"", type, opset(), std::move(attributes)}, std::move(inputs), 1)[0];
}

std::string Patch::cast(const std::string& x, DType dtype) {
  return m_.dtype(x) == dtype ? x : add("Cast", {x}, {{"to", static_cast<int64_t>(dtype)}});
}

std::string Patch::reshape(const std::string& x, const Shape& target) {
  return add("Reshape", {x, integers(target)});
}

std::string Patch::transpose(const std::string& x, const Shape& order) {
  return add("Transpose", {x}, {{"perm", order}});
}

std::string Patch::with_axes(const std::string& type, const std::string& x, const Shape& axes,
                             Attributes attributes) {
  if (opset() >= (type.starts_with("Reduce") && type != "ReduceSum" ? 18 : 13)) {
    attributes.erase("axes");
    return add(type, {x, integers(axes)}, std::move(attributes));
  }
  attributes["axes"] = axes;
  return add(type, {x}, std::move(attributes));
}

std::string Patch::clip(const std::string& floats, float low, float high) {
  if (opset() < 11) return add("Clip", {floats}, {{"min", low}, {"max", high}});
  return add("Clip", {floats, scalar(DType::Float, low), scalar(DType::Float, high)});
}

std::string Patch::slice(const std::string& x, const Shape& starts, const Shape& ends,
                         const Shape& axes) {
  if (opset() < 10) return add("Slice", {x}, {{"starts", starts}, {"ends", ends}, {"axes", axes}});
  return add("Slice", {x, integers(starts), integers(ends), integers(axes)});
}

std::string Patch::constant(Tensor tensor) {
  // A name made from the contents lets all patches share one copy.
  uint64_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(tensor.data.data()), tensor.data.size()});
  for (const int64_t length : tensor.shape) hash = graph::mix_hash(hash, length);
  std::string name = fmt::format("ortdiag/{}_{:016x}", ortdiag::name(tensor.dtype), hash);
  constants.emplace_back(name, std::make_shared<const graph::Constant>(std::move(tensor)));
  return name;
}

std::string Patch::blank_weight(const std::string& source, DType dtype, const Shape& shape) {
  std::string name = source + "/blank";
  constants.emplace_back(name, graph::Constant::blank(dtype, shape));
  return name;
}

std::string Patch::constant(DType dtype, const Shape& shape, const std::vector<double>& values) {
  Tensor tensor = Tensor::zeros(dtype, shape);
  const TensorView view = tensor.view();
  for (int64_t i = 0, count = view.count(); i < count; ++i)
    set_element(view, i, values[values.size() == 1 ? 0 : i]);
  return constant(std::move(tensor));
}

std::string Patch::integers(const Shape& values, bool is_scalar) {
  Tensor tensor = Tensor::zeros(DType::Int64, is_scalar ? Shape() : Shape{std::ssize(values)});
  std::ranges::copy(values, tensor.view().as<int64_t>());
  return constant(std::move(tensor));
}

void Patch::bind(const std::string& name, const std::string& tensor) {
  const auto made = std::ranges::find(constants, tensor, &decltype(constants)::value_type::first);
  if (made != constants.end()) {
    constants.emplace_back(name, std::shared_ptr(made->second));
    return;
  }
  steps.emplace_back(Node{.name = fresh_name("Identity"),
                          .op = {"", "Identity", opset()},
                          .inputs = {tensor},
                          .outputs = {name}});
}

void Patch::take_over(const Node& node, const std::string& tensor) {
  taken_over.push_back(m_.id_of(node));
  std::vector<std::string>& outputs = std::get<Node>(steps.back()).outputs;
  std::ranges::replace(outputs, tensor, node.output());
}

void Patch::omit_outputs(std::initializer_list<size_t> outputs) {
  for (const size_t index : outputs) std::get<Node>(steps.back()).outputs.at(index).clear();
}

Patch Patch::gives(const std::vector<std::string>& results) {
  std::map<std::string, std::string> renamed;
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string& output = anchor_node().output(i);
    if (output.empty()) continue;
    const auto makes_result = [&](const auto& step) {
      const Node* node = std::get_if<Node>(&step);
      return node && !node->op.is("Identity") && std::ranges::count(node->outputs, results[i]) > 0;
    };
    const auto maker = std::ranges::find_if(steps, makes_result);
    if (maker == steps.end() || m_.shapes.tensors.contains(results[i]) ||
        !renamed.emplace(results[i], output).second) {
      bind(output, results[i]);
    } else if (renamed.size() == 1) {
      std::get<Node>(*maker).name = anchor_node().name;
    }
  }
  for (auto& step : steps) {
    Node* node = std::get_if<Node>(&step);
    if (!node) continue;
    for (auto* names : {&node->inputs, &node->outputs}) {
      for (std::string& name : *names) {
        if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
      }
    }
  }
  return std::move(*this);
}

Patch Patch::becomes(Node edited) {
  while (!edited.inputs.empty() && edited.inputs.back().empty() && !edited.has_subgraphs())
    edited.inputs.pop_back();
  steps.emplace_back(std::move(edited));
  return std::move(*this);
}

}  // namespace ortdiag::passes
