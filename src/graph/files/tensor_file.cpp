#include "ortdiag/graph/tensor_file.hpp"

#include <fmt/format.h>
#include <miniz.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <memory>

#include "limits.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/core/files.hpp"
#include "proto.hpp"

namespace ortdiag::graph {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// The text between `open` and `close` that follows a key of the header's dictionary.
std::string_view field(std::string_view header, std::string_view key, char open, char close) {
  const size_t found = header.find(key);
  const size_t begin =
      found == std::string_view::npos ? found : header.find(open, found + key.size());
  const size_t end = begin == std::string_view::npos ? begin : header.find(close, begin + 1);
  if (end == std::string_view::npos)
    throw InputError("its header is damaged; save it again with numpy.save");
  return header.substr(begin + 1, end - begin - 1);
}

DType npy_type(std::string_view descr) {
  using enum DType;
  static const std::map<std::string_view, DType> kTypes{
      {"f2", Float16}, {"f4", Float}, {"f8", Double}, {"i1", Int8},   {"i2", Int16},  {"i4", Int32},
      {"i8", Int64},   {"u1", Uint8}, {"u2", Uint16}, {"u4", Uint32}, {"u8", Uint64}, {"b1", Bool}};
  const auto found = descr.empty() ? kTypes.end() : kTypes.find(descr.substr(1));
  if (found == kTypes.end())
    throw InputError(fmt::format("it holds '{}' elements; save an array of numbers", descr));
  return found->second;
}

Shape npy_shape(std::string_view tuple) {
  Shape shape;
  for (size_t at = 0; (at = tuple.find_first_of("0123456789", at)) != std::string_view::npos;) {
    at = std::from_chars(tuple.data() + at, tuple.data() + tuple.size(), shape.emplace_back(-1))
             .ptr -
         tuple.data();
  }
  if (shape.size() > kHighestRank)
    throw InputError("its header is damaged; save it again with numpy.save");
  return shape;
}

Tensor read_npy(std::string_view bytes) {
  const size_t length_bytes = bytes.size() > 6 && bytes[6] == 1 ? 2 : 4;
  uint32_t header_size = 0;
  if (bytes.size() >= 12) std::memcpy(&header_size, bytes.data() + 8, length_bytes);
  if (bytes.size() < 8 + length_bytes + header_size)
    throw InputError("it is cut short; save it again with numpy.save");
  const std::string_view header = bytes.substr(8 + length_bytes, header_size);
  const std::string_view data = bytes.substr(8 + length_bytes + header_size);

  const std::string_view descr = field(header, "'descr'", '\'', '\'');
  const DType dtype = npy_type(descr);
  const Shape shape = npy_shape(field(header, "'shape'", '(', ')'));
  if (data.size() < storage_bytes(dtype, element_count(shape)))
    throw InputError("it is cut short; save it again with numpy.save");

  // NumPy saves a transposed array as it lies in memory, first axis fastest.
  const bool column_major =
      field(header, "'fortran_order'", ':', ',').find("True") != std::string_view::npos;
  Tensor tensor = Tensor::zeros(dtype, shape);
  const size_t size = storage_bytes(dtype, 1);
  const Shape strides = dense_strides(shape);
  for (size_t i = 0; i < tensor.data.size() / size; ++i) {
    size_t target = column_major ? 0 : i;
    for (size_t axis = 0, rest = i; column_major && axis < shape.size(); rest /= shape[axis++])
      target += rest % shape[axis] * strides[axis];
    std::byte* element = &tensor.data[target * size];
    std::memcpy(element, data.data() + i * size, size);
    if (descr[0] == '>') std::reverse(element, element + size);
  }
  return tensor;
}

std::vector<NamedTensor> read_npz(std::string_view bytes) {
  // docs/limits.md states this.
  constexpr uint64_t kMostUnpackedBytes = uint64_t{16} << 30;
  constexpr const char* kDamaged = "it is a damaged archive; save it again with numpy.savez";
  mz_zip_archive archive{};
  if (!mz_zip_reader_init_mem(&archive, bytes.data(), bytes.size(), 0)) throw InputError(kDamaged);
  const std::unique_ptr<mz_zip_archive, decltype(&mz_zip_reader_end)> closer(&archive,
                                                                             mz_zip_reader_end);
  std::vector<NamedTensor> tensors;
  uint64_t bytes_left = kMostUnpackedBytes;
  for (mz_uint i = 0; i < mz_zip_reader_get_num_files(&archive); ++i) {
    mz_zip_archive_file_stat entry;
    if (!mz_zip_reader_file_stat(&archive, i, &entry)) throw InputError(kDamaged);
    std::string_view name = entry.m_filename;
    if (!name.ends_with(".npy"))
      throw InputError("it is an archive, but not NumPy's; save the arrays with numpy.savez");
    name.remove_suffix(std::string_view(".npy").size());
    if (entry.m_uncomp_size > bytes_left)
      throw InputError("it unpacks to more than 16 GiB; save a smaller batch");
    bytes_left -= entry.m_uncomp_size;
    size_t size = 0;
    const std::unique_ptr<char, decltype(&mz_free)> array(
        static_cast<char*>(mz_zip_reader_extract_to_heap(&archive, i, &size, 0)), mz_free);
    if (!array) throw InputError(kDamaged);
    tensors.push_back({std::string(name), read_npy({array.get(), size})});
  }
  return tensors;
}

NamedTensor read_proto(std::string_view bytes) {
  onnx::TensorProto proto;
  std::optional<Tensor> tensor = proto.ParseFromString(bytes) ? to_tensor(proto) : std::nullopt;
  if (!tensor)
    throw InputError(
        "it is neither a .npy file nor a TensorProto of numbers; save it with numpy.save");
  return {proto.name(), std::move(*tensor)};
}

}  // namespace

std::vector<NamedTensor> read_tensors(const std::filesystem::path& path) {
  const MappedFile file(path);
  try {
    if (file.bytes().starts_with("PK")) return read_npz(file.bytes());
    std::vector<NamedTensor> one(1);
    if (file.bytes().starts_with(kNpyMagic)) {
      one[0].tensor = read_npy(file.bytes());
    } else {
      one[0] = read_proto(file.bytes());
    }
    return one;
  } catch (const InputError& problem) {
    throw InputError(fmt::format("cannot use {}: {}", path.string(), problem.what()));
  }
}

}  // namespace ortdiag::graph
