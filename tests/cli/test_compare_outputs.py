"""Whether `compare` tells when the answers have changed."""

import json

import numpy as np
import onnx
import pytest
from schemas import refusal, valid

QUICK = ["--runs=1", "--warmup=0", "--tolerance=1000"]
NET = """g (float[N, 4] x) => (float[N, 4] y) <float k = {{{k}}}> {{
  first = Relu(x)  scaled = Mul(first, k)  third = {op}(scaled)  y = Neg(third) }}"""
X = np.array([[1, 2, 3, 4], [8, 7, 6, 5]], np.float32)


def save(ortdiag, name, graph):
    onnx.save(
        onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 18]>' + graph),
        ortdiag.folder / name,
    )
    return name


def compare(ortdiag, a, b, *flags):
    models = save(ortdiag, "a.onnx", a), save(ortdiag, "b.onnx", b)
    result = ortdiag.run("compare", *models, *QUICK, "--fail-on=regression", "--json=-", *flags)
    assert result.returncode in (0, 1), result.stderr
    return result.returncode, valid(result.stdout, "comparison")


def net(k=2, op="Abs"):
    return NET.format(k=k, op=op)


def test_each_figure_is_numpys_on_the_users_inputs(ortdiag):
    np.save(ortdiag.folder / "x.npy", X)
    status, comparison = compare(ortdiag, net(), net(op="Sin"), "--input=x=x.npy")
    (output,) = comparison["output_difference"]["outputs"]
    a, b = -2 * X, -np.sin(2 * X)
    assert status == 1
    assert output["max_absolute_error"] == pytest.approx(np.abs(a - b).max())
    assert output["max_relative_error"] == pytest.approx(np.abs(a - b).max() / 16)
    assert output["cosine_similarity"] == pytest.approx(
        (a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b), rel=1e-5
    )
    assert output["top1_agreement"] == (a.argmax(1) == b.argmax(1)).mean()


def test_the_first_shared_tensor_that_differs_is_named(ortdiag):
    _, comparison = compare(ortdiag, net(), net(k=2.1))
    assert comparison["output_difference"]["first_divergence"]["name"] == "scaled"
    assert "first part at 'scaled'" in comparison["verdict"]


def test_outputs_that_are_all_nan_fail(ortdiag):
    status, comparison = compare(ortdiag, net(), net(k=-2, op="Sqrt"), "--output-tolerance=1000")
    assert status == 1
    assert comparison["output_difference"]["outputs"][0]["nans"] == {"a": 0, "b": 4}


def test_a_float16_overflow_is_not_hidden_by_the_cpus_float32(ortdiag):
    graph = """g (float[4] x) => (float[4] y) <float big = {{6e4}}> {{
      h = Cast<to = {0}>(x)  k = Cast<to = {0}>(big)
      a = Mul(h, k)  b = Mul(a, k)  c = Div(b, k)  y = Cast<to = 1>(c) }}"""
    status, comparison = compare(ortdiag, graph.format(1), graph.format(10))
    assert (status, comparison["output_difference"]["first_divergence"]["name"]) == (1, "b")


def test_a_difference_on_negative_inputs_alone_is_found(ortdiag):
    graph = "g (float[64] x) => (float[64] y) {{ y = {}(x) }}"
    assert compare(ortdiag, graph.format("Relu"), graph.format("Abs"))[0] == 1


@pytest.mark.parametrize(
    ("flags", "status"),
    [([], 1), (["--output-tolerance=0.06"], 0), (["--output-tolerance=none"], 0)],
)
def test_the_tolerance_decides(ortdiag, flags, status):
    assert compare(ortdiag, net(), net(k=2.1), *flags)[0] == status


def test_renamed_pinned_and_retyped_models_get_the_same_inputs(ortdiag):
    other = """g (float16[3, 4] image) => (float16[3, 4] logits) { r = Relu(image)  s = Add(r, r)  logits = Neg(s) }"""
    _, comparison = compare(ortdiag, net(), other)
    assert comparison["output_difference"]["within_tolerance"]
    assert comparison["output_difference"]["outputs"][0]["shape"] == {"a": [3, 4], "b": [3, 4]}


def test_a_file_for_a_renamed_input_serves_both_models(ortdiag):
    np.save(ortdiag.folder / "x.npy", X)
    status, comparison = compare(
        ortdiag, net(), net().replace(" x)", " z)").replace("(x)", "(z)"), "--input=x=x.npy"
    )
    assert status == 0
    assert comparison["output_difference"]["outputs"][0]["shape"] == {"a": [2, 4], "b": [2, 4]}


