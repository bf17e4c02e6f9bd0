#pragma once
#include "ortdiag/report/rewrite_report.hpp"
#include "ortdiag/verify/difference.hpp"
#include "ortdiag/verify/trials.hpp"

namespace ortdiag::verify {

// A rewritten model, and what it is held to.
struct Candidate {
  graph::Model model;
  graph::SizeAssumptions assumed;     // Trials that break these are skipped.
  bool is_cuda_only = false;          // Otherwise it must load wherever the original does.
  double least_tolerance = 0;         // For passes that change results by more than rounding.
  bool must_round = false;            // A session on the CPU would compute its float16 in float32.
  bool assumes_usual_values = false;  // Trials with an odd mask are skipped.
};

// Runs the original on many inputs, with ONNX Runtime's optimizers off and on, and holds candidates
// to its outputs.
class Verifier {
 public:
  struct Setup {
    inputs::InputRequest request;
    Tolerance tolerance;
    std::optional<system::Installation> own_runtime;  // Both models run there too.
  };
  // `graph` has the candidates' inputs. It must outlive the verifier.
  Verifier(const graph::Model& original, const graph::Graph& graph, const Setup& setup);

  const Trials& trials() const { return trials_; }
  report::Verification check(const Candidate& candidate);
  // For a model whose outputs are scalars: the largest value of each, on the first trials. Throws
  // InputError.
  std::vector<double> largest_outputs(const Candidate& candidate) const;
  // After a mismatch: whether another candidate passes the run that showed it.
  bool passes_failed_run(const Candidate& candidate);
  // On an input that it was never meant for, a model can read memory that nothing wrote. So these
  // two tell whether the original repeats its answer there, and give up such a run.
  bool repeats_failed_run();
  bool drop_failed_run();
  // Adds what the trials did not exercise.
  void note_gaps(const Candidate& candidate, report::Verification& verification,
                 Notes& notes) const;

 private:
  // One way to run a model, with what the original gave there.
  struct Venue {
    std::string name;  // Such as "with the optimizers on".
    std::function<std::unique_ptr<engines::CpuRunner>(const graph::Model&)> open;
    bool is_required = false;  // A candidate must load here, even if the original does not.
    size_t plain = 0;          // The session of the same release that has the optimizers off.
    bool has_run_original = false;
    bool loads_original = false;
    std::vector<std::optional<engines::Outputs>> outputs;  // By trial.
  };
  struct Failure {
    Venue* venue = nullptr;
    std::optional<size_t> trial;  // Empty if the candidate did not load.
  };

  void run_original(Venue& venue);
  std::vector<size_t> trials_within(const Candidate& candidate) const;
  std::vector<Venue*> venues_for(const Candidate& candidate);
  void check_at(Venue& venue, const Candidate& candidate, std::span<const size_t> trials,
                report::Verification& result);
  std::string judge(const Venue& venue, size_t trial, const engines::Outputs& actual,
                    double least_tolerance, report::Verification& result) const;
  std::vector<report::TensorDifference> measure(const engines::Outputs& expected,
                                                const engines::Outputs& actual,
                                                double least_tolerance) const;

  graph::Model original_;
  const graph::Graph& graph_;
  Tolerance tolerance_;
  bool is_coarse_;
  std::string why_not_on_cpu_;  // Empty if the CPU provider loads the original.
  Trials trials_;
  Venue node_by_node_;
  std::vector<Venue> sessions_;  // The first has the optimizers off.
  Failure failure_;
  std::set<size_t> dropped_;
};

}  // namespace ortdiag::verify
