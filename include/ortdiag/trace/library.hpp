// The interface of libortdiag_trace.so, which ortdiag's runner and a recorded program load. It is
// plain C, since that program may have another C++ library. CUPTI must be loaded first.
#pragma once
#include <nlohmann/json.hpp>

#include "ortdiag/backend/trace.hpp"

// Each gives null, or the reason why it failed.
extern "C" const char* ortdiag_start_trace();
// The GPU must be idle. The file gets trace::Records, as MessagePack.
extern "C" const char* ortdiag_finish_trace(const char* file);

namespace ortdiag::backend {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ApiCall, begin, end, thread)
}

namespace ortdiag::trace {

constexpr const char* kLibraryFile = "libortdiag_trace.so";

// An Activity as it is saved. Without a call, that call's thread is 0.
struct Record {
  backend::ActivityKind kind;
  std::string name;
  backend::Nanoseconds begin;
  backend::Nanoseconds end;
  backend::ApiCall call;
  size_t bytes;
  bool blocks_host;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Record, kind, name, begin, end, call, bytes, blocks_host)

struct Records {
  std::vector<Record> records;
  uint64_t dropped = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Records, records, dropped)

}  // namespace ortdiag::trace
