#pragma once
#include <filesystem>
#include <memory>
#include <optional>

#include "ortdiag/core/tensor.hpp"

namespace onnx {
class TensorProto;
}

namespace ortdiag::graph {

struct Range {
  double least = 0;
  double most = 0;
};

// The contents of an initializer or a Constant node. Those of a model's file are read on first use.
class Constant {
 public:
  explicit Constant(Tensor tensor);
  // External data is looked for in `folder`.
  Constant(std::shared_ptr<const onnx::TensorProto> source,
           std::shared_ptr<const std::filesystem::path> folder);

  // Stands for a weight whose values nobody will read. See with_blank_weights().
  static std::shared_ptr<const Constant> blank(DType dtype, const Shape& shape);

  DType dtype() const { return tensor_.dtype; }
  const Shape& shape() const { return tensor_.shape; }
  int64_t count() const { return element_count(tensor_.shape); }
  size_t bytes() const { return storage_bytes(dtype(), count()); }

  // Null for strings, and for data that is missing or does not fit the shape.
  const Tensor* read() const;
  // The same without keeping a copy, for a weight that is needed once.
  std::optional<Tensor> read_once() const;
  // Of a float32 constant's elements and 0. It reads a piece at a time.
  Range range() const;
  // Of a float32 constant. If it is deferred, data in a file is converted only as it is read or
  // saved.
  std::shared_ptr<const Constant> in_float16(bool is_deferred) const;
  // Null if it was computed.
  const onnx::TensorProto* source() const { return source_.get(); }

 private:
  mutable Tensor tensor_;
  mutable bool is_read_ = false;
  mutable std::optional<Range> range_;
  std::shared_ptr<const onnx::TensorProto> source_;
  std::shared_ptr<const std::filesystem::path> folder_;
};

}  // namespace ortdiag::graph
