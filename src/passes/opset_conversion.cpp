// Restates a node at another opset. Most revisions only add types or attributes, which the
// signatures show; the rest is listed here. ONNX's own converter works on whole models, not
// patches.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "context.hpp"
#include "ortdiag/graph/signature.hpp"
#include "spelled_out.hpp"

namespace ortdiag::passes {
namespace {

// An attribute that became an input.
struct Moved {
  std::string_view type;  // "Reduce" stands for each of that family but ReduceSum.
  int since;
  const char* attribute;
  size_t input;
  enum class Form : uint8_t { List, Integer, OneInteger, LikeData, Float } form = Form::List;
};

constexpr std::array kMoved{Moved{"Reduce", 18, "axes", 1},
                            Moved{"ReduceSum", 13, "axes", 1},
                            Moved{"Squeeze", 13, "axes", 1},
                            Moved{"Unsqueeze", 13, "axes", 1},
                            Moved{"Split", 13, "split", 1},
                            Moved{"Slice", 10, "starts", 1},
                            Moved{"Slice", 10, "ends", 2},
                            Moved{"Slice", 10, "axes", 3},
                            Moved{"Pad", 11, "pads", 1},
                            Moved{"Pad", 11, "value", 2, Moved::Form::LikeData},
                            Moved{"Clip", 11, "min", 1, Moved::Form::LikeData},
                            Moved{"Clip", 11, "max", 2, Moved::Form::LikeData},
                            Moved{"TopK", 10, "k", 1, Moved::Form::OneInteger},
                            Moved{"Dropout", 12, "ratio", 1, Moved::Form::Float},
                            Moved{"DFT", 20, "axis", 2, Moved::Form::Integer}};

// Before opset 22, the standard counts such a window.
bool starts_no_window_in_padding(const Operation& op) {
  const Shape kernel = op.integers("kernel_shape");
  Shape strides = op.integers("strides");
  Shape pads = op.integers("pads");
  strides.resize(kernel.size(), 1);
  pads.resize(2 * kernel.size());
  for (size_t axis = 0; axis < kernel.size(); ++axis) {
    if (strides[axis] + pads[kernel.size() + axis] > kernel[axis]) return false;
  }
  return true;
}

class Converter {
 public:
  Converter(const Context& c, const Node& node, int opset)
      : c_(c), node_(node), edited_(node), typed_(c.shapes.typed(node)), patch_(c.patch(node)) {
    edited_.op.opset = opset;
  }

  std::optional<Patch> convert() {
    if (node_.op.is("Upsample") || (node_.op.is("Resize") && crosses(11)))
      return restate_old_resize();
    if (must_be_spelled_out(node_.op, edited_.op.opset)) return spell_out(c_, node_);
    if (spans_later_axes()) return restate_old_softmax();
    const std::optional<graph::Signature> from = graph::find_signature(node_.op);
    const std::optional<graph::Signature> to = graph::find_signature(edited_.op);
    // ONNX Runtime keeps a few operators of its own in the standard's domain.
    if (!from && !to && node_.op.type.ends_with("LayerNormalization"))
      return patch_.becomes(edited_);
    if (!from && to && node_.op.is("LayerNormalization")) return patch_.becomes(edited_);
    if (!from || !to) return std::nullopt;
    if (from->revision() == to->revision()) return patch_.becomes(edited_);

    Attributes& attributes = edited_.op.attributes;
    const Attributes old_defaults = from->defaults();
    attributes.insert(old_defaults.begin(), old_defaults.end());
    if (!std::ranges::all_of(kMoved, [&](const Moved& moved) { return move_argument(moved); }) ||
        !keep_meaning())
      return std::nullopt;
    const Attributes new_defaults = to->defaults();
    std::erase_if(attributes, [&](const auto& attribute) {
      const bool is_known = to->has_attribute(attribute.first);
      const Attributes& defaults = is_known ? new_defaults : old_defaults;
      const auto usual = defaults.find(attribute.first);
      return usual != defaults.end() && usual->second == attribute.second &&
             !(is_known && node_.op.has(attribute.first));
    });
    while (!edited_.inputs.empty() && edited_.inputs.back().empty() && !edited_.has_subgraphs())
      edited_.inputs.pop_back();
    typed_.inputs.resize(edited_.inputs.size());
    typed_.attributes = attributes;
    return to->accepts(typed_) ? std::optional(patch_.becomes(edited_)) : std::nullopt;
  }

