#include "ortdiag/timeline/gpus.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <ranges>
#include <regex>
#include <vector>

#include "ortdiag/core/error.hpp"
#include "ortdiag/core/text.hpp"

namespace ortdiag::timeline {
namespace {

// Microseconds for a launch. A desktop's core is faster than a server's, and a recent one than an
// old one.
constexpr double kNewDesktop = 2.5;
constexpr double kOldDesktop = 6;
constexpr double kNewServer = 5;
constexpr double kOldServer = 7;
// For a card of 70 W, and of 150 W.
constexpr double kLowPower = 0.55;
constexpr double kMidPower = 0.8;

const std::map<std::string_view, double Gpu::*>& figures_by_name() {
  static const std::map<std::string_view, double Gpu::*> kFigures{
      {"fp32", &Gpu::fp32_tflops},     {"tf32", &Gpu::tf32_tflops},
      {"fp16", &Gpu::fp16_tflops},     {"bandwidth", &Gpu::memory_gbps},
      {"memory", &Gpu::memory_gib},    {"sms", &Gpu::multiprocessors},
      {"pcie", &Gpu::pcie_generation}, {"launch", &Gpu::launch_us}};
  return kFigures;
}

// "NVIDIA A100-SXM4-40GB" is an "a100", but "RTX 4060 Ti" is no "rtx4060", and "L40S" no "l4".
std::optional<Gpu> find_known(const std::string& name) {
  static const std::regex kMemory(R"(\b(\d{1,3}) ?gb\b)");
  // The maker's words before the model, and the packaging after it.
  static const std::regex kFiller(R"(^((?!rtx)[a-z]+ +)+|\b(sxm\d?|pcie|hbm\w*)\b|[^a-z0-9])");
  const std::string lower = lowercase(name);
  std::smatch memory;
  std::regex_search(lower, memory, kMemory);
  const std::string model = std::regex_replace(std::regex_replace(lower, kMemory, ""), kFiller, "");
  const std::string form = lower.find("pcie") == std::string::npos ? "" : "pcie";
  for (const std::string& key : {model + memory.str(1) + "gb", model + form, model, lower}) {
    const auto found = std::ranges::find(known_gpus(), key, &Gpu::key);
    if (found == known_gpus().end()) continue;
    Gpu gpu = *found;
    if (!memory.empty() && std::stod(memory[1]) != gpu.memory_gib) {
      gpu.memory_gib = std::stod(memory[1]);
      gpu.name = name;
    }
    return gpu;
  }
  return std::nullopt;
}

void set_figure(Gpu& gpu, std::string_view setting) {
  const std::string_view name = setting.substr(0, setting.find('='));
  const auto figure =
      figures_by_name().find(name.substr(std::min(name.find_first_not_of(' '), name.size())));
  if (figure == figures_by_name().end() || name == setting) {
    throw InputError(fmt::format("'{}' is no figure of a GPU; write NAME=NUMBER, with one of {}",
                                 setting, fmt::join(std::views::keys(figures_by_name()), ", ")));
  }
  const std::string_view digits = setting.substr(name.size() + 1);
  double value = -1;
  const bool is_number = std::from_chars(digits.begin(), digits.end(), value).ptr == digits.end();
  const bool means_none = value == 0 && figure->first == "tf32";
  if (!is_number || (!means_none && !(value >= 0.01 && value <= 1e6)))
    throw InputError(
        fmt::format("'{}' needs a number from 0.01 to a million, with no unit", setting));
  constexpr double kMostGigabytes = 2000;
  constexpr double kNewestPcie = 7;
  if (figure->first == "memory" && value > kMostGigabytes)
    throw InputError(fmt::format("'{}' is too large; give the memory in GB, not in MiB", setting));
  if (figure->first == "pcie" && value > kNewestPcie)
    throw InputError(fmt::format(
        "'{}' is no generation of PCIe; give 3, 4 or 5, not the number of lanes", setting));
  gpu.*figure->second = value;
}

// What a card of that float32 peak has, if it is like the GeForce cards since 2020.
void fill_missing_figures(Gpu& gpu) {
  constexpr double kTflopsOfOneMultiprocessor = 0.55;
  if (gpu.tf32_tflops < 0) gpu.tf32_tflops = gpu.fp32_tflops;
  if (gpu.fp16_tflops == 0) gpu.fp16_tflops = 2 * gpu.fp32_tflops;
  if (gpu.multiprocessors == 0)
    gpu.multiprocessors = std::ceil(gpu.fp32_tflops / kTflopsOfOneMultiprocessor);
}

}  // namespace

std::span<const Gpu> known_gpus() {
  static const std::vector<Gpu> kGpus{
      {"t4", "T4", 8.1, 0, 65, 320, 16, 40, 3, kOldServer, kLowPower, 32},
      {"v100", "V100", 15.7, 0, 125, 900, 16, 80, 3, kOldServer, 1, 2},
      {"rtx2080ti", "RTX 2080 Ti", 13.4, 0, 53.8, 616, 11, 68, 3, kOldDesktop, 1, 32},
      {"rtx3060", "RTX 3060", 12.7, 12.7, 25.5, 360, 12, 28, 4, kOldDesktop},
      {"rtx3070", "RTX 3070", 20.3, 20.3, 40.6, 448, 8, 46, 4, kOldDesktop},
      {"rtx3080", "RTX 3080", 29.8, 29.8, 59.5, 760, 10, 68, 4, kOldDesktop},
      {"rtx3090", "RTX 3090", 35.6, 35.6, 71, 936, 24, 82, 4, kOldDesktop},
      {"rtx4060", "RTX 4060", 15.1, 15.1, 30.2, 272, 8, 24, 3, kNewDesktop},
      {"rtx4060ti", "RTX 4060 Ti", 22.1, 22.1, 44.1, 288, 8, 34, 3, kNewDesktop},
      {"rtx4070", "RTX 4070", 29.1, 29.1, 58.3, 504, 12, 46, 4, kNewDesktop},
      {"rtx4080", "RTX 4080", 48.7, 48.7, 97.5, 717, 16, 76, 4, kNewDesktop},
      {"rtx4090", "RTX 4090", 82.6, 82.6, 165.2, 1008, 24, 128, 4, kNewDesktop},
      {"rtx5060", "RTX 5060", 19.2, 19.2, 38.4, 448, 8, 30, 4, kNewDesktop},
      {"rtx5060ti", "RTX 5060 Ti", 23.7, 23.7, 47.4, 448, 16, 36, 4, kNewDesktop},
      {"rtx5070", "RTX 5070", 30.9, 30.9, 61.7, 672, 12, 48, 5, kNewDesktop},
      {"rtx5070ti", "RTX 5070 Ti", 43.9, 43.9, 87.9, 896, 16, 70, 5, kNewDesktop},
      {"rtx5080", "RTX 5080", 56.3, 56.3, 112.6, 960, 16, 84, 5, kNewDesktop},
      {"rtx5090", "RTX 5090", 104.8, 104.8, 209.5, 1792, 32, 170, 5, kNewDesktop},
      {"rtxa6000", "RTX A6000", 38.7, 77.4, 154.8, 768, 48, 84, 4, kOldServer},
      {"a10", "A10", 31.2, 62.5, 125, 600, 24, 72, 4, kOldServer, kMidPower},
      {"a10g", "A10G", 35, 35, 70, 600, 24, 80, 4, kOldServer},
      {"l4", "L4", 30.3, 60, 121, 300, 24, 58, 4, kNewServer, kLowPower},
      {"l40s", "L40S", 91.6, 183, 362, 864, 48, 142, 4, kNewServer, kMidPower},
      {"a100", "A100 80 GB", 19.5, 156, 312, 2039, 80, 108, 4, kOldServer, 1, 2},
      {"a10040gb", "A100 40 GB", 19.5, 156, 312, 1555, 40, 108, 4, kOldServer, 1, 2},
      {"h100", "H100 SXM", 67, 495, 989, 3350, 80, 132, 5, kNewServer, 1, 2},
      {"h100pcie", "H100 PCIe", 51, 378, 756, 2000, 80, 114, 5, kNewServer, kMidPower, 2},
      {"h200", "H200 SXM", 67, 495, 989, 4800, 141, 132, 5, kNewServer, 1, 2}};
  return kGpus;
}

Gpu find_gpu(const std::string& description) {
  constexpr size_t kLongest = 200;
  if (description.size() > kLongest)
    throw InputError(
        fmt::format("a GPU's description may have {} characters; shorten it", kLongest));
  const std::string name = description.substr(0, description.find(','));
  std::optional<Gpu> known = find_known(name);
  if (!known) known = find_known("rtx" + name);
  Gpu gpu = known.value_or(Gpu{.name = name, .tf32_tflops = -1});
  const std::string figures = lowercase(description.substr(name.size()));
  for (const auto setting : std::views::split(figures, ',') | std::views::drop(1))
    set_figure(gpu, {setting.begin(), setting.end()});
  if (gpu.fp32_tflops == 0 || gpu.memory_gbps == 0 || gpu.memory_gib == 0) {
    throw InputError(fmt::format(
        "there are no figures for the GPU '{0}'; give its TFLOP/s, GB/s and GB, as in "
        "--gpu '{0},fp32=20,tf32=40,fp16=80,bandwidth=450,memory=12', or choose the nearest of "
        "{1}. Without tf32 and fp16, its tensor cores count as a GeForce card's",
        name.find('=') == std::string::npos ? name : "NAME",
        fmt::join(known_gpus() | std::views::transform(&Gpu::key), ", ")));
  }
  fill_missing_figures(gpu);
  gpu.name += figures;
  return gpu;
}

std::optional<Gpu> gpu_named(const std::string& description) try {
  return find_gpu(description);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace ortdiag::timeline