def test_tiny_outputs_of_opposite_signs_are_a_warning(ortdiag):
    _, comparison = compare(ortdiag, net(k=1e-8), net(k=1e-8, op="Neg"))
    assert any("cosine similarity is only -1.00" in note for note in comparison["notes"])


def test_a_lost_output_fails_and_other_inputs_are_a_warning(ortdiag):
    both = "g (float[4] x) => (float[4] y, float[4] z) { y = Neg(x)  z = Abs(x) }"
    _, comparison = compare(ortdiag, both, "g (float[4] x) => (float[4] y) { y = Neg(x) }")
    assert comparison["regressions"] == ["lacks the output 'z'"]
    _, comparison = compare(ortdiag, both, both.replace("[4]", "[5]"))
    assert comparison["output_difference"] is None
    assert any(
        note.startswith("Warning: the outputs were not compared") for note in comparison["notes"]
    )


TWO_INPUTS = "g (float[N, 4] x, float[M] w) => (float[N, 4] y) { m = ReduceMax(w)  y = Mul(x, m) }"
W = np.ones(7, np.float32)


def save_folder(path, names):
    path.mkdir()
    for index, (array, name) in enumerate(zip((X, W), names, strict=True)):
        onnx.save_tensor(onnx.numpy_helper.from_array(array, name), path / f"input_{index}.pb")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("named.npz", lambda path: np.savez(path, w=W, labels=W, x=X)),
        ("packed.npz", lambda path: np.savez_compressed(path, x=X.astype(np.float64), w=W)),
        ("in_order.npz", lambda path: np.savez(path, X, W)),
        ("test_data_set_0", lambda path: save_folder(path, ["x", "w"])),
        ("lr=0.1", lambda path: save_folder(path, ["", ""])),
    ],
)
def test_all_inputs_can_come_from(ortdiag, name, write):
    write(ortdiag.folder / name)
    result = ortdiag.run(
        "profile", save(ortdiag, "m.onnx", TWO_INPUTS), "--runs=1", "--input", name, "--json=-"
    )
    assert [each["shape"] for each in json.loads(result.stdout)["inputs"]] == [[2, 4], [7]]


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda path: np.savez(path, x=X, weights=W), "holds 'weights', but no 'w'"),
        (lambda path: np.savez(path, a=X, b=W), "nothing in in.npz is named after an input"),
        (lambda path: path.write_bytes(b"PK\3\4 cut short"), "damaged archive"),
    ],
)
def test_an_unclear_archive_is_refused(ortdiag, write, words):
    write(ortdiag.folder / "in.npz")
    assert words in refusal(
        ortdiag, "profile", save(ortdiag, "m.onnx", TWO_INPUTS), "--input=in.npz"
    )


def test_a_mix_of_samples_is_found_though_the_default_batch_is_1(ortdiag):
    graph = """g (float[N, 4] x) => (float[N, 4] y) <int64[{}] axes = {{{}}}> {{
      m = ReduceMean(x, axes)  y = Sub(x, m) }}"""
    assert compare(ortdiag, graph.format(1, "1"), graph.format(2, "0, 1"))[0] == 1


def test_a_model_that_ignores_its_mask_fails(ortdiag):
    head = "g (float[N, T] x, float[N, T] attention_mask) => (float[N, T] y)"
    status, _ = compare(
        ortdiag, head + "{ y = Mul(x, attention_mask) }", head + "{ y = Identity(x) }"
    )
    assert status == 1


def test_a_mask_value_does_not_hide_the_other_elements(ortdiag):
    graph = """g (float[4] x) => (float[5] y) <float[1] mask = {{-1e9}}> {{
      a = {}(x)  y = Concat<axis = 0>(a, mask) }}"""
    assert compare(ortdiag, graph.format("Abs"), graph.format("Neg"))[0] == 1


def test_masked_scores_do_not_hide_a_difference_in_the_others(ortdiag):
    graph = "g (float[4] x) => (y) <float[4] mask = {{0, 0, 0, -10000}}> {{ s = {}(x)  y = Add(s, mask) }}"
    models = [ortdiag.write_model(graph.format(op), f"{op}.onnxtxt") for op in ("Abs", "Neg")]
    result = ortdiag.run("compare", *models, "--runs=1", "--fail-on=regression")
    assert "gives other outputs" in result.stderr
