// Makes the tracer a library that can be loaded into any process that has CUPTI.
#include <cupti.h>

#include <fstream>

#include "ortdiag/core/error.hpp"
#include "ortdiag/trace/library.hpp"
#include "ortdiag/trace/tracer.hpp"

namespace ortdiag::trace {
namespace {

// It is not destroyed at exit, when CUPTI may be gone.
Tracer* current_tracer = nullptr;

const char* keep_message(const std::exception& error) {
  static std::string message;
  message = error.what();
  return message.c_str();
}

void save(backend::Trace trace, const char* path) {
  Records saved{.dropped = trace.dropped_records};
  for (backend::Activity& activity : trace.activities) {
    saved.records.push_back({activity.kind, std::move(activity.name), activity.begin, activity.end,
                             activity.call.value_or(backend::ApiCall()), activity.bytes,
                             activity.blocks_host});
  }
  std::ofstream file(path, std::ios::binary);
  nlohmann::json::to_msgpack(saved, file);
  if (!file.flush()) throw EnvironmentError("the temporary folder has no room for the trace");
}

}  // namespace
}  // namespace ortdiag::trace

using namespace ortdiag::trace;

const char* ortdiag_start_trace() try {
  // ONNX Runtime's profile names threads by the kernel's ids, so the records must too.
  cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  current_tracer = start_cupti_tracer(false).release();
  return nullptr;
} catch (const std::exception& error) {
  return keep_message(error);
}

const char* ortdiag_finish_trace(const char* file) try {
  const std::unique_ptr<Tracer> tracer(std::exchange(current_tracer, nullptr));
  save(tracer->finish(), file);
  return nullptr;
} catch (const std::exception& error) {
  return keep_message(error);
}
