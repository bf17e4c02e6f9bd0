#pragma once
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "ortdiag/graph/graph.hpp"

namespace onnx {
class ModelProto;
}

namespace ortdiag::graph {

// An ONNX model. Large weights are not loaded: they stay references into their files.
class Model {
 public:
  // A binary file, or ONNX text if the name ends in .onnxtxt. Throws InputError if it is neither,
  // if it is broken, or if it is past the limits. Its nodes are sorted, and each standard one has
  // as many arguments as ONNX allows.
  static Model load(const std::filesystem::path& path);
  static Model parse(const std::string& onnx_text);
  // What ONNX Runtime saved after optimizing `original`. Names are kept, but for those of uploads
  // that clash.
  static Model load_optimized(const std::filesystem::path& path, const Model& original);

  // With each call of a function that the model defines replaced by that function's body.
  Model with_functions_inlined() const;

  // Shows other nodes than its file holds, such as those that a profile saw. Only to be read.
  Model showing(Graph graph) const;

  const onnx::ModelProto& proto() const { return *proto_; }
  const Graph& graph() const;
  // Where external data is looked for.
  const std::filesystem::path& folder() const { return folder_; }
  // Every file that tensors were read from or still refer to, which may include the model's own.
  std::vector<std::filesystem::path> data_files() const;
  std::string serialize() const;
  // Empty if its metadata has no such entry.
  std::string metadata(const std::string& key) const;

  struct Edits {
    std::function<std::string(NodeId)> node_name;  // A node that is given no name is left out.
    std::unordered_map<std::string, std::string> renamed_tensors;
  };
  std::string serialize(const Edits& edits) const;

  // The tensors' names must be unique already, and the nodes sorted.
  Model(std::shared_ptr<const onnx::ModelProto> proto, std::filesystem::path folder);

 private:
  static Model prepare(std::shared_ptr<onnx::ModelProto> proto, const std::filesystem::path& file);

  std::shared_ptr<const onnx::ModelProto> proto_;
  std::filesystem::path folder_;
  // Made when first needed: a model that is only saved needs none.
  mutable std::shared_ptr<const Graph> graph_;
  std::vector<std::filesystem::path> loaded_from_;
};

// Whether the name ends in .onnxtxt or .onnxtext, in any case.
bool is_text_model(const std::filesystem::path& path);

// The opset that introduced the revision of an operator that `opset` uses. Empty if ONNX does not
// define it there.
std::optional<int> since_version(const std::string& domain, const std::string& type, int opset);
int newest_opset();

}  // namespace ortdiag::graph