 private:
  bool crosses(int opset) const { return (node_.op.opset >= opset) != (edited_.op.opset >= opset); }
  bool lowers_past(int opset) const { return node_.op.opset >= opset && edited_.op.opset < opset; }

  // These have no choice of coordinates. They round down to enlarge, and up to shrink.
  std::optional<Patch> restate_old_resize() {
    const auto* listed = node_.op.find<std::vector<float>>("scales");
    const std::string scales = listed ? patch_.constant(DType::Float, {std::ssize(*listed)},
                                                        {listed->begin(), listed->end()})
                                      : node_.input(1);
    const std::string mode = node_.op.text("mode", "nearest");
    edited_.op.type = "Resize";
    edited_.op.attributes = {{"mode", mode},
                             {"coordinate_transformation_mode", "asymmetric"},
                             {"nearest_mode", "floor"}};
    edited_.inputs = {node_.input(0), "", scales};
    if (node_.op.is("Resize") && mode == "nearest") {
      const Tensor* fixed = c_.constant(scales);
      if (!fixed || fixed->data.empty()) return std::nullopt;
      const auto [least, most] = std::ranges::minmax(numbers(fixed->view()));
      if (least < 1 && most > 1) return std::nullopt;
      if (least < 1) edited_.op.attributes["nearest_mode"] = "ceil";
    }
    return patch_.becomes(edited_);
  }

  // Before opset 13, these work on all the axes from `axis` on.
  bool spans_later_axes() const {
    const Operation& op = node_.op;
    if ((!op.is("Softmax") && !op.is("LogSoftmax") && !op.is("Hardmax")) || !crosses(13))
      return false;
    const int64_t axis = op.integer("axis", 1);
    return axis != -1 && axis != std::ssize(c_.shape(node_.input(0)).value_or(Exprs())) - 1;
  }

  std::optional<Patch> restate_old_softmax() {
    // Reshape would take a length of zero for "as it is".
    const std::optional<Exprs>& shape = c_.shape(node_.input(0));
    if (!shape || std::ranges::any_of(*shape, &Expr::may_be_zero)) return std::nullopt;
    const std::string rows =
        patch_.add("Flatten", {node_.input(0)}, {{"axis", node_.op.integer("axis", 1)}});
    const std::string result = patch_.add(node_.op.type, {rows});
    return patch_.gives(patch_.add("Reshape", {result, patch_.add("Shape", {node_.input(0)})}));
  }

  bool move_argument(const Moved& moved) {
    const bool applies = moved.type == "Reduce"
                             ? node_.op.is(Trait::Reduces) && !node_.op.is("ReduceSum")
                             : node_.op.is(moved.type);
    if (!applies || !crosses(moved.since)) return true;
    edited_.inputs.resize(std::max(edited_.inputs.size(), moved.input + 1));
    typed_.inputs.resize(edited_.inputs.size());
    std::string& input = edited_.inputs[moved.input];
    if (lowers_past(moved.since)) return to_attribute(moved, std::exchange(input, ""));
    const auto attribute = edited_.op.attributes.extract(moved.attribute);
    if (!attribute) return true;
    if (const auto* list = std::get_if<Shape>(&attribute.mapped())) input = patch_.integers(*list);
    if (const auto* one = std::get_if<int64_t>(&attribute.mapped()))
      input = patch_.integers({*one}, moved.form == Moved::Form::Integer);
    const auto* real = std::get_if<float>(&attribute.mapped());
    if (!real) return true;
    const DType dtype = moved.form == Moved::Form::Float ? DType::Float : typed_.inputs[0];
    input = patch_.scalar(dtype, *real);
    // An epsilon such as 1e-12 would vanish.
    constexpr float kLeastNormalFloat16 = 0x1p-14F;
    return dtype != DType::Float16 || *real == 0 || std::abs(*real) >= kLeastNormalFloat16;
  }

  // Only opsets from 13 on are moved to, so only lists and DFT's axis go back.
  bool to_attribute(const Moved& moved, const std::string& input) {
    const std::optional<Shape> values = input.empty() ? Shape() : c_.list(node_, "", moved.input);
    if (!values) return false;
    if (moved.form == Moved::Form::Integer)
      edited_.op.attributes[moved.attribute] = values->empty() ? -2 : values->front();
    if (moved.form == Moved::Form::Integer || values->empty()) return true;
    edited_.op.attributes[moved.attribute] = *values;
    edited_.op.attributes.erase("noop_with_empty_axes");
    return true;
  }

