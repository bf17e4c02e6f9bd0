#include "ortdiag/observation/durations.hpp"

#include <algorithm>

namespace ortdiag::observation {

void Durations::add(const Durations& other) {
  if (count == 0) first = other.first;
  count += other.count;
  total += other.total;
  samples.insert(samples.end(), other.samples.begin(), other.samples.end());
}

double Durations::quantile(double share) const {
  std::vector<Sample> sorted = samples;
  std::ranges::sort(sorted, {}, &Sample::value);
  double weight_below = 0;
  for (const Sample& sample : sorted) {
    weight_below += sample.weight;
    if (weight_below >= share * static_cast<double>(count)) return sample.value;
  }
  return sorted.empty() ? 0 : sorted.back().value;
}

Latency Durations::to_latency(double first_run) const {
  if (count == 0) return summarize_latency({}, first_run);
  const auto runs = static_cast<int>(std::min<int64_t>(count, INT32_MAX));
  return {runs, median(), quantile(0.1), quantile(0.9), first_run};
}

}  // namespace ortdiag::observation
