import json
import os

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import random_rewrites
from random_models import random_model

SHAPE_CHAIN = """g (float[N, 2, 3] x, int64 unused) => (float[N, 6] y) <int64[1] rest = {-1}> {
  [kept] a = Tanh(x)  n = Shape<end = 1>(a)  target = Concat<axis = 0>(n, rest)  y = Reshape(a, target) }"""


def summary(ortdiag, *arguments):
    result = ortdiag.run("rewrite", *arguments, "--json=-")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


PROVOKED_PASSES = {
    "dead-nodes",
    "shapes",
    "constants",
    "duplicates",
    "groupnorm",
    "no-ops",
    "branches",
    "sequences",
    "batch-loops",
    "slice-assignment",
    "transposes",
    "conv-folding",
    "hard-swish",
    "layernorm",
    "gelu",
    "unroll",
    "opset",
    "types",
    "equivalents",
    "select",
    "host-scalars",
}


def check_random_models(seeds):
    """Gives the passes that fired, and the number of runs."""
    fired, runs = set(), 0
    for seed in seeds:
        result, faults, count = random_rewrites.check(os.environ["ORTDIAG"], seed)
        assert faults == [], seed
        fired |= {change["pass"] for change in (result["changes"] if result else [])}
        runs += count
    return fired, runs


def test_random_models_keep_their_results_at_other_sizes_and_fire_the_passes_they_are_made_for():
    fired, runs = check_random_models(range(80))
    assert fired >= PROVOKED_PASSES
    assert runs > 500


def test_random_encoder_layers_keep_their_results_when_fused():
    def has_layer(seed):
        return any(node.op_type == "MatMul" for node in random_model(seed).graph.node)

    # Every fifth seed is rewritten with --fuse.
    fired, _ = check_random_models(filter(has_layer, range(4, 1000, 5)))
    assert fired >= {"attention", "skip-norm", "rmsnorm"}


@pytest.mark.parametrize("seed", range(12))
def test_a_random_models_rewrite_is_valid_and_is_stable_under_a_second_one(ortdiag, seed):
    onnx.save(random_model(seed), ortdiag.folder / "m.onnx")
    summary(ortdiag, "m.onnx", "-o", "once.onnx")
    summary(ortdiag, "once.onnx", "-o", "twice.onnx")
    onnx.checker.check_model(ortdiag.folder / "once.onnx", full_check=True)
    assert (ortdiag.folder / "twice.onnx").read_bytes() == (
        ortdiag.folder / "once.onnx"
    ).read_bytes()


@pytest.mark.parametrize("name", ["unet3d_groupnorm", "cnn_view", "reid_tf_style", "denoiser_unet"])
def test_a_sample_is_left_with_no_cpu_node_copy_or_shape_node(ortdiag, samples, name):
    after = summary(ortdiag, samples / f"{name}.onnx", "-o", "out.onnx")["after"]
    graph = onnx.load(ortdiag.folder / "out.onnx").graph
    assert (after["cpu_nodes"], after["copies"]) == (0, 0)
    assert not {"Shape", "Loop"} & {node.op_type for node in graph.node}
    assert graph.input == onnx.load(samples / f"{name}.onnx").graph.input


def test_the_interface_metadata_and_untouched_names_survive(ortdiag):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18], doc_string: "doc">' + SHAPE_CHAIN
    )
    onnx.helper.set_model_props(model, {"rate": "16000"})
    model.graph.node[0].doc_string = "why"
    onnx.save(model, ortdiag.folder / "m.onnx")
    assert summary(ortdiag, "m.onnx")["output"] == "m.opt.onnx"
    result = onnx.load(ortdiag.folder / "m.opt.onnx")
    assert (result.doc_string, result.metadata_props) == ("doc", model.metadata_props)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert [node.op_type for node in result.graph.node] == ["Tanh", "Reshape"]
    assert (result.graph.node[0].name, result.graph.node[0].doc_string) == ("kept", "why")


def test_pin_fixes_a_dimension_in_inputs_and_outputs(ortdiag):
    summary(ortdiag, ortdiag.write_model(SHAPE_CHAIN), "--pin", "batch=8", "-o", "out.onnx")
    graph = onnx.load(ortdiag.folder / "out.onnx").graph
    assert [
        value.type.tensor_type.shape.dim[0].dim_value for value in (graph.input[0], graph.output[0])
    ] == [8, 8]


def test_dry_run_and_skip_change_nothing(ortdiag):
    model = ortdiag.write_model(SHAPE_CHAIN)
    assert summary(ortdiag, model, "--dry-run")["after"]["cpu_nodes"] == 0
    assert summary(ortdiag, model, "--dry-run", "--skip", "shapes")["changes"] == []
    assert [path.name for path in ortdiag.folder.iterdir()] == [model]


def test_a_model_that_cannot_run_is_written_only_unverified(ortdiag):
    model = ortdiag.write_model(
        "g (float[4] x) => (float[1] y) <int64[1] i = {9}> { y = Gather(x, i) }"
    )
    result = ortdiag.run("rewrite", model)
    assert result.returncode == 2
    assert "--no-verify" in result.stderr
    assert summary(ortdiag, model, "--no-verify")["written"]