  bool keep_split() {
    const std::optional<Exprs>& shape = c_.shape(node_.input(0));
    if (!lowers_past(18)) {
      if (edited_.input(1).empty())
        edited_.op.attributes["num_outputs"] = std::ssize(node_.outputs);
      return true;
    }
    if (!edited_.op.attributes.extract("num_outputs")) return true;
    // From 18 on the last part may be shorter.
    Shape sizes;
    for (const std::string& output : node_.outputs) {
      if (!shape || !c_.shape(output)) return false;
      sizes.push_back((*c_.shape(output))[resolve_axis(node_.op.integer("axis"), shape->size())]
                          .constant()
                          .value_or(-1));
    }
    if (sizes.back() < 0) return c_.same_shape(node_.outputs.front(), node_.outputs.back());
    edited_.inputs = {node_.input(0), patch_.integers(sizes)};
    return true;
  }

  bool keep_grid_sample() {
    std::string mode = edited_.op.text("mode", "");
    if (mode != "nearest")
      mode = lowers_past(20) ? "bi" + mode : mode.substr(mode.starts_with("bi") ? 2 : 0);
    edited_.op.attributes["mode"] = mode;
    return c_.shape(node_.input(0)).value_or(Exprs()).size() == 4;
  }

  bool keep_meaning() {
    const Operation& op = edited_.op;
    if (op.is("Split") && crosses(18)) return keep_split();
    if (op.is("GridSample") && crosses(20)) return keep_grid_sample();
    if (op.is("RoiAlign") && crosses(16)) {
      if (!lowers_past(16))
        edited_.op.attributes["coordinate_transformation_mode"] = "output_half_pixel";
      return !lowers_past(16) ||
             edited_.op.attributes.extract("coordinate_transformation_mode").mapped() ==
                 Attribute("output_half_pixel");
    }
    return means_the_same(op);
  }

  // For what no change of an attribute can mend.
  bool means_the_same(const Operation& op) const {
    if (op.is("Resize")) {
      const std::string mode = op.text("coordinate_transformation_mode", "");
      return mode != "tf_half_pixel_for_nn" && !(lowers_past(19) && mode == "half_pixel_symmetric");
    }
    const bool rounds_up = op.integer("ceil_mode") != 0;
    // ONNX Runtime has a new kernel from 19 on, which divides a window past the end otherwise.
    const bool may_pass_end = rounds_up || op.text("auto_pad", "").starts_with("SAME");
    if (may_pass_end && op.integer("count_include_pad") != 0 && crosses(19)) return false;
    if (rounds_up && crosses(22)) return starts_no_window_in_padding(op);
    if (op.is("Pad")) return !(lowers_past(19) && op.text("mode", "") == "wrap");
    if (op.is(Trait::Scatters))
      return !(lowers_past(18) &&
               (op.text("reduction", "") == "min" || op.text("reduction", "") == "max"));
    if (op.is("BatchNormalization"))
      return node_.outputs.size() == 1 &&
             (!lowers_past(15) || std::ranges::count(typed_.inputs, typed_.inputs[0]) == 5);
    // Newer revisions let the scale have its own type, or one for each block.
    if (op.is("QuantizeLinear"))
      return typed_.inputs[0] == typed_.inputs[1] || typed_.inputs[0] == DType::Int32;
    if (op.is("Identity") || op.is("If") || op.is("Loop"))
      return !lowers_past(16) || std::ranges::all_of(node_.outputs, [&](const std::string& output) {
        return c_.shapes.of(output).is_plain_tensor();
      });
    return !(op.is("Scan") && crosses(9)) && !op.type.starts_with("Optional");
  }

  const Context& c_;
  const Node& node_;
  Node edited_;
  TypedOperation typed_;
  Patch patch_;
};

}  // namespace

std::variant<Declined, std::vector<Patch>> convert_to_opset(const Context& c, int opset) {
  std::vector<Patch> patches;
  for (const Node& node : c.graph.nodes()) {
    if (!node.op.domain.empty()) continue;
    std::optional<Patch> patch = Converter(c, node, opset).convert();
    if (!patch)
      return Declined{fmt::format("opset {} cannot express {} '{}'", opset, node.op.type,
                                  graph::user_name(node.name))};
    patches.push_back(std::move(*patch));
  }
  return patches;
}

}  // namespace ortdiag::passes
