#include "gpu/op_cases.hpp"

#include "gpu/case_builder.hpp"

namespace ortdiag::testing {
namespace {

Shape chain(Shape head, const Shape& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

void binary(Builder& b) {
  const Shape dims = b.shape();
  b.input(b.broadcastable(dims));
  const bool divides = b.op == "Div" || b.op == "Mod";
  if (divides) {
    b.positive(b.broadcastable(dims));
  } else {
    b.input(b.broadcastable(dims));
  }
  if (b.op == "Mod") b.set("fmod", is_floating(b.dtype) || b.coin() ? 1 : 0);
  if (b.op == "Max" || b.op == "Min" || b.op == "Sum") b.input(b.broadcastable(dims));
}

void quantization(Builder& b) {
  const Shape dims = b.shape();
  const int64_t axis = b.axis(dims);
  const Shape scale = b.coin() ? Shape{} : Shape{dims[axis]};
  const bool quantizes = b.op == "QuantizeLinear";
  b.opset = 21;
  b.set("axis", axis).input(dims).positive(scale, quantizes ? "" : b.one_of({"float", "float16"}));
  if (b.coin()) b.input(scale, quantizes ? b.one_of({"int8", "uint8"}) : "");
}

void slice(Builder& b) {
  const Shape dims = b.shape();
  Shape starts, ends, steps;
  for (const int64_t length : dims) {
    steps.push_back(b.one_of<int64_t>({1, 1, 1, 2, -1, -3}));
    starts.push_back(steps.back() > 0 ? b.between(0, length / 2) : -b.between(1, length / 2 + 1));
    ends.push_back(b.between(0, 3) == 0 ? b.between(-length, length) : steps.back() * 1000);
  }
  Shape axes(dims.size());
  std::iota(axes.begin(), axes.end(), -std::ssize(dims));
  b.input(dims).constant(starts).constant(ends).constant(axes).constant(steps);
}

void by_element(Builder& b) {
  const Shape dims = b.shape();
  const int64_t axis = b.axis(dims);
  Shape picked = dims;
  for (int64_t& length : picked) length = b.between(1, length);
  // Distinct along the axis, so that a scatter has one answer.
  const Shape order = b.permutation(dims[axis]);
  const int64_t inner = element_count(Dims(picked).subspan(axis + 1));
  Shape indices(element_count(picked));
  for (int64_t i = 0; i < std::ssize(indices); ++i)
    indices[i] =
        order[(i / inner % picked[axis] + i % inner) % dims[axis]] - (b.coin() ? dims[axis] : 0);
  b.set("axis", axis).input(dims).constant(indices, b.one_of({"int64", "int32"}), picked);
  if (b.op == "ScatterElements") b.input(picked);
}

void by_tuple(Builder& b) {
  const Shape dims = b.shape(2);
  Shape indices;
  for (const int64_t row : b.permutation(dims[0]))
    indices.insert(indices.end(), {row, b.between(-dims[1], dims[1] - 1)});
  b.input(dims).constant(indices, "int64", Shape{dims[0], 2});
  if (b.op == "ScatterND") b.input(chain({dims[0]}, {dims.begin() + 2, dims.end()}));
}

void pad(Builder& b) {
  const Shape dims = b.shape(1, 5);
  const std::string mode = b.one_of({"constant", "edge", "reflect", "wrap"});
  Shape pads;
  for (const int64_t length : chain(dims, dims))
    pads.push_back(b.between(0, mode == "constant" ? 3 : std::min<int64_t>(length - 1, 3)));
  b.opset = 19;
  b.set_text("mode", mode.c_str()).input(dims).constant(pads).input({});
}

void resize(Builder& b) {
  const bool blends = is_floating(b.dtype) && b.coin();
  const bool cubic = blends && b.op == "Resize" && b.coin();
  const Shape dims = chain(b.lengths(2, 1, 3), b.lengths(cubic ? 2 : b.between(2, 3), 2, 8));
  std::vector<std::string> scales{"1.0", "1.0"};
  for (size_t axis = 2; axis < dims.size(); ++axis)
    scales.emplace_back(b.op == "Resize" ? b.one_of({"0.5", "1.5", "2.0", "4.0"}) : "2.0");
  b.set_text("mode", cubic ? "cubic" : (blends ? "linear" : "nearest")).input(dims);
  if (b.op == "Upsample") {
    b.opset = 9;
  } else {
    b.set_text("coordinate_transformation_mode",
               b.one_of({"half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"}));
    b.set_text("nearest_mode",
               b.one_of({"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"}))
        .omitted();
  }
  b.constant(scales, "float");
}

void reduction(Builder& b) {
  Shape dims = b.shape();
  const bool multiplies = b.op == "ReduceProd";
  if (multiplies) dims = b.lengths(3, 1, 2);
  // Long enough to be cut into chunks.
  if (!multiplies && b.between(0, 2) == 0) dims = b.coin() ? Shape{2, 4104} : Shape{301, 5};
  Shape axes = b.permutation(dims.size());
  axes.resize(b.between(1, std::ssize(dims)));
  b.set("keepdims", b.between(0, 1));
  auto& with_data = b.op == "ReduceLogSum" ? b.positive(dims) : b.input(dims);
  with_data.constant(axes);
}

// Rows for one warp, for a block, and longer than a block holds in registers.
Shape rows(Builder& b) {
  return chain(b.lengths(2, 1, 3), {b.one_of<int64_t>({5, 64, 333, 1536, 2051, 16400})});
}

void layer_norm(Builder& b) {
  const Shape dims = rows(b);
  const int64_t axis = dims.back() > 1000 ? 2 : b.between(1, 2);
  const Shape row(dims.begin() + axis, dims.end());
  if (b.op == "RMSNormalization") b.opset = 23;
  b.set("axis", axis).input(dims).input(row);
  if (b.op == "LayerNormalization" && b.coin()) b.input(row);
}

void skip_layer_norm(Builder& b) {
  const Shape dims = rows(b);
  b.input(dims)
      .input(b.coin() ? dims : Shape{1, dims[1], dims[2]})
      .input({dims[2]})
      .input({dims[2]});
  if (b.op.ends_with(".SkipLayerNormalization")) b.input({dims[2]});
  b.outputs = "y, sum";
  b.node_outputs = R"(y, "", "", sum)";
}

void group_norm(Builder& b) {
  const int64_t groups = b.between(1, 4);
  const int64_t channels = groups * b.one_of<int64_t>({1, 3, 8, 136});
  const Shape space =
      channels < 8 ? Shape{b.one_of<int64_t>({4099, 8200})} : b.lengths(b.between(1, 3), 2, 4);
  const bool last = b.coin();
  const Shape batch{b.between(1, 2)};
  b.set("groups", groups).set("channels_last", last ? 1 : 0).set("activation", b.between(0, 1));
  b.positive(last ? chain(chain(batch, space), {channels})
                  : chain(chain(batch, {channels}), space));
  b.input({channels}, "float").input({channels}, "float");
}

void pooling(Builder& b) {
  const int64_t rank = b.between(1, 3);
  b.input(chain(b.lengths(2, 1, 3), b.lengths(rank, 5, 9)));
  if (b.op.starts_with("Global")) return;
  const Shape pads = b.lengths(rank, 0, 1);
  b.opset = 19;
  b.set("kernel_shape", b.lengths(rank, 2, 3))
      .set("strides", b.lengths(rank, 1, 2))
      .set("pads", chain(pads, b.coin() ? pads : b.lengths(rank, 0, 1)));
  if (b.between(0, 3) == 0) b.set("dilations", b.lengths(rank, 1, 2));
  b.set("ceil_mode", b.between(0, 1));
  if (b.op == "AveragePool") b.set("count_include_pad", b.between(0, 1));
}

void convolution(Builder& b) {
  const int64_t rank = b.between(1, 3);
  const int64_t groups = b.one_of<int64_t>({1, 1, 2, 4});
  const int64_t in = b.one_of<int64_t>({1, 3, 8});
  const int64_t out = b.one_of<int64_t>({1, 2, 8});
  const bool transposed = b.op == "ConvTranspose";
  const Shape pads = b.lengths(rank, 0, 1);
  const Shape strides = b.lengths(rank, 1, 2);
  b.set("group", groups).set("strides", strides).set("dilations", b.lengths(rank, 1, 2));
  const bool is_fused = b.op == "com.microsoft.FusedConv";
  if (is_fused) b.set_text("activation", "Relu");
  const bool pads_evenly = transposed || (is_fused && b.between(0, 3) > 0);
  b.set("pads", chain(pads, pads_evenly ? pads : b.lengths(rank, 0, 1)));
  if (transposed && b.coin())
    b.set("output_padding", [&] {
      Shape extra = strides;
      for (int64_t& e : extra) --e;
      return extra;
    }());
  b.input(chain({b.between(1, 2), groups * in}, b.lengths(rank, 5, 7)));
  b.input(
      chain(transposed ? Shape{groups * in, out} : Shape{groups * out, in}, b.lengths(rank, 1, 3)));
  if (b.coin()) b.input({groups * out});
}

void product(Builder& b) {
  const Shape sizes = b.lengths(3, 1, 17);
  const auto matrix = [&](const char* attribute, int64_t height, int64_t width) {
    const bool transposed = b.op != "MatMul" && b.coin();
    if (transposed) b.set(attribute, 1);
    return transposed ? Shape{width, height} : Shape{height, width};
  };
  const Shape batch = b.op == "Gemm" ? Shape{} : b.lengths(2, 1, 3);
  b.input(chain(b.broadcastable(batch), matrix("transA", sizes[0], sizes[1])));
  b.input(chain(b.broadcastable(batch), matrix("transB", sizes[1], sizes[2])));
  if (b.op != "MatMul") b.raw("alpha", "0.5");
  if (b.op == "Gemm") b.raw("beta", "2.0").input(b.broadcastable({sizes[0], sizes[2]}));
}

void add_layout_cases(std::map<std::string, Make>& cases) {
  cases["Reshape"] = [](Builder& b) { b.input(b.shape()).constant({0, -1}); };
  cases["Squeeze"] = [](Builder& b) { b.input(chain(b.shape(), {1})).constant({-1}); };
  cases["Unsqueeze"] = [](Builder& b) { b.input(b.shape()).constant({-1, 1}); };
  cases["Slice"] = slice;
  cases["Pad"] = pad;
  cases["Transpose"] = [](Builder& b) {
    const Shape dims = b.coin()
                           ? b.shape(2, 5)
                           : Shape{2, b.one_of<int64_t>({17, 80}), b.one_of<int64_t>({33, 144})};
    b.set("perm", b.permutation(dims.size())).input(dims);
  };
  cases["Concat"] = [](Builder& b) {
    Shape dims = b.shape(1, 3);
    const int64_t axis = b.axis(dims);
    b.set("axis", axis).input(dims);
    for (auto parts = b.one_of<int64_t>({1, 2, 40}); parts > 0; --parts) {
      dims[axis] = b.one_of<int64_t>({0, 1, 8, 16});
      b.input(dims);
    }
  };
  cases["Split"] = [](Builder& b) {
    const Shape dims = b.shape();
    const int64_t axis = b.axis(dims);
    const int64_t first = b.between(0, dims[axis]);
    b.outputs = "y, z";
    b.set("axis", axis).input(dims).constant({first, dims[axis] - first});
  };
  cases["Expand"] = [](Builder& b) {
    const Shape dims = b.shape();
    b.input(b.broadcastable(dims)).constant(dims);
  };
  cases["Tile"] = [](Builder& b) {
    const Shape dims = b.shape();
    b.input(dims).constant(b.lengths(std::ssize(dims), 1, 2));
  };
  cases["Gather"] = [](Builder& b) {
    const Shape dims = b.shape();
    const int64_t axis = b.axis(dims);
    const Shape picks = b.lengths(b.between(0, 2), 1, 3);
    b.set("axis", axis)
        .input(dims)
        .constant(b.lengths(element_count(picks), -dims[axis], dims[axis] - 1),
                  b.one_of({"int64", "int32"}), picks);
  };
  cases["DepthToSpace"] = [](Builder& b) {
    b.set("blocksize", 2)
        .set_text("mode", b.one_of({"DCR", "CRD"}))
        .input(chain({2, 12}, b.shape(2, 2)));
  };
  cases["SpaceToDepth"] = [](Builder& b) {
    b.set("blocksize", 2).input({2, 3, 2 * b.between(1, 9), 2 * b.between(1, 20)});
  };
  cases["Trilu"] = [](Builder& b) {
    b.set("upper", b.between(0, 1))
        .input(b.shape(2))
        .constant({b.between(-2, 2)}, "int64", Shape{});
  };
  cases["ConstantOfShape"] = [](Builder& b) {
    b.raw("value", format("{}[1] {{1}}", name(b.dtype))).constant(b.shape());
    b.opset = 21;
  };
  cases["Range"] = [](Builder& b) {
    for (const int64_t value :
         {b.between(-9, 9), b.between(-300, 300), b.one_of<int64_t>({1, 3, -2})})
      b.constant({value}, name(b.dtype), Shape{});
  };
  cases["GridSample"] = [](Builder& b) {
    b.opset = 20;
    b.set_text("mode", b.one_of({"nearest", "linear", "cubic"}))
        .set_text("padding_mode", b.one_of({"zeros", "border", "reflection"}));
    b.set("align_corners", b.between(0, 1)).input({2, 3, 5, 7}).input({2, 4, 9, 2});
  };
}

void add_math_cases(std::map<std::string, Make>& cases) {
  cases["Pow"] = [](Builder& b) {
    const Shape dims = b.shape();
    b.positive(dims).positive(b.broadcastable(dims), b.coin() ? "" : "int32");
  };
  cases["PRelu"] = [](Builder& b) {
    const Shape dims = b.shape();
    b.input(dims).input(b.broadcastable(dims));
  };
  cases["Where"] = [](Builder& b) {
    const Shape dims = b.shape();
    b.input(b.broadcastable(dims), "bool")
        .input(b.broadcastable(dims))
        .input(b.broadcastable(dims));
  };
  cases["Clip"] = [](Builder& b) {
    auto& with_bound = b.coin() ? b.input(b.shape()).input({}) : b.input(b.shape()).omitted();
    with_bound.positive({});
  };
  cases["Cast"] = [](Builder& b) {
    using enum DType;
    b.set("to", static_cast<int64_t>(b.one_of(
                    {Float, Float16, Double, Bfloat16, Int8, Uint8, Int16, Int32, Int64, Bool})))
        .input(b.shape());
  };
  cases["TopK"] = [](Builder& b) {
    const Shape dims = b.shape();
    const int64_t axis = b.axis(dims);
    b.outputs = "y, where";
    b.set("axis", axis)
        .set("largest", b.between(0, 1))
        .input(dims)
        .constant({b.between(1, dims[axis])});
  };
  cases["CumSum"] = [](Builder& b) {
    const Shape dims = b.shape();
    b.set("reverse", b.between(0, 1))
        .set("exclusive", b.between(0, 1))
        .input(dims)
        .constant({b.axis(dims)}, "int64", Shape{});
  };
  cases["com.microsoft.BiasSoftmax"] = [](Builder& b) {
    const Shape dims = rows(b);
    b.set("axis", 2).set("is_inner_broadcast", 1).input(dims).input({dims[0], 1, dims[2]});
  };
  cases["com.microsoft.EmbedLayerNormalization"] = [](Builder& b) {
    b.outputs = "y, lengths";
    b.constant(b.lengths(6, 0, 9), "int32", Shape{2, 3})
        .constant(b.lengths(6, 0, 1), "int32", Shape{2, 3});
    b.input({10, 16}).input({5, 16}).input({2, 16}).input({16}).input({16}).constant(
        {1, 1, 1, 1, 0, 0}, "int32", Shape{2, 3});
  };
  cases["RotaryEmbedding"] = [](Builder& b) {
    b.opset = 23;
    b.set("interleaved", b.between(0, 1)).set("num_heads", 2).set("rotary_embedding_dim", 4);
    b.input(b.coin() ? Shape{2, 2, 3, 8} : Shape{2, 3, 16})
        .input({9, 2})
        .input({9, 2})
        .constant(b.lengths(6, 0, 8), "int64", Shape{2, 3});
  };
  cases["com.microsoft.RotaryEmbedding"] = [](Builder& b) {
    b.set("interleaved", b.between(0, 1)).input(b.coin() ? Shape{2, 2, 3, 8} : Shape{2, 3, 16});
    const Shape positions = b.coin() ? Shape{1} : Shape{2, 3};
    b.constant(b.lengths(element_count(positions), 0, 6), "int64", positions)
        .input({9, 4})
        .input({9, 4});
  };
  cases["com.microsoft.NhwcConv"] = [](Builder& b) {
    b.set("strides", b.lengths(2, 1, 2))
        .set("pads", Shape{1, 0, 1, 0})
        .set("group", 2)
        .input({2, 6, 5, 4})
        .input({6, 3, 2, 2});
    if (b.coin()) b.input({6});
  };
  cases["InstanceNormalization"] = [](Builder& b) {
    b.input(chain({b.between(1, 2), 3}, b.lengths(b.between(1, 3), 2, 8))).input({3}).input({3});
  };
  cases["BatchNormalization"] = [](Builder& b) {
    b.input(chain({2, 3}, b.lengths(b.between(0, 3), 1, 5)))
        .input({3})
        .input({3})
        .input({3})
        .positive({3});
  };
}

std::map<std::string, Make> all_cases() {
  std::map<std::string, Make> cases;
  const auto add = [&](std::initializer_list<const char*> ops, const Make& make) {
    for (const char* op : ops) cases[op] = make;
  };
  add({"Abs",
       "Ceil",
       "Cos",
       "Elu",
       "Erf",
       "Exp",
       "Flatten",
       "Floor",
       "Gelu",
       "HardSigmoid",
       "HardSwish",
       "Identity",
       "IsInf",
       "IsNaN",
       "LeakyRelu",
       "Neg",
       "NonZero",
       "Not",
       "Relu",
       "Round",
       "Selu",
       "Shape",
       "Sigmoid",
       "Sign",
       "Sin",
       "Size",
       "Softplus",
       "Softsign",
       "Tanh",
       "ThresholdedRelu",
       "com.microsoft.Gelu",
       "com.microsoft.QuickGelu"},
      [](Builder& b) { b.input(b.shape()).opset = 20; });
  add({"Log", "Reciprocal", "Sqrt"}, [](Builder& b) { b.positive(b.shape()); });
  add({"Add", "And", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max",
       "Min", "Mod", "Mul", "Or", "Sub", "Sum", "Xor"},
      binary);
  add({"com.microsoft.BiasGelu", "com.microsoft.FastGelu"}, [](Builder& b) {
    const Shape dims = b.shape();
    b.input(dims).input({dims.back()});
  });
  add({"ArgMax", "ArgMin", "Softmax", "LogSoftmax"}, [](Builder& b) {
    const Shape dims = b.coin() ? rows(b) : b.shape();
    b.opset = b.one_of({11, 13});
    b.set("axis", dims.back() > 1000 ? -1 : b.axis(dims)).input(dims);
  });
  add({"ReduceL1", "ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "ReduceMax", "ReduceMean",
       "ReduceMin", "ReduceProd", "ReduceSum", "ReduceSumSquare"},
      reduction);
  add({"QuantizeLinear", "DequantizeLinear"}, quantization);
  add({"GatherElements", "ScatterElements"}, by_element);
  add({"GatherND", "ScatterND"}, by_tuple);
  add({"Resize", "Upsample"}, resize);
  add({"LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"}, layer_norm);
  add({"com.microsoft.SkipLayerNormalization", "com.microsoft.SkipSimplifiedLayerNormalization"},
      skip_layer_norm);
  add({"com.microsoft.GroupNorm"}, group_norm);
  add({"AveragePool", "MaxPool", "GlobalAveragePool", "GlobalMaxPool"}, pooling);
  add({"Conv", "ConvTranspose", "com.microsoft.FusedConv"}, convolution);
  add({"Gemm", "MatMul", "com.microsoft.FusedMatMul"}, product);
  add_transformer_cases(cases);
  add_layout_cases(cases);
  add_math_cases(cases);
  return cases;
}

}  // namespace

OpCase make_op_case(const std::string& op, DType dtype, std::mt19937& random) {
  static const std::map<std::string, Make> cases = all_cases();
  Builder builder(op, dtype, random);
  cases.at(op)(builder);
  return builder.finish();
}

}  // namespace ortdiag::testing
