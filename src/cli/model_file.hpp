// What the commands that read or write a model's file share.
#pragma once
#include <span>

#include "ortdiag/jobs/profile.hpp"

namespace ortdiag::cli {

// The model, its weights and its inputs. No output may replace one.
std::vector<std::filesystem::path> files_read(const graph::Model& model, const std::string& path,
                                              const jobs::ProfileOptions& options);

// These two throw if -o cannot take a model.
void check_model_name(const std::string& output);
void check_model_writable(const std::string& output,
                          std::span<const std::filesystem::path> sources);

// The weights get a file of their own if they need one, or if the original's have one.
void save_like(const graph::Model& model, const std::string& output, const graph::Model& original,
               const std::string& original_path);

}  // namespace ortdiag::cli
