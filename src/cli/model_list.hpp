#pragma once
#include <string>
#include <vector>

namespace ortdiag::cli {

struct ListedModel {
  std::string path;
  std::string name;  // Enough of the path to tell it from the others, as "unet/model.onnx".
};

// Each folder stands for the .onnx files in it and in its folders. Throws InputError if there are
// none or too many.
std::vector<ListedModel> list_models(const std::vector<std::string>& paths);

}  // namespace ortdiag::cli
