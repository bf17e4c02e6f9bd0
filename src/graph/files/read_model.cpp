#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/defs/parser.h>

#include <algorithm>
#include <functional>

#include "loading.hpp"
#include "ortdiag/core/encoding.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "ortdiag/core/text.hpp"
#include "proto.hpp"

namespace ortdiag::graph {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;
using onnx::TensorProto;
using WireFormat = google::protobuf::internal::WireFormatLite;

// Merges all of `bytes` into `message` but for some fields, whose occurrences go to `take`.
bool parse_around(std::string_view bytes, google::protobuf::MessageLite& message,
                  std::initializer_list<int> fields,
                  const std::function<bool(int field, std::string_view)>& take) {
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                                                static_cast<int>(bytes.size()));
  size_t pending = 0;
  while (std::cmp_less(stream.CurrentPosition(), bytes.size())) {
    const size_t start = stream.CurrentPosition();
    const uint32_t tag = stream.ReadTag();
    const int field = WireFormat::GetTagFieldNumber(tag);
    if (WireFormat::GetTagWireType(tag) != WireFormat::WIRETYPE_LENGTH_DELIMITED ||
        std::ranges::count(fields, field) == 0) {
      if (!WireFormat::SkipField(&stream, tag)) return false;
      continue;
    }
    int size = 0;
    if (!stream.ReadVarintSizeAsInt(&size) || !stream.Skip(size)) return false;
    if (start > pending && !message.MergeFromString(bytes.substr(pending, start - pending)))
      return false;
    pending = stream.CurrentPosition();
    if (!take(field, bytes.substr(pending - size, size))) return false;
  }
  return message.MergeFromString(bytes.substr(pending));
}

// Leaves each small message to protobuf, and takes a large one apart to step over the weights in
// it.
class BinaryReader {
 public:
  BinaryReader(std::string_view file, std::string file_name)
      : file_(file), file_name_(std::move(file_name)) {}

  bool read(onnx::ModelProto& model) {
    return parse_around(file_, model, {onnx::ModelProto::kGraphFieldNumber},
                        [&](int /*field*/, std::string_view part) {
                          return read_graph(part, *model.mutable_graph(), 0);
                        });
  }

 private:
  bool read_graph(std::string_view bytes, onnx::GraphProto& graph, int depth) {
    check_nesting(depth);
    constexpr int kNode = onnx::GraphProto::kNodeFieldNumber;
    return parse_around(bytes, graph, {kNode, onnx::GraphProto::kInitializerFieldNumber},
                        [&](int field, std::string_view part) {
                          return field == kNode ? read_node(part, *graph.add_node(), depth)
                                                : read_tensor(part, *graph.add_initializer());
                        });
  }

  bool read_node(std::string_view bytes, onnx::NodeProto& node, int depth) {
    check_node_count(++nodes_);
    // A small node that protobuf refuses is taken apart too, to tell deep nesting from damage.
    if (bytes.size() < kSmallestReferencedTensor && node.ParseFromString(bytes)) return true;
    node.Clear();
    std::vector<std::string_view> attributes;
    const bool is_whole = parse_around(bytes, node, {onnx::NodeProto::kAttributeFieldNumber},
                                       [&](int /*field*/, std::string_view part) {
                                         attributes.push_back(part);
                                         return true;
                                       });
    return is_whole && std::ranges::all_of(attributes, [&](std::string_view part) {
             return read_attribute(part, node, depth);
           });
  }

  bool read_attribute(std::string_view bytes, onnx::NodeProto& node, int depth) {
    onnx::AttributeProto& attribute = *node.add_attribute();
    constexpr int kGraph = onnx::AttributeProto::kGFieldNumber;
    return parse_around(bytes, attribute, {kGraph, onnx::AttributeProto::kTFieldNumber},
                        [&](int field, std::string_view part) {
                          if (field == kGraph)
                            return read_graph(part, *attribute.mutable_g(), depth + 1);
                          return node.op_type() == "Constant"
                                     ? read_tensor(part, *attribute.mutable_t())
                                     : attribute.mutable_t()->MergeFromString(part);
                        });
  }

  bool read_tensor(std::string_view bytes, TensorProto& tensor) const {
    if (bytes.size() < kSmallestReferencedTensor) return tensor.ParseFromString(bytes);
    std::vector<std::pair<int, std::string_view>> pieces;
    if (!parse_around(bytes, tensor,
                      {TensorProto::kRawDataFieldNumber, TensorProto::kFloatDataFieldNumber},
                      [&](int field, std::string_view part) {
                        pieces.emplace_back(field, part);
                        return true;
                      })) {
      return false;
    }
    // Packed floats lie in the file just as raw ones do.
    if (pieces.size() != 1 || pieces[0].second.size() < kSmallestReferencedTensor ||
        tensor.float_data_size() > 0 || find_external_data(tensor) ||
        (pieces[0].first == TensorProto::kFloatDataFieldNumber &&
         tensor.data_type() != TensorProto::FLOAT)) {
      return tensor.ParseFromString(bytes);
    }
    const std::string_view data = pieces[0].second;
    refer_to(tensor, {file_name_, static_cast<size_t>(data.data() - file_.data())}, data.size());
    return true;
  }

