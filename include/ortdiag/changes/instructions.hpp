// A change as its user reads it and makes it.
#pragma once
#include "ortdiag/changes/change.hpp"
#include "ortdiag/inputs/inputs.hpp"

namespace ortdiag::changes {

// What the instructions are about.
struct Setting {
  const graph::Graph& graph;
  std::string model_path;  // As the user gave it.
  std::string release;
  inputs::InputRequest request;
  std::vector<observation::Input> inputs;
  std::string card;  // As --gpu takes it. Empty for the default one.
};

// The path as one word of a command, or MODEL if there is none.
std::string model_word(const std::string& model_path);
// Where `rewrite` writes by default.
std::string rewritten_path(const std::string& model_path);

// "rewrite with fused layers and float16, use IOBinding"
std::string title_of(const Change& change, const graph::Graph& graph);
// What must hold for it to work or to gain, as sentences.
std::vector<std::string> conditions_of(const Change& change, const graph::Graph& graph);
// Whether a small rounding can change an output at will, so that no tolerance is of use.
bool needs_tolerance_off(const Change& change, const graph::Graph& graph);

// A line for the shell. Empty if the change needs none.
std::string command_for(const Change& change, const Setting& setting);
// A Python program that opens the model at `path`, a Python expression.
std::string code_for(const Ranked& ranked, const Setting& setting, const std::string& path);

}  // namespace ortdiag::changes
