#include "ortdiag/timeline/gpus.hpp"

#include "ortdiag/core/error.hpp"
#include "support/models.hpp"

namespace ortdiag::testing {

using timeline::find_gpu;

TEST_CASE("a card is found by its key, by its name, and as nvidia-smi prints it") {
  for (const timeline::Gpu& gpu : timeline::known_gpus()) {
    CHECK(find_gpu(gpu.key).key == gpu.key);
    CHECK(find_gpu(gpu.name).key == gpu.key);
  }
  for (const auto& [printed, key] :
       std::map<std::string, std::string>{{"NVIDIA GeForce RTX 4090", "rtx4090"},
                                          {"Tesla T4", "t4"},
                                          {"Tesla V100-SXM2-16GB", "v100"},
                                          {"NVIDIA A100-SXM4-40GB", "a10040gb"},
                                          {"NVIDIA A100 80GB PCIe", "a100"},
                                          {"NVIDIA H100 80GB HBM3", "h100"},
                                          {"NVIDIA H100 PCIe", "h100pcie"},
                                          {"NVIDIA L40S", "l40s"},
                                          {"NVIDIA RTX A6000", "rtxa6000"},
                                          {"a6000", "rtxa6000"},
                                          {"NVIDIA GeForce RTX 4060 Ti", "rtx4060ti"},
                                          {"3090", "rtx3090"}})
    CHECK(find_gpu(printed).key == key);
  CHECK(find_gpu("Tesla V100-PCIE-32GB").memory_gib == 32);
}

TEST_CASE("a card with a similar name is not taken for a known one") {
  for (const char* name : {"NVIDIA GeForce RTX 3060 Laptop GPU", "NVIDIA L40", "RTX 3090 Ti", ""})
    CHECK(!timeline::gpu_named(name));
}

TEST_CASE("a user's figures describe any card, and its name gives them back") {
  const timeline::Gpu own = find_gpu("Orin, fp32=5.3,bandwidth=204,memory=32");
  CHECK(own.memory_gbps == 204);
  CHECK(own.fp16_tflops == 10.6);
  CHECK(find_gpu(own.name).fp32_tflops == 5.3);
  CHECK(find_gpu("rtx4060,memory=16").memory_gib == 16);
  CHECK(find_gpu("rtx4060,memory=16").fp32_tflops == find_gpu("rtx4060").fp32_tflops);
  for (const char* wrong :
       {"Orin,fp32=5", "t4,memory=16GB", "t4,memory=0", "t4,speed=3", "t4,memory=nan", "t4,memory"})
    CHECK_THROWS_AS(find_gpu(wrong), InputError);
}

}  // namespace ortdiag::testing
