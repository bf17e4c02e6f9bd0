#include "ortdiag/inputs/known_sizes.hpp"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

namespace ortdiag::inputs {
namespace {

namespace fs = std::filesystem;
using Settings = nlohmann::json;

// The first of those JSON pointers that leads to a plausible size.
std::optional<int64_t> size_at(const Settings& settings,
                               std::initializer_list<const char*> places) {
  constexpr int64_t kLargestSize = 1 << 20;
  for (const char* place : places) {
    const Settings::json_pointer pointer(place);
    if (!settings.contains(pointer) || !settings[pointer].is_number_integer()) continue;
    const auto size = settings[pointer].get<int64_t>();
    if (size > 0 && size <= kLargestSize) return size;
  }
  return std::nullopt;
}

// What an earlier source gave stays.
void take_sizes(const Settings& settings, const std::string& source, KnownSizes& known) {
  bool is_used = false;
  const auto take = [&](std::optional<int64_t>& size, std::initializer_list<const char*> places) {
    if (size) return;
    size = size_at(settings, places);
    is_used = is_used || size;
  };
  take(known.height, {"/imgsz/0", "/imgsz", "/crop_size/height", "/crop_size", "/size/height",
                      "/size/shortest_edge", "/size", "/image_size/0", "/image_size",
                      "/vision_config/image_size", "/sample_size"});
  take(known.width, {"/imgsz/1", "/imgsz", "/crop_size/width", "/crop_size", "/size/width",
                     "/size/shortest_edge", "/size", "/image_size/1", "/image_size",
                     "/vision_config/image_size", "/sample_size"});
  take(known.channels, {"/num_channels", "/in_channels"});
  take(known.mel_bins, {"/num_mel_bins", "/feature_size"});
  take(known.frames, {"/nb_max_frames"});
  take(known.encoder_length, {"/max_source_positions"});
  take(known.longest_sequence,
       {"/max_position_embeddings", "/n_positions", "/text_config/max_position_embeddings"});
  if (is_used) known.sources.push_back(source);
}

}  // namespace

KnownSizes read_known_sizes(const graph::Model& model, const fs::path& model_file, Notes& notes) {
  constexpr bool kThrows = false;
  KnownSizes known;
  // Ultralytics writes it as a list.
  take_sizes({{"imgsz", Settings::parse(model.metadata("imgsz"), nullptr, kThrows)}},
             "the model's metadata", known);

  std::vector<fs::path> folders{fs::absolute(model_file).lexically_normal().parent_path()};
  // That is where repositories on the Hub keep their exports.
  if (folders[0].filename() == "onnx") folders.push_back(folders[0].parent_path());
  for (const fs::path& folder : folders) {
    for (const char* name : {"preprocessor_config.json", "config.json"}) {
      if (std::error_code ignored; !fs::is_regular_file(folder / name, ignored)) continue;
      std::ifstream file(folder / name);
      const Settings settings = Settings::parse(file, nullptr, kThrows);
      if (settings.is_discarded())
        notes.push_back(Note::warning(
            fmt::format("{} is not JSON in UTF-8, so no size was taken from it.", name)));
      take_sizes(settings, name, known);
    }
  }
  // Whisper's encoder halves the number of frames.
  if (!known.frames && known.mel_bins && known.encoder_length)
    known.frames = 2 * *known.encoder_length;
  return known;
}

}  // namespace ortdiag::inputs
