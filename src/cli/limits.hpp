// --limit, which gates CI on a report's figures.
#pragma once
#include "ortdiag/report/report.hpp"

namespace ortdiag::cli {

struct Limit {
  std::string text;  // As it was typed.
  std::string figure;
  double most = 0;  // A count, microseconds or bytes.
};

// Reads "copies=0" or "time=5ms". Throws InputError.
Limit parse_limit(const std::string& text);

// How the report fails the limit. Empty if it does not.
std::string find_excess(const Limit& limit, const report::Report& report);

}  // namespace ortdiag::cli
