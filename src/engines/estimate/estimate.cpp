#include "../prediction.hpp"
#include "ortdiag/placement/placed_shapes.hpp"
#include "predicted_run.hpp"

namespace ortdiag::engines {
namespace {

std::vector<observation::Input> inputs_from_sizes(const graph::Graph& graph,
                                                  const inputs::InputSizes& sizes) {
  std::vector<observation::Input> described;
  for (const std::string& input : graph.inputs) {
    const bool has_shape = sizes.shapes.contains(input);
    const bool has_file = sizes.files.contains(input);
    described.push_back({.name = input,
                         .dtype = std::string(name(graph.value(input)->dtype)),
                         .shape = has_shape ? sizes.shapes.at(input) : Shape(),
                         .values = has_file ? sizes.files.at(input) : "none",
                         .is_shape_known = has_shape});
  }
  return described;
}

class EstimateSession : public Session {
 public:
  EstimateSession(std::shared_ptr<const PlacedModel> model, const SessionConfig& config,
                  Progress progress)
      : model_(std::move(model)),
        card_(timeline::find_gpu(config.estimated_gpu)),
        io_on_host_(config.io == runtime::Io::Host),
        progress_(std::move(progress)) {}

  Observation observe(const inputs::InputRequest& request, CheckOutputs /*check*/) override {
    progress_("working out sizes and costs");
    const graph::Graph& original = model_->original.value().graph();
    const graph::Graph& placed = model_->placement.graph();
    const inputs::InputSizes sizes = inputs::size_inputs(original, request);
    Observation seen{.model = model_,
                     .inputs = inputs_from_sizes(original, sizes),
                     .defaulted_dims = sizes.defaulted_dims,
                     .card = card_,
                     .prediction = predict(model_->placement, placement::infer_placed_shapes(
                                                                  placed, original, sizes))};
    seen.sized_run = predict_sized_run(model_->placement, seen.prediction->shapes, io_on_host_);
    timeline::add_read_backs(seen.sized_run, placed, seen.prediction->kernels);
    seen.typical_run = add_estimate(seen, {});
    return seen;
  }

 private:
  std::shared_ptr<const PlacedModel> model_;
  timeline::Gpu card_;
  bool io_on_host_;
  Progress progress_;
};

class EstimateEngine : public Engine {
 public:
  explicit EstimateEngine(std::optional<observation::ProviderFailure> failure)
      : failure_(std::move(failure)) {}

  std::unique_ptr<Session> open(const graph::Model& model, const SessionConfig& config,
                                const Progress& progress) override {
    PlacedModel placed = place_model(model, config, runtime::Purpose::Read, progress);
    placed.provider_failure = failure_;
    return open_estimate(std::make_shared<PlacedModel>(std::move(placed)), config, progress);
  }

 private:
  std::optional<observation::ProviderFailure> failure_;
};

}  // namespace

std::unique_ptr<Session> open_estimate(std::shared_ptr<const PlacedModel> model,
                                       const SessionConfig& config, const Progress& progress) {
  return std::make_unique<EstimateSession>(std::move(model), config, progress);
}

double estimate_time(const placement::Placement& placed, const graph::Shapes& shapes,
                     const timeline::Gpu& card) {
  const timeline::SizedRun sized_run = predict_sized_run(placed, shapes, true);
  const auto kernels = placement::predict_kernel_uses(placed, shapes);
  return timeline::estimate(placed.graph(), sized_run, kernels, {}, card).time.total;
}

std::unique_ptr<Engine> estimate_engine(std::optional<observation::ProviderFailure> failure) {
  return std::make_unique<EstimateEngine>(std::move(failure));
}

}  // namespace ortdiag::engines
