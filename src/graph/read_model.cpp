#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <functional>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "proto.hpp"

namespace ortdiag::graph {
namespace {

namespace fs = std::filesystem;
using Wire = google::protobuf::internal::WireFormatLite;

// Shape inference and constant folding read small tensors, and expect them inline.
constexpr size_t kSmallestReferencedTensor = size_t{64} << 10U;

// Merges all of `bytes` into `message` but for one field, whose occurrences go to `take`.
bool parse_around(std::string_view bytes, google::protobuf::MessageLite& message, int field,
                  const std::function<bool(std::string_view)>& take) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  size_t pending = 0;
  while (std::cmp_less(stream.CurrentPosition(), bytes.size())) {
    const size_t start = stream.CurrentPosition();
    const uint32_t tag = stream.ReadTag();
    if (tag != Wire::MakeTag(field, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      if (!Wire::SkipField(&stream, tag)) return false;
      continue;
    }
    int size = 0;
    if (!stream.ReadVarintSizeAsInt(&size) || !stream.Skip(size)) return false;
    if (!message.MergeFromString(bytes.substr(pending, start - pending))) return false;
    pending = stream.CurrentPosition();
    if (!take(bytes.substr(pending - size, size))) return false;
  }
  return message.MergeFromString(bytes.substr(pending));
}

[[noreturn]] void refuse(const fs::path& path, std::string_view bytes) {
  std::string_view why = "is not an ONNX model, or is cut short; export or download it again";
  if (bytes.starts_with("version https://git-lfs")) why = "is a Git LFS pointer, not the model; run `git lfs pull`";
  if (bytes.starts_with("PK\3\4"))
    why = "is a ZIP archive, such as a PyTorch checkpoint; export it with torch.onnx.export";
  if (bytes.size() > INT32_MAX) why = "is over 2 GB, which protobuf cannot read; save it with external data";
  throw InputError(fmt::format("{} {}", path.string(), why));
}

// The names of the model's own data files. Throws if one is missing, since ONNX Runtime does not say what to do then.
std::vector<std::string*> data_locations(onnx::GraphProto& graph, const fs::path& folder) {
  std::vector<std::string*> locations;
  for (auto& tensor : *graph.mutable_initializer()) {
    for (auto& entry : *tensor.mutable_external_data()) {
      if (entry.key() != "location") continue;
      if (!fs::exists(folder / entry.value())) {
        throw InputError(
            fmt::format("the model keeps its weights in {}, which is missing; put that file beside the model",
                        (folder / entry.value()).string()));
      }
      locations.push_back(entry.mutable_value());
    }
  }
  return locations;
}

}  // namespace

onnx::ModelProto read_model(const fs::path& path, fs::path& data_folder) {
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  onnx::ModelProto model;
  std::vector<std::pair<onnx::TensorProto*, std::string_view>> large;

  const auto take_tensor = [&](std::string_view message) {
    onnx::TensorProto* tensor = model.mutable_graph()->add_initializer();
    return parse_around(message, *tensor, onnx::TensorProto::kRawDataFieldNumber, [&](std::string_view data) {
      if (data.size() < kSmallestReferencedTensor) {
        tensor->set_raw_data(data);
      } else {
        large.emplace_back(tensor, data);
      }
      return true;
    });
  };
  const auto take_graph = [&](std::string_view message) {
    return parse_around(message, *model.mutable_graph(), onnx::GraphProto::kInitializerFieldNumber, take_tensor);
  };
  if (bytes.size() > INT32_MAX || !parse_around(bytes, model, onnx::ModelProto::kGraphFieldNumber, take_graph) ||
      !model.has_graph() || !model.has_ir_version()) {
    refuse(path, bytes);
  }

  // ONNX Runtime takes one folder for all references, and none may lead out of it. Where the model and its data are
  // links into one other folder, as in Hugging Face's cache, that folder is used.
  const fs::path beside = fs::absolute(path).parent_path();
  const fs::path target = fs::canonical(path);
  const std::vector<std::string*> locations = data_locations(*model.mutable_graph(), beside);
  const bool all_beside_target = std::ranges::all_of(locations, [&](const std::string* name) {
    return fs::canonical(beside / *name).parent_path() == target.parent_path();
  });
  const bool follows_links = all_beside_target && !(large.empty() && locations.empty());
  data_folder = follows_links ? target.parent_path() : beside;
  for (std::string* name : locations) {
    if (follows_links) *name = fs::canonical(beside / *name).filename();
  }
  for (const auto& [tensor, data] : large) {
    if (follows_links) {
      refer_to(*tensor, {target.filename(), static_cast<size_t>(data.data() - bytes.data())}, data.size());
    } else {
      tensor->set_raw_data(data);
    }
  }
  return model;
}

}  // namespace ortdiag::graph
