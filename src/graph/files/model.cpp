#include "ortdiag/graph/model.hpp"

#include <onnx/defs/schema.h>
#include <onnx/inliner/inliner.h>

#include <set>

#include "function_defaults.hpp"
#include "loading.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "proto.hpp"
#include "unique_names.hpp"
#include "walk.hpp"

namespace ortdiag::graph {
namespace {

namespace fs = std::filesystem;

void check_and_arrange(onnx::ModelProto& model) {
  check_model(model);
  sort_nodes(model);
  make_names_unique(*model.mutable_graph());
}

void apply_edits(const Model::Edits& edits, onnx::GraphProto& graph, NodeId& next) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    if (is_constant_node(node)) continue;
    node.set_name(edits.node_name(next++));
    for (auto* names : {node.mutable_input(), node.mutable_output()}) {
      for (std::string& name : *names) {
        if (const auto found = edits.renamed_tensors.find(name);
            found != edits.renamed_tensors.end())
          name = found->second;
      }
    }
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) apply_edits(edits, *attribute.mutable_g(), next);
    }
  }
  google::protobuf::erase_if(*graph.mutable_node(), [](const onnx::NodeProto& node) {
    return node.name().empty() && !is_constant_node(node);
  });
}

}  // namespace

Model::Model(std::shared_ptr<const onnx::ModelProto> proto, fs::path folder)
    : proto_(std::move(proto)), folder_(std::move(folder)) {}

const Graph& Model::graph() const {
  if (!graph_) graph_ = std::make_shared<const Graph>(index_graph(proto_, folder_));
  return *graph_;
}

Model Model::prepare(std::shared_ptr<onnx::ModelProto> proto, const fs::path& file) {
  check_and_arrange(*proto);
  DataFiles data = locate_data(*proto, file);
  Model model(std::move(proto), std::move(data.folder));
  model.loaded_from_ = std::move(data.files);
  model.graph();  // So that all its copies share one.
  return model;
}

Model Model::load(const fs::path& path) { return prepare(read_model(path), path); }

Model Model::parse(const std::string& onnx_text) {
  return prepare(parse_text(onnx_text), "model.onnxtxt");
}

Model Model::load_optimized(const fs::path& path, const Model& original) {
  auto proto = std::make_shared<onnx::ModelProto>();
  if (!proto->ParseFromString(MappedFile(path).bytes())) {
    throw EnvironmentError("ONNX Runtime's optimized model was cut short; free some space in " +
                           path.parent_path().string());
  }
  make_uploads_unique(*proto->mutable_graph());
  return {std::move(proto), original.folder_};
}

Model Model::with_functions_inlined() const {
  if (proto_->functions_size() == 0) return *this;
  auto proto = std::make_shared<onnx::ModelProto>(*proto_);
  // The standard has a body mean the same at the model's opsets, so ONNX's converter, which crashes
  // on a broken one, is not needed.
  for (onnx::FunctionProto& function : *proto->mutable_functions()) {
    for (onnx::OperatorSetIdProto& opset : *function.mutable_opset_import()) {
      const auto own = graph().opsets.find(opset.domain() == "ai.onnx" ? "" : opset.domain());
      if (own != graph().opsets.end()) opset.set_version(own->second);
    }
  }
  add_default_attributes(*proto);
  try {
    onnx::inliner::InlineLocalFunctions(*proto, false);
  } catch (const std::exception& error) {
    throw InputError(std::string("the model's functions cannot be inlined: ") + error.what() +
                     "; export it without them");
  }
  check_and_arrange(*proto);
  Model inlined(std::move(proto), folder_);
  inlined.loaded_from_ = loaded_from_;
  return inlined;
}

Model Model::showing(Graph graph) const {
  Model model = *this;
  model.graph_ = std::make_shared<const Graph>(std::move(graph));
  return model;
}

std::vector<fs::path> Model::data_files() const {
  std::set<fs::path> files(loaded_from_.begin(), loaded_from_.end());
  for_each_tensor(*proto_, [&](const onnx::TensorProto& tensor, const onnx::NodeProto* /*holder*/) {
    if (const auto external = find_external_data(tensor))
      files.insert(folder_ / external->location);
  });
  return {files.begin(), files.end()};
}

std::string Model::metadata(const std::string& key) const {
  for (const onnx::StringStringEntryProto& entry : proto_->metadata_props()) {
    if (entry.key() == key) return entry.value();
  }
  return "";
}

std::string Model::serialize() const { return proto_->SerializeAsString(); }

std::string Model::serialize(const Edits& edits) const {
  onnx::ModelProto edited = *proto_;
  NodeId next = 0;
  apply_edits(edits, *edited.mutable_graph(), next);
  return edited.SerializeAsString();
}

std::optional<int> since_version(const std::string& domain, const std::string& type, int opset) {
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(type, opset, domain);
  return schema && !schema->Deprecated() ? std::optional(schema->SinceVersion()) : std::nullopt;
}

int newest_opset() {
  return onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
}

}  // namespace ortdiag::graph
