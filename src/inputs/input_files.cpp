// Gives each tensor in the user's files to its input.
#include "input_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "input_shapes.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/graph/tensor_file.hpp"

namespace ortdiag::inputs {
namespace {

namespace fs = std::filesystem;
using graph::NamedTensor;

// As ONNX's test data and its model zoo lay them out.
std::vector<fs::path> files_of_set(const fs::path& set) {
  std::error_code left_to_the_reader;
  if (!fs::is_directory(set, left_to_the_reader)) return {set};
  std::vector<fs::path> files;
  while (fs::exists(set / fmt::format("input_{}.pb", files.size())))
    files.push_back(set / fmt::format("input_{}.pb", files.size()));
  return files;
}

bool is_input(const graph::Graph& graph, const std::string& name) {
  const graph::Value* value = graph.value(name);
  return graph.inputs.contains(name) || (value && value->is_overridable);
}

class FileReader {
 public:
  explicit FileReader(const graph::Graph& graph) : graph_(graph) {}

  void read_one(const std::string& input, const fs::path& path) {
    find_input(graph_, input);
    std::vector<NamedTensor> tensors = graph::read_tensors(path);
    const auto chosen = tensors.size() == 1 ? tensors.begin()
                                            : std::ranges::find(tensors, input, &NamedTensor::name);
    if (chosen == tensors.end()) {
      throw InputError(
          fmt::format("{} has no array named '{}'; save it with numpy.savez(file, {}=...)",
                      path.string(), input, input));
    }
    add(input, std::move(chosen->tensor), path);
  }

  void read_set(const fs::path& set) {
    std::vector<NamedTensor> tensors;
    for (const fs::path& file : files_of_set(set))
      std::ranges::move(graph::read_tensors(file), std::back_inserter(tensors));
    if (tensors.empty()) {
      throw InputError(fmt::format(
          "{} holds no tensor; give a .npz, or a folder with input_0.pb such as test_data_set_0",
          set.string()));
    }
    const auto is_for_input = [&](const NamedTensor& each) { return is_input(graph_, each.name); };
    if (std::ranges::none_of(tensors, is_for_input)) name_by_position(tensors, set);

    std::vector<std::string> unused;
    for (NamedTensor& each : tensors) {
      if (is_for_input(each)) {
        add(each.name, std::move(each.tensor), set);
      } else {
        unused.push_back("'" + each.name + "'");
      }
    }
    // Labels often lie beside the inputs. But beside a missing input, this is a misspelt name.
    const auto missing = std::ranges::find_if_not(
        graph_.inputs, [&](const std::string& input) { return feeds.contains(input); });
    if (!unused.empty() && missing != graph_.inputs.end()) {
      throw InputError(fmt::format("{} holds {}, but no '{}'; name each array after its input",
                                   set.string(), listed(unused), *missing));
    }
  }

  std::map<std::string, Feed> feeds;

 private:
  void name_by_position(std::vector<NamedTensor>& tensors, const fs::path& set) const {
    const auto has_own_name = [&](const NamedTensor& each) {
      return !each.name.empty() && !each.name.starts_with("arr_") && !fs::is_directory(set);
    };
    const bool is_ambiguous = tensors.size() > 1 && std::ranges::any_of(tensors, has_own_name);
    if (tensors.size() != graph_.inputs.size() || is_ambiguous) {
      throw InputError(fmt::format(
          "nothing in {} is named after an input of the model ({}); name the arrays so, or write "
          "--input NAME=FILE",
          set.string(), listed(graph_.inputs)));
    }
    for (size_t i = 0; i < tensors.size(); ++i) tensors[i].name = graph_.inputs[i];
  }

  void add(const std::string& input, Tensor tensor, const fs::path& path) {
    const bool is_sequence = find_input(graph_, input).kind == graph::ValueKind::Sequence;
    const fs::path source = path.has_filename() ? path.filename() : path.parent_path().filename();
    if (!feeds.emplace(input, Feed{input, std::move(tensor), is_sequence, source}).second)
      throw InputError(fmt::format("--input is given twice for '{}'; leave one out", input));
  }

  const graph::Graph& graph_;
};

}  // namespace

std::vector<fs::path> InputRequest::paths() const {
  std::vector<fs::path> all;
  for (const auto& [input, file] : files) all.push_back(file);
  for (const fs::path& set : file_sets)
    std::ranges::move(files_of_set(set), std::back_inserter(all));
  return all;
}

GivenInputs read_given_inputs(const graph::Graph& graph, const InputRequest& request) {
  FileReader reader(graph);
  for (const auto& [input, path] : request.files) reader.read_one(input, path);
  for (const fs::path& set : request.file_sets) reader.read_set(set);
  GivenInputs given{std::move(reader.feeds), request.shapes};
  for (const auto& [input, feed] : given.feeds) {
    const Shape& shape = feed.tensor.shape;
    given.shapes.emplace(input, shape);
    if (given.shapes.at(input) == shape) continue;
    throw InputError(
        fmt::format("{} has the shape {}, and --shape gives '{}' another; leave one out",
                    feed.source, format_shape(shape), input));
  }
  return given;
}

}  // namespace ortdiag::inputs
