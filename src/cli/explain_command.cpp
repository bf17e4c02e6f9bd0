#include <fmt/ranges.h>

#include <cstdlib>
#include <memory>

#include "commands.hpp"
#include "ortdiag/cli/cli.hpp"
#include "ortdiag/core/error.hpp"
#include "ortdiag/report/explanations.hpp"
#include "outputs.hpp"
#include "spelling.hpp"

namespace ortdiag::cli {
namespace {

std::string explain(const std::string& query, bool colour) {
  if (query.empty()) return report::catalogue_to_terminal(colour);
  if (const findings::Explanation* explanation = findings::find_explanation(query))
    return report::to_terminal(*explanation, colour);
  std::vector<std::string> codes;
  for (const findings::Chapter& chapter : findings::catalogue()) {
    for (const findings::Explanation* each : chapter.explanations) codes.emplace_back(each->code);
  }
  throw InputError(fmt::format("there is no explanation of '{}'; {}", query,
                               spelling_hint(query, codes, "`ortdiag explain` lists the codes")));
}

}  // namespace

void add_explain_command(CLI::App& program, Action& action) {
  const auto words = std::make_shared<std::vector<std::string>>();
  CLI::App& app = *program.add_subcommand(
      "explain", "Explain a finding, a node's reason, or a line from a log");
  app.add_option("CODE", *words, "Leave it out for the list")->type_name("");
  app.callback([words, &action] {
    action = [words] {
      Outputs().write(Outputs::Formats{
          [&](bool colour) { return explain(fmt::to_string(fmt::join(*words, " ")), colour); }});
      return kDone;
    };
  });
}

}  // namespace ortdiag::cli