  std::string_view file_;
  std::string file_name_;
  int64_t nodes_ = 0;
};

bool is_tensor_file(std::string_view bytes) {
  TensorProto tensor;
  const bool has_type = tensor.ParseFromString(bytes) && tensor.has_data_type();
  return has_type && to_tensor(tensor).has_value();
}

// What a file that is no ONNX model is instead, and what to do about it.
std::string_view identify(std::string_view bytes) {
  const auto has = [&](size_t at, std::string_view magic) {
    return bytes.size() >= at && bytes.substr(at).starts_with(magic);
  };
  const size_t first_word = bytes.substr(0, 100).find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (has(0, "version https://git-lfs"))
    return "is a Git LFS pointer, not the model; run `git lfs pull`";
  if (has(0, "PK\3\4"))
    return "is a ZIP archive, such as a PyTorch checkpoint; export it with torch.onnx.export";
  if (has(0, "\x80\2") || has(0, "\x80\3") || has(0, "\x80\4") || has(0, "\x80\5"))
    return "is a Python pickle, such as an old PyTorch checkpoint; export it with "
           "torch.onnx.export";
  if (has(4, "ORTM"))
    return "is in ORT format, which is already optimized; give the .onnx file that it was made "
           "from";
  if (has(4, "\0\0\0\0{"sv))
    return "is a safetensors file, which holds weights and no graph; export the model to ONNX";
  if (has(4, "TFL3")) return "is a TensorFlow Lite model; convert it with tf2onnx";
  if (has(0, "\x89HDF")) return "is an HDF5 file, such as a Keras model; convert it with tf2onnx";
  if (has(0, "GGUF")) return "is a GGUF file, for llama.cpp; export the original model to ONNX";
  if (has(0, "ftrt") || has(0, "ptrt"))
    return "is a TensorRT engine; give the .onnx file that it was built from";
  if (has(0, "\x93NUMPY")) return "is a NumPy array, not a model; give it with --input";
  if (has(0, "\x1F\x8B") || has(0, "\x28\xB5\x2F\xFD") ||
      has(0,
          "\xFD"
          "7zXZ") ||
      has(0, "BZh") || has(257, "ustar"))
    return "is an archive or is compressed; unpack it first";
  if (bytes.substr(0, 200).find("ir_version") != std::string_view::npos && has(first_word, "<"))
    return "is ONNX text; give it a name that ends in .onnxtxt";
  if (has(first_word, "<"))
    return "is an HTML page, not the model; download the file itself, by its raw link, or if "
           "ortdiag wrote it, use `ortdiag report`";
  if (has(first_word, "{")) return "is JSON, not an ONNX model; give the .onnx file";
  if (bytes.size() > INT32_MAX)
    return "is over 2 GB, which protobuf cannot read; save it with external data";
  if (is_tensor_file(bytes)) return "is a tensor, not a model; give it with --input";
  // Every exporter writes the IR version first.
  if (has(0, "\x08"))
    return "is a truncated ONNX model, cut short or damaged; export or download it again";
  return "is not an ONNX model; give the .onnx file, or export it again";
}

// ONNX's parser recurses on each bracket.
void check_brackets(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '#') at = std::min(text.find('\n', at), text.size() - 1);
    if (text[at] == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (text[at] == '{' || text[at] == '(') {
      check_nesting(++depth / 2);
    } else if (text[at] == '}' || text[at] == ')') {
      --depth;
    }
  }
}

}  // namespace

bool is_text_model(const fs::path& path) {
  const std::string extension = lowercase(path.extension());
  return extension == ".onnxtxt" || extension == ".onnxtext";
}

std::shared_ptr<onnx::ModelProto> parse_text(std::string_view text) {
  check_brackets(text);
  auto model = std::make_shared<onnx::ModelProto>();
  std::string problem;
  try {
    if (const auto status = onnx::OnnxParser::Parse(*model, std::string(text).c_str());
        !status.IsOK())
      problem = status.ErrorMessage();
  } catch (const std::logic_error& bad_number) {
    problem = bad_number.what();
  }
  if (!problem.empty()) throw InputError("the model is not valid ONNX text in UTF-8: " + problem);
  return model;
}

std::shared_ptr<onnx::ModelProto> read_model(const fs::path& path) {
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  if (is_text_model(path)) return parse_text(utf8_text(bytes, path));
  auto model = std::make_shared<onnx::ModelProto>();
  if (bytes.size() > INT32_MAX || !BinaryReader(bytes, path.filename()).read(*model) ||
      !model->has_graph() || !model->has_ir_version()) {
    throw InputError(fmt::format("{} {}", path.string(), identify(bytes)));
  }
  return model;
}

}  // namespace ortdiag::graph
