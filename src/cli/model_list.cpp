#include "model_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::cli {
namespace {

namespace fs = std::filesystem;

// docs/diagnose.md states these.
constexpr int kDeepestFolder = 2;
constexpr size_t kMostModels = 200;

std::set<fs::path> models_in(const fs::path& folder) {
  std::set<fs::path> models;
  auto entry =
      fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied);
  for (; entry != fs::recursive_directory_iterator(); ++entry) {
    // Hidden files include the "._model.onnx" that macOS leaves.
    const bool is_hidden = entry->path().filename().string().starts_with('.');
    if (is_hidden || entry.depth() == kDeepestFolder) entry.disable_recursion_pending();
    if (!is_hidden && lowercase(entry->path().extension()) == ".onnx" && !entry->is_directory())
      models.insert(entry->path());
  }
  if (models.empty())
    throw InputError(fmt::format(
        "{} is a directory with no .onnx file; give a model, or its folder", folder.string()));
  return models;
}

bool holds(const fs::path& folder, const fs::path& file) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

std::vector<ListedModel> list_models(const std::vector<std::string>& paths) {
  std::map<fs::path, std::string> by_place;
  for (const std::string& path : paths) {
    for (const fs::path& model :
         fs::is_directory(path) ? models_in(path) : std::set<fs::path>{path})
      by_place.emplace(fs::absolute(model).lexically_normal(), model);
  }
  if (by_place.size() > kMostModels)
    throw InputError(fmt::format("there are over {} models; give fewer at a time", kMostModels));

  fs::path common = by_place.begin()->first.parent_path();
  while (!holds(common, by_place.rbegin()->first)) common = common.parent_path();
  std::vector<ListedModel> models;
  for (const auto& [place, path] : by_place)
    models.push_back({path, place.lexically_relative(common)});
  return models;
}

}  // namespace ortdiag::cli
