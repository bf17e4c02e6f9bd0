// The cards that an estimate can be for. docs/cards.md gives the sources of the figures.
#pragma once
#include <optional>
#include <span>
#include <string>

namespace ortdiag::timeline {

struct Gpu {
  std::string key;
  std::string name;
  double fp32_tflops = 0;
  double tf32_tflops = 0;  // Zero if it has no TF32.
  double fp16_tflops = 0;  // On tensor cores, accumulating in fp32.
  double memory_gbps = 0;
  double memory_gib = 0;
  double multiprocessors = 0;
  double pcie_generation = 4;
  double launch_us = 5;  // What a launch costs the kind of host that such a card is found in.
  double sustained = 1;  // The share of its peak that its power limit lets it hold.
  double fp64_slowdown = 64;

  double memory_bytes() const { return memory_gib * 0x1p30; }
};

constexpr const char* kDefaultGpu = "rtx3060";

std::span<const Gpu> known_gpus();
// A known card, by its key or as nvidia-smi names it, and then any figures to replace its own, as
// in "rtx4060,memory=16". Another card needs fp32, bandwidth and memory. Throws InputError.
Gpu find_gpu(const std::string& description);
// The same, but empty where that would throw.
std::optional<Gpu> gpu_named(const std::string& description);

}  // namespace ortdiag::timeline
