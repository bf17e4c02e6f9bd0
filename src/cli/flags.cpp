#include "flags.hpp"

#include <cmath>
#include <regex>

#include "choice.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/engines/cpu_runner.hpp"
#include "ortdiag/system/gpu.hpp"
#include "ortdiag/timeline/estimate.hpp"

namespace ortdiag::cli {

namespace {

std::string installed_release() try {
  return engines::version_of(system::find_onnxruntime(""));
} catch (const EnvironmentError&) {
  throw EnvironmentError(
      "--ort installed found no usable onnxruntime in the first python3 on the PATH; activate your "
      "environment, or give the release as in --ort 1.22");
}

// `compare` takes two, with a comma.
std::string with_installed_release(const std::string& releases) {
  std::vector<std::string> each = CLI::detail::split(releases, ',');
  for (std::string& release : each) {
    if (release == "installed") release = installed_release();
    if (release.starts_with('v')) release.erase(0, 1);
  }
  return CLI::detail::join(each, ",");
}

}  // namespace

Notes choose_card(jobs::ProfileOptions& options) {
  if (!options.estimated_gpu.empty()) return {};
  const std::optional<std::string> present = system::present_gpu_name();
  const bool is_known = present && timeline::gpu_named(*present);
  options.estimated_gpu = is_known ? *present : timeline::kDefaultGpu;
  if (is_known || !present) return {};
  return {
      fmt::format("ortdiag has no figures for this machine's {}; give them with --gpu.", *present)};
}

CLI::Validator in_decimal() {
  // CLI11 would read "010" as an octal 8.
  const auto drop_leading_zeros = [](std::string& text) {
    static const std::regex kZeros(R"(^(\s*\+?)0+(?=[\d_']))");
    text = std::regex_replace(text, kZeros, "$1");
    return "";
  };
  return {drop_leading_zeros, ""};
}

CLI::Validator number_up_to(double most) {
  // No comparison is true of NaN, so it passes the range.
  const auto refuse_nan = [](const std::string& text) {
    return std::isnan(std::strtod(text.c_str(), nullptr)) ? "it must be a number" : "";
  };
  return (CLI::Range(0.0, most) & CLI::Validator(refuse_nan, "")).description("");
}

void add_tolerance_flag(CLI::App& app, verify::Tolerance& tolerance) {
  const auto read = [&tolerance](const std::string& text) {
    double share = 0;
    if (CLI::detail::to_lower(text) == "none") {
      tolerance.is_off = true;
    } else if (CLI::detail::lexical_cast(text, share) && std::isfinite(share) && share >= 0) {
      tolerance.share = share;
    } else {
      throw CLI::ValidationError("--output-tolerance", "give a share such as 0.01, or none");
    }
  };
  app.add_option_function<std::string>(
         "--output-tolerance", read,
         "By what share of its largest value an output may differ; by default, by rounding")
      ->option_text("0.01|none");
}

void add_release_flags(CLI::App& app, jobs::ProfileOptions& options) {
  app.add_option(
         "--ort", options.release,
         fmt::format(
             "The release of ONNX Runtime: {}, or `installed` for that of the active Python",
             fmt::join(placement::Release::names(), " ")))
      ->transform(with_installed_release)
      ->capture_default_str();
  app.add_option("--ort-lib", options.ort_library,
                 "Another libonnxruntime.so: 1.24 or later, or from 1.19 for --engine onnxruntime")
      ->option_text("FILE")
      ->check(CLI::ExistingFile);
}

void add_level_flag(CLI::App& app, jobs::ProfileOptions& options) {
  using placement::Level;
  add_choice(app, "--level", options.level,
             {{"all", Level::All},
              {"extended", Level::Extended},
              {"basic", Level::Basic},
              {"none", Level::None}},
             "The session's graph optimization level");
  const auto from_own_name = [](const std::string& word) -> std::string {
    const std::string lower = CLI::detail::to_lower(word);
    if (lower == "ort_disable_all" || lower == "disable") return "none";
    constexpr std::string_view kPrefix = "ort_enable_";
    return lower.starts_with(kPrefix) ? lower.substr(kPrefix.size()) : lower;
  };
  app.get_option("--level")->transform(from_own_name);
}

void add_gpu_flag(CLI::App& app, std::string& card) {
  std::string keys;
  for (const timeline::Gpu& gpu : timeline::known_gpus()) keys += " " + gpu.key;
  card.clear();
  app.add_option("--gpu", card,
                 "The card to estimate for; by default this machine's, or else rtx3060. Give "
                 "nvidia-smi's name or one of" +
                     keys + ". For another: NAME,fp32=TFLOPS,bandwidth=GBPS,memory=GB");
}

void add_session_flags(CLI::App& app, jobs::ProfileOptions& options) {
  add_choice(
      app, "--io", options.io, {{"host", runtime::Io::Host}, {"device", runtime::Io::Device}},
      "Copy inputs and outputs as session.run does, or keep them on the GPU as IOBinding does");
  add_level_flag(app, options);
  add_gpu_flag(app, options.estimated_gpu);
}

void add_input_flags(CLI::App& app, InputFlags& inputs, jobs::ProfileOptions& options) {
  const auto repeatable = [&](const char* flag, std::vector<std::string>& values, const char* form,
                              const char* help) {
    app.add_option(flag, values, help)->option_text(form)->allow_extra_args(false);
  };
  repeatable("--dim", inputs.dims, "NAME=8", "Set a dynamic axis; NAME=1,8,32 tries each size");
  repeatable("--shape", inputs.shapes, "INPUT=1x3x224x224", "Set an input's shape");
  repeatable("--input", inputs.files, "[INPUT=]FILE",
             "Read an input from a .npy or .pb file, or all from a .npz or a test_data_set folder");
  app.add_option("--seed", options.inputs.seed, "Seed of the inputs, if any are generated")
      ->transform(in_decimal())
      ->capture_default_str();
}

void add_run_flags(CLI::App& app, jobs::ProfileOptions& options) {
  using jobs::DeviceChoice;
  constexpr int kMostRuns = 1'000'000;

  add_choice(
      app, "--device", options.device,
      {{"auto", DeviceChoice::Auto}, {"cuda", DeviceChoice::Cuda}, {"cpu", DeviceChoice::Cpu}},
      "Where to run; auto takes a GPU if there is one");
  app.add_option("--warmup", options.schedule.warmup, "Untimed runs after the first")
      ->transform(in_decimal())
      ->check(CLI::Range(0, kMostRuns).description(""))
      ->capture_default_str();
  app.add_option("--runs", options.schedule.runs, "Timed runs")
      ->transform(in_decimal())
      ->check(CLI::Range(1, kMostRuns).description(""))
      ->capture_default_str();
  app.add_option("--budget", options.schedule.budget_seconds,
                 "Seconds after which no further run starts")
      ->check(number_up_to(86400))
      ->capture_default_str();
  app.add_option("--threads", options.threads,
                 "ONNX Runtime's intra_op_num_threads; 0 is one per core")
      ->transform(in_decimal())
      ->check(CLI::Range(0, 1024).description(""))
      ->capture_default_str();
  const auto add_switch_off = [&](const char* flag, bool& value, const char* help) {
    app.add_flag_callback(flag, [&value] { value = false; }, help);
  };
  add_switch_off("--no-tf32", options.cuda.tf32,
                 "Keep float32 off the tensor cores, as use_tf32=0 does");
  app.add_flag("--autotune", options.cuda.autotune,
               "Time cuDNN's convolution plans, as PyTorch can and ONNX Runtime does not");
  add_switch_off("--no-cupti", options.cuda.cupti, "Time nodes with CUDA events");
  const auto add_check_flag = [&](const char* flag, engines::CheckOutputs when, const char* help) {
    return app.add_flag_callback(flag, [&options, when] { options.self_check = when; }, help);
  };
  add_check_flag("--no-check", engines::CheckOutputs::Never,
                 "Do not compare a GPU's outputs with the CPU's")
      ->excludes(add_check_flag("--check", engines::CheckOutputs::Always,
                                "Compare the outputs even without a GPU"));
}

}  // namespace ortdiag::cli
