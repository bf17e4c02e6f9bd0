#include <nlohmann/json.hpp>

#include "ortdiag/core/libraries.hpp"
#include "ortdiag/engines/recording.hpp"
#include "ortdiag/system/library_folders.hpp"
#include "ortdiag/trace/library.hpp"

namespace ortdiag::engines {

std::map<std::string, std::string> recorder_variables(const std::filesystem::path& spool,
                                                      bool saves_values) {
  std::vector<std::string> cupti_folders;
  for (const std::filesystem::path& folder : system::nvidia_library_folders()) {
    if (!system::paths_matching(folder, "libcupti.so.*").empty())
      cupti_folders.push_back(std::filesystem::absolute(folder));
  }
  const nlohmann::json settings{{"spool", std::filesystem::absolute(spool)},
                                {"saves_values", saves_values},
                                {"trace_library", library_folder() / trace::kLibraryFile},
                                {"library_folders", cupti_folders}};

  std::string search_path = library_folder() / "recorder";
  if (const char* own = std::getenv("PYTHONPATH"); own && *own)
    search_path += std::string(":") + own;
  return {{"ORTDIAG_RECORD", settings.dump()}, {"PYTHONPATH", search_path}};
}

}  // namespace ortdiag::engines
