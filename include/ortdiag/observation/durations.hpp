#pragma once
#include <cstdint>
#include <vector>

#include "ortdiag/observation/latency.hpp"

namespace ortdiag::observation {

// Any number of times, in microseconds. The count and the total are exact, and the quantiles come
// from a random sample.
struct Durations {
  struct Sample {
    double value = 0;
    double weight = 1;  // How many of the times it stands for.
  };
  int64_t count = 0;
  double total = 0;
  double first = 0;
  std::vector<Sample> samples;

  void add(const Durations& other);
  // These two are zero if there are no times.
  double mean() const { return count > 0 ? total / static_cast<double>(count) : 0; }
  double quantile(double share) const;
  double median() const { return quantile(0.5); }
  Latency to_latency(double first_run) const;
};

}  // namespace ortdiag::observation
