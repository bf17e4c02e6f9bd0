#pragma once
#include <CLI/CLI.hpp>

#include "gate.hpp"
#include "input_flags.hpp"
#include "model_list.hpp"
#include "outputs.hpp"

namespace ortdiag::cli {

// What `diagnose` and `profile` share: models go in, and a report on each comes out.
class ModelCommand {
 public:
  using Job = report::Report (*)(const graph::Model&, const jobs::ProfileOptions&,
                                 const jobs::Progress&);

  std::vector<std::string> model_paths;
  jobs::ProfileOptions options;
  InputFlags inputs;
  Outputs outputs;
  Gate gate;

  // Those of both commands.
  void add_flags(CLI::App& app);
  // Returns the exit status.
  int run(Job job);

 private:
  report::Report analyse(Job job, const ListedModel& listed, const Outputs& places,
                         std::set<std::string>* used_names) const;
  int exit_status(const report::Report& report, const std::string& lead) const;
  int run_several(Job job) const;

  Notes card_notes_;
};

}  // namespace ortdiag::cli
