// Tells a profile's runs apart by their sizes, since a mean over different sizes describes none of
// them.
#pragma once
#include "ortdiag/observation/observation.hpp"
#include "profile.hpp"

namespace ortdiag::engines {

struct RunsByShape {
  std::vector<size_t> counted;  // The runs that the report stands on, by duration.
  std::vector<observation::ShapeGroup> groups;
  std::optional<Note> note;
};
RunsByShape group_by_shape(const Profile& profile);

// Empty unless a change of size made the convolutions on CUDA clearly slower.
std::optional<observation::Replanning> measure_replanning(const Profile& profile,
                                                          std::span<const size_t> counted);

}  // namespace ortdiag::engines
