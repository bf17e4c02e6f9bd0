#include "ortdiag/report/report.hpp"

namespace ortdiag::report {

std::string_view name(timeline::CopyKind kind) {
  switch (kind) {
    case timeline::CopyKind::Input: return "input";
    case timeline::CopyKind::Output: return "output";
    case timeline::CopyKind::Internal: return "internal";
    case timeline::CopyKind::Implicit: return "implicit";
  }
  return "";
}

std::string_view name(findings::Severity severity) {
  if (severity == findings::Severity::Error) return "error";
  return severity == findings::Severity::Warning ? "warning" : "info";
}

}  // namespace ortdiag::report
