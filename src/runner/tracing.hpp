#pragma once
#include "device.hpp"
#include "ortdiag/trace/library.hpp"

namespace ortdiag::runner {

// Loads CUPTI and the tracing library. Throws EnvironmentError, saying why not and what to do.
void start_tracing(const Device& device);
// The records pass through that file.
trace::Records finish_tracing(const std::filesystem::path& file);

}  // namespace ortdiag::runner
