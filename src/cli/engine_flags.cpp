#include "engine_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "flags.hpp"
#include "ortdiag/core/error.hpp"

namespace ortdiag::cli {
namespace {

using jobs::EngineChoice;

constexpr std::initializer_list<const char*> kBuiltinFlags{"--device", "--ort", "--autotune",
                                                           "--no-cupti"};
constexpr std::initializer_list<const char*> kOnnxRuntimeFlags{"--python", "--provider-option"};

// The values of each key, in the order given.
std::map<std::string, std::vector<std::string>> parse_provider_options(
    const std::vector<std::string>& words) {
  std::map<std::string, std::vector<std::string>> options;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == word.size() ||
        word.rfind('=') != equals) {
      throw InputError(
          fmt::format("--provider-option takes one KEY=VALUE, as in prefer_nhwc=1, not '{}'; "
                      "repeat the flag for more",
                      word));
    }
    std::vector<std::string>& values = options[word.substr(0, equals)];
    const std::string value = word.substr(equals + 1);
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  return options;
}

}  // namespace

void EngineFlags::add_to(CLI::App& app, int sides) {
  app_ = &app;
  sides_ = sides;
  const bool has_two = sides == 2;
  app.add_option("--engine", engines_,
                 fmt::format("What runs the model: ortdiag's executor, or your own ONNX Runtime{}",
                             has_two ? "; builtin,onnxruntime compares the two" : ""))
      ->option_text("auto|builtin|onnxruntime")
      ->check(CLI::IsMember({"auto", "builtin", "onnxruntime"}))
      ->delimiter(',')
      ->expected(1, 2)
      ->allow_extra_args(false);
  app.add_option("--python", pythons_,
                 fmt::format("The Python whose onnxruntime-gpu to measure{}",
                             has_two ? "; give it twice to compare two releases" : ""))
      ->option_text("PATH")
      ->expected(1, 2)
      ->allow_extra_args(false);
  app.add_option(
         "--provider-option", provider_options_,
         fmt::format("An option of your ONNX Runtime's CUDA provider, such as prefer_nhwc=1{}",
                     has_two ? "; give a key twice to compare two values" : ""))
      ->option_text("KEY=VALUE")
      ->allow_extra_args(false);
  app.add_option("--timeout", timeout_seconds_,
                 "Seconds that your ONNX Runtime may take to open the model, or for one run")
      ->check(number_up_to(86400))
      ->capture_default_str();
}

std::optional<std::string> EngineFlags::first_of(std::initializer_list<const char*> flags) const {
  for (const char* flag : flags) {
    if (app_->count(flag) > 0) return flag;
  }
  return std::nullopt;
}

std::optional<std::string> EngineFlags::first_given() const {
  return first_of({"--engine", "--python", "--provider-option"});
}

bool EngineFlags::name_two() const {
  const auto has_two_values = [](const auto& option) { return option.second.size() > 1; };
  return engines_.size() > 1 || pythons_.size() > 1 ||
         std::ranges::any_of(parse_provider_options(provider_options_), has_two_values);
}

std::map<std::string, std::string> EngineFlags::provider_options(bool is_second_side) const {
  std::map<std::string, std::string> options;
  for (const auto& [key, values] : parse_provider_options(provider_options_)) {
    if (values.size() > 2)
      throw InputError(
          fmt::format("--provider-option gives {} over two values; leave some out", key));
    options[key] = is_second_side ? values.back() : values.front();
  }
  return options;
}

void EngineFlags::refuse_contradictions() const {
  if (sides_ == 1 && name_two()) {
    throw InputError(
        "--engine, --python or a --provider-option has two values; leave one out, or give both to "
        "`ortdiag compare`");
  }
  if (timeout_seconds_ == 0)
    throw InputError("--timeout 0 allows no time; give up to 86400 seconds");
  const std::optional<std::string> for_builtin = first_of(kBuiltinFlags);
  const std::optional<std::string> for_onnxruntime = first_of(kOnnxRuntimeFlags);
  const auto all_are = [&](const char* engine) {
    return engines_.front() == engine && engines_.back() == engine;
  };
  if (for_builtin && all_are("onnxruntime")) {
    throw InputError(fmt::format(
        "{} is for the built-in engine; leave it out with --engine onnxruntime", *for_builtin));
  }
  if (for_onnxruntime && all_are("builtin")) {
    throw InputError(fmt::format(
        "{} is for your own ONNX Runtime; leave it out with --engine builtin", *for_onnxruntime));
  }
  if (for_builtin && for_onnxruntime && all_are("auto")) {
    throw InputError(fmt::format(
        "{} is for the built-in engine, and {} for your own ONNX Runtime; leave one out",
        *for_builtin, *for_onnxruntime));
  }
  if (app_->count("--python") > 0 && app_->count("--ort-lib") > 0)
    throw InputError("--python and --ort-lib each name an ONNX Runtime; leave one out");
}

EngineChoice EngineFlags::choose(const std::string& engine) const {
  if (engine != "auto")
    return engine == "builtin" ? EngineChoice::Builtin : EngineChoice::OnnxRuntime;
  if (first_of(kBuiltinFlags)) return EngineChoice::Builtin;
  if (!provider_options_.empty() || pythons_.size() > 1) return EngineChoice::OnnxRuntime;
  return first_of({"--python"}) ? EngineChoice::OnnxRuntimeIfItLoads : EngineChoice::Auto;
}

void EngineFlags::apply(jobs::ProfileOptions& options, bool is_second_side) const {
  refuse_contradictions();
  options.engine = choose(is_second_side ? engines_.back() : engines_.front());
  options.runtime = {.python = is_second_side ? pythons_.back() : pythons_.front(),
                     .library = options.ort_library,
                     .provider_options = provider_options(is_second_side),
                     .timeout_seconds = timeout_seconds_};
  if (!options.cuda.tf32) {
    const auto tf32 = options.runtime.provider_options.try_emplace("use_tf32", "0").first;
    if (tf32->second != "0")
      throw InputError("--no-tf32 and use_tf32 contradict each other; leave one out");
  }
  // The library to measure may be too old to place models in this process.
  const auto insists = [&](const std::string& engine) {
    return choose(engine) == EngineChoice::OnnxRuntime;
  };
  if (std::ranges::any_of(engines_, insists)) options.ort_library.clear();
}

}  // namespace ortdiag::cli
