#include "open_sessions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ortdiag/core/error.hpp"
#include "ortdiag/system/doctor.hpp"
#include "ortdiag/system/gpu.hpp"

namespace ortdiag::jobs {
namespace {

// So that a mistake in the flags is reported before any long work.
void validate(const graph::Model& model, const ProfileOptions& options) {
  timeline::find_gpu(options.estimated_gpu);
  inputs::InputRequest request = options.inputs;
  if (!options.swept_lengths.empty())
    request.dims[options.swept_dim] = std::ranges::max(options.swept_lengths);
  inputs::check_request(model.graph(), request);
}

using EnginePointer = std::unique_ptr<engines::Engine>;

constexpr const char* kOfferOfOnnxRuntime =
    "Engine: builtin. `--engine onnxruntime` measures your own ONNX Runtime instead.";
constexpr const char* kOfferOfBuiltin =
    "Engine: onnxruntime. `--engine builtin` shows what ortdiag's own kernels take instead.";

Sessions open_all(engines::Engine& engine, std::span<const SessionTarget> targets) {
  Sessions sessions;
  for (const auto& [model, options, progress] : targets)
    sessions.push_back(engine.open(*model, options, progress));
  return sessions;
}

// Each of these two gives null, and says why, if its engine cannot start.
EnginePointer try_builtin(const SessionTarget& target, std::string& why_not) try {
  target.progress("opening the GPU");
  return engines::builtin_engine(system::open_gpu(target.options.cuda));
} catch (const EnvironmentError& missing) {
  why_not = missing.what();
  return nullptr;
}

EnginePointer try_onnxruntime(const SessionTarget& target, std::string& why_not) try {
  target.progress("trying your ONNX Runtime");
  return engines::onnxruntime_engine(target.options.runtime);
} catch (const EnvironmentError& missing) {
  why_not = missing.what();
  return nullptr;
}

Opened open_builtin(std::span<const SessionTarget> targets) {
  const DeviceChoice device = targets[0].options.device;
  std::string why_not = "--device cpu";
  if (const EnginePointer engine =
          device == DeviceChoice::Cpu ? nullptr : try_builtin(targets[0], why_not))
    return {open_all(*engine, targets), {}, Note(kOfferOfOnnxRuntime)};
  if (device == DeviceChoice::Cuda) {
    throw EnvironmentError(
        fmt::format("no GPU can be used: {}; --device cpu gives an estimate", why_not));
  }
  return {open_all(*engines::host_engine(why_not), targets)};
}

Opened open_onnxruntime(const SessionTarget& target, bool may_estimate) {
  std::string why_not;
  if (const EnginePointer engine = try_onnxruntime(target, why_not))
    return {open_all(*engine, {&target, 1}), {}, Note(kOfferOfBuiltin)};

  const engines::RuntimeChoice& choice = target.options.runtime;
  const auto python = choice.library.empty() ? std::optional(choice.python) : std::nullopt;
  const system::CheckResult cause = system::explain_failed_provider(python, why_not);
  if (!may_estimate) {
    throw EnvironmentError(
        fmt::format("your ONNX Runtime cannot use the GPU: {}; {}", cause.state, cause.remedy));
  }
  return {open_all(*engines::estimate_engine({{cause.state, cause.remedy}}), {&target, 1})};
}

Opened open_onnxruntime_if_it_loads(std::span<const SessionTarget> targets) {
  std::string why_not;
  if (const EnginePointer engine = try_onnxruntime(targets[0], why_not))
    return {open_all(*engine, targets), {}, Note(kOfferOfBuiltin)};
  const std::string warning = fmt::format(
      "the ONNX Runtime of --python was not used, since it cannot use the GPU: {}.", why_not);
  return {open_builtin(targets).sessions, {Note::warning(warning)}};
}

Opened open_automatically(std::span<const SessionTarget> targets) {
  std::string why_no_gpu;
  Opened builtin;
  if (const EnginePointer engine = try_builtin(targets[0], why_no_gpu)) {
    builtin = {open_all(*engine, targets), {}, Note(kOfferOfOnnxRuntime)};
    if (std::ranges::none_of(builtin.sessions, &engines::Session::takes_detours)) return builtin;
  }
  // With no driver, no Python needs to be asked.
  std::string why_not;
  const bool has_driver = system::driver_cuda_version().has_value();
  if (const EnginePointer engine = has_driver ? try_onnxruntime(targets[0], why_not) : nullptr) {
    const std::string why = builtin.sessions.empty() ? fmt::format("cannot start ({})", why_no_gpu)
                                                     : "would send a node on a detour to the CPU";
    builtin.sessions.clear();
    return {open_all(*engine, targets),
            {fmt::format("Engine: onnxruntime, since `--engine builtin` {}.", why)}};
  }
  if (!builtin.sessions.empty()) return builtin;
  return {open_all(*engines::host_engine(why_no_gpu), targets)};
}

// They all have the same choice of engine.
Opened open_alike(std::span<const SessionTarget> targets, bool may_estimate) {
  switch (targets[0].options.engine) {
    case EngineChoice::Builtin: return open_builtin(targets);
    case EngineChoice::OnnxRuntime: return open_onnxruntime(targets[0], may_estimate);
    case EngineChoice::OnnxRuntimeIfItLoads: return open_onnxruntime_if_it_loads(targets);
    default: return open_automatically(targets);
  }
}

}  // namespace

Opened open_sessions(const std::vector<SessionTarget>& targets) {
  for (const SessionTarget& target : targets) validate(*target.model, target.options);
  const EngineChoice first = targets[0].options.engine;
  const auto chooses_first = [&](const SessionTarget& other) {
    return other.options.engine == first;
  };
  // Each that insists on ONNX Runtime may name another one.
  const bool share_an_engine =
      first != EngineChoice::OnnxRuntime && std::ranges::all_of(targets, chooses_first);
  if (share_an_engine || targets.size() == 1) return open_alike(targets, true);
  Opened all;
  for (const SessionTarget& target : targets) {
    Opened one = open_alike({&target, 1}, false);
    all.sessions.push_back(std::move(one.sessions.front()));
    std::ranges::move(one.notes, std::back_inserter(all.notes));
  }
  return all;
}

GpuEngine open_gpu_engine(const SessionTarget& target) {
  validate(*target.model, target.options);
  const EngineChoice choice = target.options.engine;
  GpuEngine opened{.why_none = "--device cpu"};
  if (target.options.device == DeviceChoice::Cpu) return opened;
  const bool is_named =
      choice == EngineChoice::OnnxRuntime || choice == EngineChoice::OnnxRuntimeIfItLoads;
  if (is_named || (choice == EngineChoice::Auto && system::driver_cuda_version())) {
    opened.engine = try_onnxruntime(target, opened.why_none);
    opened.takes_provider_options = opened.engine != nullptr;
  }
  if (!opened.engine && is_named)
    throw EnvironmentError(fmt::format(
        "your ONNX Runtime cannot use the GPU: {}; `ortdiag doctor` says more", opened.why_none));
  if (!opened.engine) opened.engine = try_builtin(target, opened.why_none);
  if (!opened.engine && target.options.device == DeviceChoice::Cuda)
    throw EnvironmentError(
        fmt::format("no GPU can be used: {}; --device cpu ranks by the estimate", opened.why_none));
  return opened;
}

}  // namespace ortdiag::jobs
