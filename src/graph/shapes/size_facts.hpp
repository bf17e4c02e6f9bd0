// What shape inference knows of its symbols. A later node can tell something of an earlier size, so
// inference is repeated while this learns.
#pragma once
#include "ortdiag/graph/expr.hpp"
#include "ortdiag/graph/size_assumptions.hpp"

namespace ortdiag::graph {

struct Inference;

class SizeFacts {
 public:
  explicit SizeFacts(SizeAssumptions assumed) : assumed_(std::move(assumed)) {}

  Expr input_size(const InputAxis& axis, std::string name, DType dtype);
  Expr data_dependent_size(uint64_t id) const;
  // A size that is `usual` except in some corner. It reads the same, but equals only another of the
  // same id. It can be as large as `usual` or `most`.
  Expr size_near(const Expr& usual, uint64_t id, double least, double most = 1) const;

  // The model fails unless this size is at least 1.
  void require_positive(const Expr& size);
  // Gives up the assumptions that this node speaks against.
  void review(const Inference& node);

  const SizeAssumptions& assumed() const { return assumed_; }
  size_t proven_count() const { return positive_.size() + least_.size(); }

 private:
  void allow_empty(const Expr& size);
  void review_comparison(const Inference& n);
  void review_large_constants(const Inference& n);

  SizeAssumptions assumed_;
  std::map<uint64_t, double> least_;  // By symbol, where more than 1 is proven.
  std::set<uint64_t> positive_;       // The symbols that the model forces to be.
  std::set<uint64_t> cache_lengths_;  // The hashes of the sizes that might be a cache's.
};

}  // namespace ortdiag::graph
