#pragma once
#include <string>
#include <unordered_set>
#include <vector>

namespace ortdiag::graph {

// Names in order, which can also be looked up in constant time. A graph may have many thousands of
// inputs and outputs.
class NameList {
 public:
  using value_type = std::string;

  NameList() = default;
  NameList(std::vector<std::string> names)
      : names_(std::move(names)), known_(names_.begin(), names_.end()) {}

  void push_back(const std::string& name) {
    names_.push_back(name);
    known_.insert(name);
  }
  void erase(const std::string& name) {
    if (known_.erase(name) > 0) std::erase(names_, name);
  }
  bool contains(const std::string& name) const { return known_.contains(name); }

  operator const std::vector<std::string>&() const { return names_; }
  auto begin() const { return names_.begin(); }
  auto end() const { return names_.end(); }
  size_t size() const { return names_.size(); }
  bool empty() const { return names_.empty(); }
  const std::string& operator[](size_t index) const { return names_.at(index); }
  bool operator==(const NameList& other) const { return names_ == other.names_; }

 private:
  std::vector<std::string> names_;
  std::unordered_set<std::string> known_;
};

}  // namespace ortdiag::graph
