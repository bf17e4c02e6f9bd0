#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/findings/snippets.hpp"
#include "ortdiag/inputs/cache.hpp"

namespace ortdiag::findings {
namespace {

using timeline::CopyKind;

void check_kv_cache_copies(const Evidence& evidence, Findings& findings) {
  const std::vector<inputs::CacheTensor> states = inputs::find_cache(evidence.original);
  if (states.empty()) return;
  const std::vector<std::string> fixed = inputs::find_fixed_inputs(evidence.original, states);
  std::set<std::string> tensors(fixed.begin(), fixed.end());
  for (const inputs::CacheTensor& state : states) tensors.insert({state.input, state.output});
  double uploaded = 0;
  double downloaded = 0;
  double of_encoder = 0;
  bool is_copied = false;
  for (const timeline::Copy& copy : evidence.sized_run.copies) {
    const std::string tensor = copy.tensor.value_or("");
    if ((copy.kind != CopyKind::Input && copy.kind != CopyKind::Output) ||
        !tensors.contains(tensor))
      continue;
    is_copied = true;
    double& bytes = copy.to_device ? uploaded : downloaded;
    bytes += static_cast<double>(copy.total_bytes);
    if (copy.to_device && inputs::is_of_encoder(tensor))
      of_encoder += static_cast<double>(copy.total_bytes);
  }
  if (!is_copied) return;
  std::string message = fmt::format(
      "The key-value cache ({}, from {} to {}) goes to the host and back for every token{}, and "
      "more as the sequence grows.",
      counted(std::ssize(states) + std::ssize(fixed), "tensor"), quoted(states[0].input),
      quoted(states[0].output),
      downloaded > 0 ? fmt::format(": {} up and {} down at this length", format_bytes(uploaded),
                                   format_bytes(downloaded))
                     : "");
  if (of_encoder > 0)
    message += fmt::format(" The encoder's part, {} of the upload, never changes.",
                           format_bytes(of_encoder));
  constexpr double kLargeCache = 1e6;
  add(findings, kKvCacheCopies,
      uploaded + downloaded >= kLargeCache ? Severity::Warning : Severity::Info, {}, message,
      "Keep the cache on the GPU: bind each step's outputs as the next step's inputs.\n" +
          decoding_code(evidence.original));
}

}  // namespace

const Rule kKvCacheCopies{
    .about =
        {.code = "kv-cache-copies",
         .title = "A key-value cache that crosses the bus for every token",
         .finds = "Copied inputs and outputs that pair up as past and present, by their names or "
                  "because the output extends the input. A warning from 1 MB on. `io-copies` "
                  "counts their time.",
         .matters =
             "`session.run` downloads the whole cache after each step and uploads it before the "
             "next, though the host never reads it. The bytes per token grow with the sequence, "
             "and soon cost more than the model.",
         .remedy = "Use IOBinding, leave the present tensors on the GPU, and bind them as the next "
                   "step's past. Optimum does so with `use_io_binding=True`."},
    .needs = Needs::Edges,
    .check = check_kv_cache_copies};

}  // namespace ortdiag::findings
