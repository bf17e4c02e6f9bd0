#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "ortdiag/graph/graph.hpp"

namespace ortdiag::inputs {

// How the sizes that the user leaves open are chosen.
struct DefaultSizes {
  enum class Kind : uint8_t {
    Usual,
    Longer,  // And unlike each other.
    Odd,     // Too, as a network with strides may not expect.
    All,     // Each is `size`, but a batch is at most 2.
  };
  Kind kind = Kind::Usual;
  int64_t size = 0;
};

// Values for one input, placed against a number that the model compares it with.
struct Fill {
  enum class Side : uint8_t { At, Above, Below, Mixed };
  double number = 0;
  Side side = Side::At;

  auto operator<=>(const Fill&) const = default;
};

// What is known of a model's usual sizes. They take the place of the general defaults.
struct KnownSizes {
  std::optional<int64_t> height;
  std::optional<int64_t> width;
  std::optional<int64_t> channels;
  std::optional<int64_t> mel_bins;
  std::optional<int64_t> frames;
  std::optional<int64_t> encoder_length;
  std::optional<int64_t> longest_sequence;
  std::vector<std::string> sources;  // Of those above, as "config.json".
  std::map<std::string, int64_t> by_label;
};

struct InputRequest {
  // What the user said.
  std::map<std::string, std::filesystem::path> files;
  std::vector<std::filesystem::path> file_sets;  // Each is a .npz, or a folder of input_0.pb.
  std::map<std::string, Shape> shapes;
  std::map<std::string, int64_t> dims;
  uint64_t seed = 0;

  KnownSizes known;

  // For further tests of a model.
  DefaultSizes default_sizes;
  bool has_both_signs = false;  // Of floats. Flags are then false, and masks padded.
  std::map<std::string, Fill> fills;

  std::optional<size_t> gpu_bytes;  // The memory of the GPU that will run the model, if one will.

  bool has_files() const { return !files.empty() || !file_sets.empty(); }
  // All that are read, so that no output replaces one.
  std::vector<std::filesystem::path> paths() const;
};

struct Feed {
  std::string name;
  Tensor tensor;  // For strings, only the shape: each element is fed as the same word.
  bool is_sequence = false;
  std::string source;  // In words: "model_input.npy", "indices below 128".
  std::string word;    // Only for strings.
};

struct Inputs {
  std::vector<Feed> feeds;
  std::map<std::string, int64_t> defaulted_dims;
};

// "batch=1 and height=224"
std::string format_dims(const std::map<std::string, int64_t>& dims);

// How many sets of defaults there are for dynamic axes. A later one is for a model that rejects
// those before.
constexpr int kDefaultSizeCount = 3;

// Throws InputError if the request does not fit the model, and EnvironmentError if a run would not
// fit in memory.
Inputs make_inputs(const graph::Graph& graph, const InputRequest& request, int default_size = 0);

// The values as that input takes them. Empty if its type cannot hold them.
std::optional<Tensor> converted_to(DType dtype, const Tensor& tensor);

// Throws InputError as make_inputs would, without generating anything.
void check_request(const graph::Graph& graph, const InputRequest& request);

}  // namespace ortdiag::inputs
