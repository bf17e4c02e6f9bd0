#include "model_file.hpp"

#include <algorithm>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/streams.hpp"
#include "ortdiag/graph/export.hpp"
#include "replaceable.hpp"

namespace ortdiag::cli {

namespace fs = std::filesystem;

std::vector<fs::path> files_read(const graph::Model& model, const std::string& path,
                                 const jobs::ProfileOptions& options) {
  std::vector<fs::path> sources = model.data_files();
  sources.emplace_back(path);
  std::ranges::move(options.inputs.paths(), std::back_inserter(sources));
  return sources;
}

void check_model_name(const std::string& output) {
  if (output == "-" || graph::is_text_model(output))
    throw InputError("the result is a binary file; give -o a name that ends in .onnx");
}

void check_model_writable(const std::string& output, std::span<const fs::path> sources) {
  check_writable(output, sources);
  check_holds_no_weights(output);
  const fs::path data_file = graph::data_file_for(output);
  if (fs::exists(data_file)) check_writable(data_file, sources);
}

void save_like(const graph::Model& model, const std::string& output, const graph::Model& original,
               const std::string& original_path) {
  const auto is_another_file = [&](const fs::path& file) {
    return !fs::equivalent(file, original_path);
  };
  const bool had_data_file = std::ranges::any_of(original.data_files(), is_another_file);
  // A stream has no folder for a second file.
  const bool is_stream = names_stream(output);
  const bool needs_data_file = graph::needs_data_file(model);
  if (is_stream && needs_data_file)
    throw InputError(
        "the result is over 2 GB, so its weights need a file of their own; give -o a file's name");
  graph::save_model(model, output, needs_data_file || (had_data_file && !is_stream));
}

}  // namespace ortdiag::cli