def test_external_data_stays_external_and_is_never_overwritten(ortdiag):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> g (float[N, 200] x) => (float[N, 200] y) { y = MatMul(x, w) }'
    )
    weights = np.random.default_rng(0).random((200, 200), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(
        model, ortdiag.folder / "m.onnx", save_as_external_data=True, location="taken.onnx.data"
    )
    for output in ("m.onnx", "taken.onnx"):
        result = ortdiag.run("rewrite", "m.onnx", "-o", output)
        assert result.returncode == 2
        assert "would replace an input" in result.stderr
    summary(ortdiag, "m.onnx")
    assert (ortdiag.folder / "m.opt.onnx.data").read_bytes() == weights.tobytes()


def test_a_pass_that_changes_results_needs_its_flag_and_is_suggested(ortdiag):
    model = ortdiag.write_model(
        "g (float[9] x) => (float[9] y) { d = Cast<to = 11>(x)  e = Exp(d)  y = Cast<to = 1>(e) }"
    )
    assert "--fp64-to-fp32" in summary(ortdiag, model)["notes"][0]
    assert ortdiag.run("rewrite", model, "--passes=fp32").returncode == 2
    assert summary(ortdiag, model, "--fp64-to-fp32")["after"]["nodes"] == 1


def test_axes_keep_the_names_by_which_onnxruntime_fuses(ortdiag):
    graph = """g (float[b, s, 8] x, float[b, s, 8] other, float[8] w) => (y) <float[b, s, 8] l, float[b, s, 8] r> {
      l = Neg(x)  r = Abs(other)  a = Add(l, r)  y = LayerNormalization(a, w, w) }"""
    result = summary(ortdiag, ortdiag.write_model(graph), "-o", "out.onnx")
    assert result["after"]["nodes"] == result["before"]["nodes"] == 3


def test_lowered_attention_keeps_hidden_rows_and_nans(ortdiag):
    graph = """<ir_version: 10, opset_import: ["": 23]>
      g (float[1, 2, 4, 8] q, float[1, 2, 4, 8] k, float[1, 1, 4, 4] mask) => (y) {
      y = Attention<is_causal = 1>(q, k, k, mask) }"""
    onnx.save(onnx.parser.parse_model(graph), ortdiag.folder / "m.onnx")
    summary(ortdiag, "m.onnx", "--ort=1.22")
    q, k = np.random.default_rng(0).standard_normal((2, 1, 2, 4, 8), np.float32)
    q[0, 0, 3, 0] = np.nan
    mask = np.zeros((1, 1, 4, 4), np.float32)
    mask[..., :2] = np.finfo(np.float32).min
    feeds = {"q": q, "k": k, "mask": mask}
    before, after = (
        ort.InferenceSession(ortdiag.folder / name).run(None, feeds)[0]
        for name in ("m.onnx", "m.opt.onnx")
    )
    assert np.isnan(before).any()
    np.testing.assert_allclose(after, before, atol=1e-5)


def test_a_decoder_that_runs_with_no_new_token_is_still_fused(ortdiag):
    graph = """g (float[1, 2, sequence, 8] x, float[1, 2, past, 8] past_key, float[1, 2, past, 8] past_value)
        => (y, present_key, present_value) {
      t = Tanh(x)  present_key = Concat<axis = 2>(past_key, t)  present_value = Concat<axis = 2>(past_value, t)
      turned = Transpose<perm = [0, 1, 3, 2]>(present_key)  s = MatMul(x, turned)
      w = Softmax(s)  y = MatMul(w, present_value) }"""
    result = summary(ortdiag, ortdiag.write_model(graph), "--fuse", "--dry-run")
    assert "attention" in [change["pass"] for change in result["changes"]]
    assert "sequence is not 0, which the fused operators reject." in result["assumptions"]


def test_an_expanded_operator_does_not_mix_up_two_axes_of_one_name(ortdiag):
    graph = """g (float[3, 4, L] x, float[3, 4, L] other) => (y) <int64[2] axes = {0, 2}> {
      h = HardSwish(other)  m = ReduceMax(h, axes)  a = Add(x, m)  b = Tanh(a)  c = Erf(b)  y = Add(c, m) }"""
    summary(ortdiag, ortdiag.write_model(graph), "-o", "out.onnx")
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    feeds = {"x": np.ones((3, 4, 6), np.float32), "other": np.ones((3, 4, 2), np.float32)}
    assert ort.InferenceSession(ortdiag.folder / "out.onnx", options).run(None, feeds)[0].shape == (
        3,
        4,
        6,
    )


@pytest.mark.parametrize(("release", "warns"), [("1.22", True), ("1.30", False)])
def test_group_norm_by_rows_warns_of_an_older_cpu_kernel(ortdiag, release, warns):
    graph = """g (float[1, 8, 1024, 512] x) => (y) <int64[3] grouped = {0, 2, -1}, float[2] one = {1, 1}> {
      r = Reshape(x, grouped)  n = InstanceNormalization(r, one, one)  s = Shape(x)  y = Reshape(n, s) }"""
    result = summary(
        ortdiag, ortdiag.write_model(graph), f"--ort={release}", "--no-verify", "--dry-run"
    )
    assert "groupnorm-rows" in [change["pass"] for change in result["changes"]]
    assert any("can give NaN" in note for note in result["notes"]) == warns


def test_many_harmful_patches_of_one_operator_do_not_hide_a_helpful_one(ortdiag):
    """On so few elements, each Atanh's replacement launches more than its copies cost."""
    layers = "".join(f" a{i} = Atanh(t{i})  t{i + 1} = Neg(a{i})" for i in range(150))
    large = "n = Neg(large)  c = Celu(n)  z = Neg(c)"
    model = ortdiag.write_model(
        f"g (float[8] t0, float[512, 512] large) => (t150, z) {{{layers} {large} }}"
    )
    summary = json.loads(
        ortdiag.run("rewrite", model, "--no-verify", "--dry-run", "--json=-").stdout
    )
    assert (summary["before"]["cpu_nodes"], summary["after"]["cpu_nodes"]) == (151, 150)
