"""Models whose rewrite could go wrong on inputs that verification does not try, or fail ONNX's checker."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from schemas import output


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def sample_loop(counter, iterations):
    return f"""g (float[3, 4] x) => (int64[r] y) <{iterations} = {{3}}> {{
      z = Loop(iterations, "") <body = b ({counter}, bool c) => (bool d, e) {{ d = Identity(c)  e = Gather(x, i) }}>
      w = Abs(z)  y = Shape(w) }}"""


CORNERS = {
    "a function's attribute keeps its default": (
        """g (float[n, 4] x) => (float[n, 4] y) { y = local.Norm(x) }
          <domain: "local", opset_import: ["": 17]> Norm <eps: float = 1e-12> (x) => (y) {
          gamma = Constant<value = float[4] {1, 1, 1, 1}>()
          y = LayerNormalization<epsilon: float = @eps>(x, gamma) }""",
        {"x": normal(2, 4) / 1000},
    ),
    "nothing is detected beside a -1": (
        """g (float[100, 8] x) => (float[1] y)
          <int64 four = {4}, float limit = {0.25}, int64[1] one = {1}, int64[2] rest = {-1, 4}> {
          logit = Gather<axis = 1>(x, four)  score = Sigmoid(logit)  keep = Greater(score, limit)
          kept = Compress<axis = 0>(x, keep)  k = Shape<end = 1>(kept)  target = Concat<axis = 0>(k, rest)
          boxes = Reshape<allowzero = 1>(kept, target)  total = ReduceSum<keepdims = 0>(boxes)
          count = Max(k, one)  f = Cast<to = 1>(count)  y = Div(total, f) }""",
        {"x": np.full((100, 8), -9, np.float32)},
    ),
    "two axes of one name differ": (
        """g (float[1, 1, n] a, float[1, 1, n] b) => (float[1, 1, 1] y) <float[1, 1, 3] w = {1, 2, 3}> {
          c = Conv(a, w)  r = Relu(c)  m = ReduceMax<axes = [2]>(r)
          e = Add(b, m)  d = Conv(e, w)  s = Relu(d)  y = ReduceMax<axes = [2]>(s) }""",
        {"a": normal(1, 1, 9), "b": normal(1, 1, 20)},
    ),
    "a slice of one token is empty": (
        """g (float[b, n, k] x) => (float[b, m, 1, k] y) <int64[1] one = {1}, int64[1] end = {9223372036854775807}> {
          t = Slice(x, one, end, one)  first = Shape<end = 2>(t)  k = Shape<start = 2>(t)
          s = Concat<axis = 0>(first, one, k)  r = Reshape(t, s)  y = Relu(r) }""",
        {"x": normal(2, 1, 8)},
    ),
    "an empty cache is cast before it is extended": (
        """g (float16[1, p, 4] past, float[1, s, 4] x) => (float[1, t, 4] y, int64[1] n) <int64[1] one = {1}> {
          c = Cast<to = 1>(past)  y = Concat<axis = 1>(c, x)  l = Shape<start = 1, end = 2>(past)  n = Min(l, one) }""",
        {"past": normal(1, 0, 4, dtype=np.float16), "x": normal(1, 3, 4)},
    ),
    "a loop allows for an empty batch": (
        """g (float[n, 2, 3] x) => (float[n, 6] y) <int64 zero = {0}, int64 one = {1}, int64[1] flat = {-1}> {
          s = Shape(x)  n = Gather(s, zero)  go = Less(zero, n)
          y = Loop(n, go) <body = b (int64 i, bool c) => (bool d, float[6] o) {
            j = Add(i, one)  d = Less(j, n)  e = Gather(x, i)  o = Reshape(e, flat) }> }""",
        {"x": normal(0, 2, 3)},
    ),
    "a GroupNorm's input is too large for the type that follows it": (
        """g (float[n, 4, 3] x) => (float16[n, 4, 3] y)
          <int64[3] grouped = {0, 2, -1}, float[2] one = {1, 1}, float[4, 1] gamma = {1, 2, 3, 4}> {
          r = Reshape(x, grouped)  i = InstanceNormalization(r, one, one)  s = Shape(x)  u = Reshape(i, s)
          h = Cast<to = 10>(u)  g = Cast<to = 10>(gamma)  y = Mul(h, g) }""",
        {"x": normal(2, 4, 3) * 1e5},
    ),
    "a host value is no length": (
        """g (int64[n, 100] x, int64 seed) => (int64[n, 100] y) <int64 zero = {0}> {
          a = Abs(x)  s = Shape(a)  n = Gather(s, zero)  k = Add(n, seed)  y = Add(a, k) }""",
        {"x": np.ones((2, 100), np.int64), "seed": np.array(2**62)},
    ),
    "a trip count is a vector": (
        sample_loop("int64 i", "int64[1] iterations"),
        {"x": normal(3, 4)},
    ),
    "a loop's counter is a vector": (
        sample_loop("int64[1] i", "int64 iterations"),
        {"x": normal(3, 4)},
    ),
    "Einsum broadcasts": (
        """g (float[1, 3, 4] a, float[n, 4, 5] b) => (int64[3] y, int64[3] z, float[n, 3, 5] w) {
          e = Einsum<equation = "bij,bjk->bik">(a, b)  y = Shape(e)  w = Abs(e)
          f = Einsum<equation = "...ij, ...jk">(a, b)  z = Shape(f) }""",
        {"a": normal(1, 3, 4), "b": normal(2, 4, 5)},
    ),
    "a normalization takes its scale's type": (
        """g (float[n, 4] x, float16[4] s) => (float16[n, 4] y) {
          r = SimplifiedLayerNormalization<epsilon = 0.001>(x, s)  y = Relu(r) }""",
        {"x": normal(2, 4), "s": normal(4, dtype=np.float16)},
    ),
    "SplitToSequence has both split and keepdims": (
        """g (float[3, 4] x) => (int64[r] y) <int64 one = {1}> {
          s = SplitToSequence<keepdims = 0>(x, one)  e = SequenceAt(s, one)  y = Shape(e) }""",
        {"x": normal(3, 4)},
    ),
    "a renamed tensor meets its new name": (
        """g (float[n] x, bool c) => (float[n] y) { t__1 = Exp(x)
          y = If(c) <then_branch = a () => (float[n] t) { t = Softmax(t__1) },
                     else_branch = b () => (float[n] t) { t = LogSoftmax(t__1) }> }""",
        {"x": normal(3), "c": np.array(False)},
    ),
    "pooling windows do not fit": (
        """g (float[1, 1, 2] x, float[1, 1, 9] w) => (int64[3] y, int64[3] z) {
          p = MaxPool<kernel_shape = [3], strides = [2]>(x)  y = Shape(p)
          q = MaxPool<kernel_shape = [3], dilations = [2], auto_pad = "SAME_UPPER">(w)  z = Shape(q) }""",
        {"x": normal(1, 1, 2), "w": normal(1, 1, 9)},
    ),
    "ONNX rounds a scaled length otherwise": (
        """g (float[1, 1, 10] x) => (float[1, 1, a] y) <float[3] s = {1, 1, 0.7}> {
          r = Resize(x, "", s)  y = Relu(r) }""",
        {"x": normal(1, 1, 10)},
    ),
    "ONNX has another default for STFT": (
        """g (float[1, 64, 1] x, float[16] w) => (float[1, a, b, 2] y) <int64 hop = {4}> {
          s = STFT(x, hop, w)  y = Abs(s) }""",
        {"x": normal(1, 64, 1), "w": normal(16)},
    ),
    "the CPU has no Conv for an STFT in float64": (
        """g (double[n, 64, 1] x) => (double[n, a, b, 2] y) <int64 hop = {4}, int64 frame = {16}> {
          y = STFT<onesided = 1>(x, hop, "", frame) }""",
        {"x": normal(2, 64, 1, dtype=np.float64)},
    ),
}


def before_and_after(ortdiag, graph, feeds, *flags):
    original = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 17, "local": 1]>' + graph
    )
    onnx.save(original, ortdiag.folder / "m.onnx")
    output(ortdiag, "rewrite", "m.onnx", "--for-cuda-graph", *flags)
    if "Simplified" not in graph:  # ONNX does not define it.
        onnx.checker.check_model(ortdiag.folder / "m.opt.onnx", full_check=True)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    runs = (
        ort.InferenceSession(ortdiag.folder / name, options).run(None, feeds)
        for name in ("m.onnx", "m.opt.onnx")
    )
    return zip(*runs, strict=True)


@pytest.mark.parametrize("name", CORNERS)
def test_the_result_is_right_where(ortdiag, name):
    for wanted, got in before_and_after(ortdiag, *CORNERS[name]):
        np.testing.assert_allclose(got, wanted, atol=1e-2, strict=True)


@pytest.mark.parametrize("op", ["Asinh", "Acosh", "Atanh", "Atan", "Asin", "Sinh"])
def test_a_spelled_out_function_is_accurate_at_every_magnitude(ortdiag, op):
    sizes = np.array([0, 0.5, 0.99, 1, 1.01, np.inf, np.nan, *np.logspace(-6, 38, 200)], np.float32)
    graph = f"g (float[n] x) => (float[n] y) {{ a = Neg(x)  b = {op}(a)  y = Neg(b) }}"
    feeds = {"x": np.concatenate([sizes, -sizes])}
    for wanted, got in before_and_after(ortdiag, graph, feeds, "--dim=n=8"):
        np.testing.assert_allclose(got, wanted, rtol=5e-6)
    assert op not in {node.op_type for node in onnx.load(ortdiag.folder / "m.opt.onnx").graph.node}
