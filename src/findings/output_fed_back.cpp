#include <fmt/format.h>

#include "checks.hpp"
#include "ortdiag/core/text.hpp"
#include "ortdiag/findings/snippets.hpp"

namespace ortdiag::findings {
namespace {

// What the copies of one tensor cost in all the runs of a setup that is on CUDA.
double time_of_copies(const ProgramEvidence& evidence, size_t index, const std::string& tensor) {
  const ModelFacts& facts = evidence.models[index];
  const auto share = facts.copy_shares.find(tensor);
  if (share == facts.copy_shares.end()) return 0;
  return share->second * time_at_fixed_shapes(evidence.recording.setups[index], facts);
}

void report_fed_back(const ProgramEvidence& evidence, size_t consumer, size_t producer,
                     const std::vector<observation::FedBack>& tensors, ProgramFindings& findings) {
  const observation::SessionSetup& to = evidence.recording.setups[consumer];
  const observation::SessionSetup& from = evidence.recording.setups[producer];
  const bool is_on_cuda = to.is_on_cuda() && from.is_on_cuda();
  // Between a session on CUDA and one on the CPU, the copy is needed.
  if (!is_on_cuda && !(to.is_on_cpu() && from.is_on_cpu())) return;

  double bytes = 0;
  double cost = 0;
  std::vector<inputs::CacheTensor> pairs;
  for (const observation::FedBack& tensor : tensors) {
    bytes += tensor.bytes;
    cost += time_of_copies(evidence, producer, tensor.output);
    cost += time_of_copies(evidence, consumer, tensor.input);
    pairs.push_back({tensor.input, tensor.output});
  }
  std::string what = quoted(tensors[0].output);
  if (tensors.size() > 1) what += fmt::format(" and {} more", tensors.size() - 1);
  const std::string message = fmt::format(
      "The output {} of {} ({}) comes back unchanged as the input {} of {}. {} copied to the host "
      "and back each time.",
      what, from.name, format_bytes(bytes), quoted(tensors[0].input),
      consumer == producer ? "its next run" : to.name,
      is_on_cuda ? "It is" : "On CUDA it would be");
  const std::string code = consumer == producer ? feedback_code(pairs) : handover_code(pairs);

  constexpr double kLeastShare = 0.05;
  const bool is_notable = cost >= kLeastShare * to.steady().total;
  ProgramFinding& finding =
      add(findings, kOutputFedBack, is_on_cuda && is_notable ? Severity::Warning : Severity::Info,
          consumer, message, fmt::format("{}\n{}", kOutputFedBack.about.remedy, code));
  if (is_on_cuda) finding.cost_us = cost;
  finding.is_cost_measured = false;
  if (!is_notable) return;
  finding.change =
      fmt::format("keep {} of {} on the GPU between runs, with IOBinding", what, from.name);
  finding.conditions = {"The program must not need it on the host."};
  if (!is_on_cuda) finding.conditions.emplace_back("It gains on CUDA.");
}

void check_output_fed_back(const ProgramEvidence& evidence, ProgramFindings& findings) {
  for (size_t consumer = 0; consumer < evidence.models.size(); ++consumer) {
    std::map<size_t, std::vector<observation::FedBack>> by_producer;
    for (const observation::FedBack& tensor : evidence.recording.setups[consumer].fed_back)
      by_producer[tensor.producer].push_back(tensor);
    for (const auto& [producer, tensors] : by_producer)
      report_fed_back(evidence, consumer, producer, tensors, findings);
  }
}

}  // namespace

const Rule kOutputFedBack{
    .about = {.code = "output-fed-back",
              .title = "An output that is copied to the host only to be fed back",
              .finds =
                  "In a recording, an input that is the very array that a run has given, of the "
                  "same session or another. A copy of that array is not noticed. A warning if "
                  "its copies take a twentieth of the runs' time.",
              .matters = "`session.run` downloads every output and uploads every input. A state, a "
                         "cache or an encoder's result then crosses the bus twice for nothing.",
              .remedy = "Leave it on the GPU, and bind it as the next run's input."},
    .check_program = check_output_fed_back};

}  // namespace ortdiag::findings
