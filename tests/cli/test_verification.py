"""What `rewrite` tries, assumes, leaves out and admits."""

import json
import shlex
import sys

import on_mock
import onnx
import pytest
from schemas import refusal

# At N=0 the original gives an empty output, which the batched form gives in another shape.
SAMPLE_LOOP = """g (float[N, L] x) => (float[?, ?] y) <int64 zero = {0}> {
  s = Shape(x)  n = Gather(s, zero)
  y = Loop(n, "") <body = b (int64 i, bool c) => (bool d, r) { d = Identity(c)  e = Gather(x, i)  r = Relu(e) }> }"""

# The sine of a huge number turns the last digit of `wide` into a wrong result.
AMPLIFIER = """g (float[1, 1, 64] x) => (float[1, 1, 64] y, float[1, 1, 64] z)
  <float[1, 1, 1] w = {0.3}, float[1, 1, 1] v = {0.4}, float[1] s = {0.7}, float[1] b = {0.1}, float big = {1e9}> {
  c = Conv(x, w)  [touchy] n = BatchNormalization(c, s, b, b, s)  wide = Mul(n, big)  y = Sin(wide)
  d = Conv(x, v)  z = BatchNormalization(d, s, b, b, s) }"""


def rewrite(ortdiag, graph, *flags):
    result = ortdiag.run(
        "rewrite", ortdiag.write_model(graph), "-o", "out.onnx", "--json=-", *flags
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def written(ortdiag):
    return onnx.load(ortdiag.folder / "out.onnx")


def op_types(ortdiag):
    return [node.op_type for node in written(ortdiag).graph.node]


def write_at_opset(ortdiag, opset, graph):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    onnx.save(onnx.parser.parse_model(header + graph), ortdiag.folder / "m.onnx")
    return "m.onnx"


def test_an_assumption_that_gains_is_stated_in_the_summary_and_the_model(ortdiag):
    (statement,) = rewrite(ortdiag, SAMPLE_LOOP)["assumptions"]
    assert statement.startswith("N is not 0") or statement.startswith("L and N are not 0")
    assert op_types(ortdiag) == ["Relu"]
    assert [(p.key, p.value) for p in written(ortdiag).metadata_props] == [
        ("ortdiag.assumes", statement)
    ]


@pytest.mark.parametrize("flag", ["--assume-nothing", "--no-verify"])
def test_nothing_is_assumed_with(ortdiag, flag):
    assert rewrite(ortdiag, SAMPLE_LOOP, flag)["assumptions"] == []
    assert "Loop" in op_types(ortdiag)
    assert not written(ortdiag).metadata_props


def test_a_size_is_not_assumed_positive_if_the_original_answers_at_zero(ortdiag):
    graph = """g (float[n, 4] x) => (float[1, 4] y) <int64[1] zero = {0}, int64[1] one = {1}> {
      s = Shape<end = 1>(x)  m = Max(s, one)  f = Cast<to = 1>(m)  t = ReduceSum(x, zero)  y = Div(t, f) }"""
    summary = rewrite(ortdiag, graph)
    assert {"x": [0, 4]} in summary["verification"]["runs"]
    assert summary["assumptions"] == []
    assert "Max" in op_types(ortdiag)


def test_sizes_are_odd_smallest_empty_and_unequal_with_the_optimizers_off_and_on(ortdiag):
    graph = "g (float[b, n] p, float[b, n] q) => (float[b, ?] y) { y = Concat<axis = 1>(p, q) }"
    verification = rewrite(ortdiag, graph)["verification"]
    lengths = [(run["p"][1], run["q"][1]) for run in verification["runs"]]
    assert {(0, 0), (1, 1)} <= set(lengths)
    assert any(p != q for p, q in lengths)
    assert any(p > 1 and p % 2 for p, _ in lengths)
    assert verification["ways"] == ["with the optimizers off", "with the optimizers on"]


@pytest.mark.parametrize(
    ("condition", "gaps"),
    [
        ("n = Size(x)  c = Greater(n, k)", []),
        ("c = Equal(mode, k)", []),
        ("f = Cast<to = 1>(mode)  e = Exp(f)  c = IsNaN(e)", ["the then_branch of If 'gate'"]),
    ],
)
def test_branches_are_reached_through_their_constants_or_are_admitted(ortdiag, condition, gaps):
    graph = f"""g (float[b, n] x, int64 mode) => (float[b, n] y) <int64 k = {{7001}}> {{ {condition}
      [gate] y = If(c) <then_branch = a () => (p) {{ p = Softmax(x) }},
                        else_branch = b () => (q) {{ q = Neg(x) }}> }}"""
    assert rewrite(ortdiag, graph)["verification"]["not_exercised"] == gaps


def test_a_node_with_no_cpu_kernel_is_admitted(ortdiag):
    graph = """g (float[N, 4, 2, 2] x) => (float[N, 4, 2, 2] y) <float[4] w = {1, 2, 3, 4}> {
      y = GroupNormalization<num_groups = 2>(x, w, w) }"""
    result = ortdiag.run(
        "rewrite", write_at_opset(ortdiag, 21, graph), "--groupnorm=contrib", "--json=-"
    )
    (gap,) = json.loads(result.stdout)["verification"]["not_exercised"]
    assert "GroupNorm" in gap


def test_only_the_change_at_fault_is_left_out(ortdiag):
    summary = rewrite(ortdiag, AMPLIFIER)
    (left_out,) = summary["left_out"]
    assert (left_out["pass"], left_out["node"]) == ("conv-folding", "touchy")
    assert "output 'y' differs" in left_out["reason"]
    assert op_types(ortdiag) == ["Conv", "BatchNormalization", "Mul", "Sin", "Conv"]
    assert summary["verification"]["status"] == "match"


@pytest.mark.parametrize(("tolerance", "status"), [("3", "match"), ("none", "skipped")])
def test_the_tolerance_can_be_raised_or_turned_off(ortdiag, tolerance, status):
    summary = rewrite(ortdiag, AMPLIFIER, f"--output-tolerance={tolerance}")
    assert (summary["left_out"], summary["verification"]["status"]) == ([], status)
    assert summary["verification"]["largest_difference"] > 0.1


def test_a_size_that_crashes_the_original_is_dropped(ortdiag):
    # At n=3 this divides the least int32 by -1.
    graph = """g (int32[n] x) => (int32[n] y) <int32[1] least = {-2147483648}, int32[1] seven = {7}> {
      s = Shape(x)  c = Cast<to = 6>(s)  t = Add(c, c)  d = Sub(t, seven)  q = Div(least, d)  y = Add(x, q) }"""
    runs = rewrite(ortdiag, graph)["verification"]["runs"]
    assert {"x": [3]} not in runs
    assert {"x": [0]} in runs


@pytest.mark.parametrize("command", ["rewrite", "profile", "compare"])
def test_a_crash_on_every_input_ends_in_a_message(ortdiag, command):
    model = ortdiag.write_model("""g (float[2] x) => (int32[2] y) <int32[1] m = {-1}> {
      a = Abs(x)  n = Neg(a)  r = Sqrt(n)  k = Cast<to = 6>(r)  y = Div(k, m) }""")
    result = ortdiag.run(command, *[model] * (2 if command == "compare" else 1))
    assert result.returncode == 2
    assert "ONNX Runtime crashed" in result.stderr


def test_a_top_k_gets_the_size_that_it_needs(ortdiag):
    graph = (
        "g (float[n] x) => (float[300] y, int64[300] i) <int64[1] k = {300}> { y, i = TopK(x, k) }"
    )
    assert {"x": [301]} in rewrite(ortdiag, graph)["verification"]["runs"]


def test_a_change_that_slows_the_model_needs_larger_sizes_or_a_cuda_graph(ortdiag):
    graph = "g (float[n] x) => (float[n] y) { a = Neg(x)  b = Atan(a)  y = Neg(b) }"
    assert "--for-cuda-graph" in rewrite(ortdiag, graph)["remaining"][0]["advice"]
    assert rewrite(ortdiag, graph, "--for-cuda-graph", "--dim=n=8")["after"]["copies"] == 0
    large = rewrite(ortdiag, graph, "--dim=n=1000000")
    assert large["after"]["copies"] == 0
    assert large["after"]["estimated_us"] < large["before"]["estimated_us"]


def test_a_result_that_the_release_would_refuse_is_not_written(ortdiag):
    graph = """g (float[1, 1, 2, 4] x, float[1, 2, 2] c) => (float[1, 1, 2, 4] y) {
      y = RotaryEmbedding<interleaved = 1>(x, c, c) }"""
    message = refusal(ortdiag, "rewrite", write_at_opset(ortdiag, 23, graph), "--ort=1.22")
    assert "1.22 would not load" in message
    assert "cannot express RotaryEmbedding" in message
    assert not (ortdiag.folder / "m.opt.onnx").exists()


def test_a_model_that_the_release_refuses_is_lowered_whatever_that_costs(ortdiag):
    graph = "g (float[4] x, float[4] w) => (float[4] y) { y = RMSNormalization(x, w) }"
    result = ortdiag.run("rewrite", write_at_opset(ortdiag, 23, graph), "--ort=1.22")
    assert result.returncode == 0, result.stderr
    assert onnx.load(ortdiag.folder / "m.opt.onnx").opset_import[0].version <= 22


def test_the_result_runs_on_the_users_own_onnxruntime_too(ortdiag):
    for python in (sys.executable, on_mock.python()):
        ways = rewrite(ortdiag, SAMPLE_LOOP, f"--python={python}")["verification"]["ways"]
        assert ways[2:] == [
            f"on your ONNX Runtime 1.30.0 with the optimizers {state}" for state in ("off", "on")
        ]
    model = ortdiag.write_model(SAMPLE_LOOP)
    assert "leave one out" in refusal(ortdiag, "rewrite", model, f"--python={python}", "--ort=1.22")


def test_shape_folding_comes_to_an_end(ortdiag):
    graph = """g (float[1, 2, H, W] x) => (float[?, ?, ?, ?] y)
      <int64[2] fixed = {1, 2}, int64[1] last = {3}, int64[2] two = {2, 2}, int64 zero = {0}, int64 one = {1}> {
      sides = Shape<start = 2>(x)  halves = Div(sides, two)  sizes = Concat<axis = 0>(fixed, halves)
      r = Resize(x, "", "", sizes)  s = Shape(r)  w = Gather(s, last)  width = Squeeze(w)
      steps = Range(zero, width, one)  f = Cast<to = 1>(steps)  y = Add(r, f) }"""
    summary = rewrite(ortdiag, graph, "--for-cuda-graph")
    assert sum(change["count"] for change in summary["changes"]) < 20


def test_a_random_operator_in_a_function_draws_the_same_numbers(ortdiag):
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18, "local": 1]>
      g (float[n] x) => (float[n] y) { y = local.noisy(x) }
      <domain: "local", opset_import: ["": 18]> noisy (a) => (b) { r = RandomNormalLike(a)  b = Add(a, r) }""")
    onnx.save(model, ortdiag.folder / "m.onnx")
    assert ortdiag.run("rewrite", "m.onnx").returncode == 0


def test_axes_that_must_agree_are_emptied_together(ortdiag):
    graph = "g (float[1, a] p, float[1, b] q) => (float[1, ?] y) { y = Max(p, q) }"
    assert {"p": [1, 0], "q": [1, 0]} in rewrite(ortdiag, graph)["verification"]["runs"]


def test_a_length_is_tried_at_a_multiple_of_the_frame(ortdiag):
    graph = "g (float[1, t] x) => (float[?, 480] y) <int64[2] frames = {-1, 480}> { y = Reshape(x, frames) }"
    assert {"x": [1, 960]} in rewrite(ortdiag, graph)["verification"]["runs"]


def test_value_info_does_not_change_what_an_idle_loop_gives(ortdiag):
    graph = """g (float[N, 6] x) => (float[?, ?] y) <int64 zero = {0}, int64[1] axis = {1}, int64[1] two = {2}> {
      wide = Shape<start = 1>(x)  half = Div(wide, two)  part = Slice(x, two, half, axis)
      s = Shape(x)  n = Gather(s, zero)
      y = Loop(n, "") <body = b (int64 i, bool c) => (bool d, r) { d = Identity(c)  r = Gather(part, i) }> }"""
    summary = rewrite(ortdiag, graph, "--passes=dead-nodes")
    assert {"x": [0, 6]} in summary["verification"]["runs"]
    assert summary["notes"] == []


def test_an_empty_input_of_concat_may_have_other_sizes(ortdiag):
    graph = """g (float[P, 3] past, float[1, 2] x) => (float[?, ?] y) <int64[1] two = {2}> {
      s = Shape(x)  wider = Mul(s, two)  tiled = Tile(x, wider)  y = Concat<axis = 0>(past, tiled) }"""
    assert (
        rewrite(ortdiag, graph, "--dim=P=0", "--passes=dead-nodes")["verification"]["status"]
        == "match"
    )


def test_given_sizes_that_the_original_rejects_are_admitted(ortdiag):
    graph = """g (float[N] x) => (y) <float[16] table = {0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5}, int64[1] zero = {0}> {
      n = Shape(x)  positions = Slice(table, zero, n)  sum = Add(x, positions)  y = Identity(sum) }"""
    for size, is_rejected in [(16, False), (17, True)]:
        summary = rewrite(ortdiag, graph, f"--dim=N={size}")
        warnings = [note for note in summary["notes"] if "sizes that you gave" in note]
        assert len(warnings) == is_rejected


def test_the_advised_command_estimates_for_the_same_card(ortdiag):
    graph = "g (float[512, 512] x) => (y) { a = Neg(x)  b = Atanh(a)  y = Neg(b) }"
    report = ortdiag.run("diagnose", ortdiag.write_model(graph), "--gpu=RTX 4090", "--json=-")
    command = next(
        each["command"] for each in json.loads(report.stdout)["changes"] if each["command"]
    )
    assert "estimated for RTX 4090" in ortdiag.run(*shlex.split(command)[1:]).stdout
