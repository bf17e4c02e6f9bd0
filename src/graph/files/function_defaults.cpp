#include "function_defaults.hpp"

#include <algorithm>
#include <map>

#include "walk.hpp"

namespace ortdiag::graph {
namespace {

// By domain, name and overload.
using Functions =
    std::map<std::tuple<std::string, std::string, std::string>, const onnx::FunctionProto*>;

void complete_calls(NodeProtos& nodes, const Functions& functions) {
  for (onnx::NodeProto& node : nodes) {
    for (onnx::GraphProto* subgraph : subgraphs_of(node))
      complete_calls(*subgraph->mutable_node(), functions);
    const auto called = functions.find({node.domain(), node.op_type(), node.overload()});
    if (called == functions.end()) continue;
    for (const onnx::AttributeProto& usual : called->second->attribute_proto()) {
      if (std::ranges::count(node.attribute(), usual.name(), &onnx::AttributeProto::name) == 0)
        *node.add_attribute() = usual;
    }
  }
}

}  // namespace

void add_default_attributes(onnx::ModelProto& model) {
  Functions functions;
  for (const onnx::FunctionProto& function : model.functions())
    functions[{function.domain(), function.name(), function.overload()}] = &function;
  complete_calls(*model.mutable_graph()->mutable_node(), functions);
  for (onnx::FunctionProto& function : *model.mutable_functions())
    complete_calls(*function.mutable_node(), functions);
}

}  // namespace ortdiag::graph
