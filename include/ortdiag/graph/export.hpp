// From an edited graph back to a model, and from there to a file.
#pragma once
#include "ortdiag/graph/model.hpp"

namespace ortdiag::graph {

struct ExportOptions {
  // The inputs then take the graph's lengths, and the outputs those that follow.
  bool has_pinned_inputs = false;
  int newest_ir_version = INT32_MAX;
  std::map<std::string, std::string> added_metadata;
};

// A model with `edited` for its graph, and all else as in `original`, from which that graph
// descends.
Model export_model(const Model& original, const Graph& edited, const ExportOptions& options = {});

// The model with those tensors of its main graph as its outputs, in place of its own.
Model with_outputs(const Model& model, const std::vector<std::string>& tensors);

// Whether it is too large for one file.
bool needs_data_file(const Model& model);
// "model.onnx.data"
std::filesystem::path data_file_for(const std::filesystem::path& model_file);
// Weights stream from their files, and nothing appears until all is written. Throws
// EnvironmentError.
void save_model(const Model& model, const std::filesystem::path& path, bool with_data_file);

}  // namespace ortdiag::graph
