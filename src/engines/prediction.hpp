#pragma once
#include "placed_model.hpp"

namespace ortdiag::engines {

// `shapes` are those of the placed graph, at the inputs' sizes.
std::shared_ptr<const observation::Prediction> predict(const placement::Placement& placement,
                                                       graph::Shapes shapes);
// For the inputs of a run. The model must have its original.
std::shared_ptr<const observation::Prediction> predict(const PlacedModel& model,
                                                       std::span<const inputs::Feed> feeds);

// Adds the estimated times, launches and memory to an observation that has its sized run,
// prediction and card. CPU nodes keep `cpu_times`, unless that is empty. Returns the estimated run.
timeline::Run add_estimate(Observation& seen, std::span<const double> cpu_times);

}  // namespace ortdiag::engines
