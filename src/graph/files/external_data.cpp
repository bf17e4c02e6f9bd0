#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>

#include "loading.hpp"
#include "ortdiag/core/error.hpp"
#include "proto.hpp"
#include "walk.hpp"

namespace ortdiag::graph {
namespace {

namespace fs = std::filesystem;

// ONNX Runtime's shape inference cannot read a shape or a list of axes from a file.
constexpr size_t kLargestTensorReadIn = 1024;

bool is_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

struct DataFile {
  fs::path path;  // With links followed.
  size_t size = 0;

  std::string read(size_t offset, size_t length) const {
    std::string bytes(length, '\0');
    std::ifstream file(path, std::ios::binary);
    if (file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes)))
      return bytes;
    throw InputError(
        fmt::format("cannot read the model's weights in {}; check its permissions", path.string()));
  }
};

struct Reference {
  onnx::TensorProto* tensor;
  const DataFile* file;
  size_t offset;
  size_t length;
};

class Locator {
 public:
  explicit Locator(const fs::path& model_file)
      : beside_(fs::canonical(fs::absolute(model_file).parent_path())),
        beside_target_(fs::weakly_canonical(beside_ / model_file.filename()).parent_path()) {}

  void add(onnx::TensorProto& tensor, const onnx::NodeProto* holder) {
    const std::optional<ExternalData> external = find_external_data(tensor);
    if (!external) return;
    const Shape shape(tensor.dims().begin(), tensor.dims().end());
    const size_t length = storage_bytes(dtype_from_onnx(tensor.data_type()), element_count(shape));
    const size_t offset = number(tensor, holder, "offset");
    if (const size_t stated = number(tensor, holder, "length"); stated != 0 && stated != length) {
      throw InputError(fmt::format(
          "{} holds {} bytes, and its shape {} needs {}; the model is damaged, so export it again",
          tensor_label(tensor, holder), stated, format_shape(shape), length));
    }
    const DataFile& file = find(external->location);
    if (offset > file.size || length > file.size - offset) {
      throw InputError(
          fmt::format("{} is cut short: it has {} bytes, and {} takes {} from offset {}; download "
                      "it again, or run `git lfs pull`",
                      (beside_ / external->location).string(), file.size,
                      tensor_label(tensor, holder), length, offset));
    }
    tensor.clear_raw_data();
    if (length > kLargestTensorReadIn && (!holder || is_constant_node(*holder))) {
      references_.push_back({&tensor, &file, offset, length});
      return;
    }
    tensor.set_raw_data(file.read(offset, length));
    tensor.clear_external_data();
    tensor.clear_data_location();
  }

  // ONNX Runtime takes one folder for all references, and follows no link out of it.
  DataFiles finish() const {
    DataFiles data{beside_, {}};
    for (const auto& [location, file] : files_) data.files.push_back(file.path);
    const auto holds_all = [&] {
      return std::ranges::all_of(
          data.files, [&](const fs::path& file) { return is_within(file, data.folder); });
    };
    if (!holds_all()) data.folder = beside_target_;
    while (!holds_all()) data.folder = data.folder.parent_path();
    for (const auto& [tensor, file, offset, length] : references_)
      refer_to(*tensor, {file->path.lexically_relative(data.folder), offset}, length);
    return data;
  }

 private:
  // 0 if it is not given.
  static size_t number(const onnx::TensorProto& tensor, const onnx::NodeProto* holder,
                       std::string_view key) {
    size_t value = 0;
    for (const auto& entry : tensor.external_data()) {
      const std::string_view text = entry.value();
      if (entry.key() != key || text.empty()) continue;
      if (const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
          error != std::errc() || end != text.end()) {
        throw InputError(fmt::format(
            "the external data of {} has the {} '{}'; the model is damaged, so export it again",
            tensor_label(tensor, holder), key, text));
      }
    }
    return value;
  }

  // A file must really be in the model's folder or, where the model is itself a link, in its
  // target's. In a Hugging Face cache both are links into one folder of blobs.
  const DataFile& find(const std::string& location) {
    if (const auto known = files_.find(location); known != files_.end()) return known->second;
    const auto outside = [&](const fs::path& where) {
      return InputError(
          fmt::format("the model keeps its weights in {}, which is outside its folder; save it "
                      "with that file beside it",
                      where.string()));
    };
    const fs::path named = beside_ / location;
    if (fs::path(location).is_absolute() || !is_within(named.lexically_normal(), beside_))
      throw outside(location);
    std::error_code error;
    // The model may be a link to one that has its data beside it.
    DataFile file{
        fs::canonical(fs::exists(named, error) ? named : beside_target_ / location, error)};
    if (!error && !is_within(file.path, beside_) && !is_within(file.path, beside_target_))
      throw outside(file.path);
    if (!error) file.size = fs::file_size(file.path, error);
    if (error) {
      throw InputError(fmt::format(
          "the model keeps its weights in {}, which is missing; put that file beside the model",
          named.string()));
    }
    file.read(0, 0);
    return files_[location] = std::move(file);
  }

  fs::path beside_;
  fs::path beside_target_;
  std::map<std::string, DataFile> files_;
  std::vector<Reference> references_;
};

}  // namespace

DataFiles locate_data(onnx::ModelProto& model, const fs::path& model_file) {
  Locator locator(model_file);
  for_each_tensor(model, [&](onnx::TensorProto& tensor, const onnx::NodeProto* holder) {
    locator.add(tensor, holder);
  });
  return locator.finish();
}

}  // namespace ortdiag::graph
