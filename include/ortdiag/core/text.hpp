// Figures and names as people read them.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ortdiag {

// Three significant digits: "12.5 us", "4.82 MB" (decimal units), "1.20 GFLOP".
std::string format_time(double microseconds);
std::string format_bytes(double bytes);
std::string format_flops(double flops);
std::string format_share(double part, double whole);
// "1 node", "3 nodes"
std::string counted(int64_t count, std::string_view noun, std::string_view plural = "");
// "a, b and c"; past `most`, "a, b and 7 more".
std::string listed(const std::vector<std::string>& items, size_t most = 6);
// "9 Shape, 6 Slice and 3 Concat"
std::string tallied(const std::vector<std::string>& words);
// "ns::Resize" for "void ns::Resize<float>(int, float*)".
std::string short_kernel_name(const std::string& name);
std::string lowercase(std::string text);

// Control characters, direction overrides and broken UTF-8 become escapes, so a name cannot steer a
// terminal.
std::string printable(std::string_view text);
std::string python_literal(std::string_view text);
// One word for a POSIX shell, in quotes only if it needs them.
std::string shell_word(std::string_view text);

}  // namespace ortdiag
