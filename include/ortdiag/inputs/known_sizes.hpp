#pragma once
#include "ortdiag/core/note.hpp"
#include "ortdiag/graph/model.hpp"
#include "ortdiag/inputs/inputs.hpp"

namespace ortdiag::inputs {

// From the model's metadata, and from Hugging Face's configuration files beside its file. One that
// cannot be read adds a warning to the notes.
KnownSizes read_known_sizes(const graph::Model& model, const std::filesystem::path& model_file,
                            Notes& notes);

}  // namespace ortdiag::inputs
