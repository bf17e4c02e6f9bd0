"""`ortdiag tune`, by the estimate and on the real CUDA provider over the mock GPU."""

import json

import on_mock
import small_models
from schemas import output, refusal
from test_snippets import run_on_mock

IMPORTS = "import m_tuned\nassert m_tuned.session.get_providers()[0] == 'CUDAExecutionProvider'\n"


def outcomes(summary):
    return {" ".join(attempt["parts"]): attempt["outcome"] for attempt in summary["attempts"]}


def tune_on_mock(ortdiag, model, **variables):
    result = on_mock.run(
        ortdiag, "tune", model, "--engine=onnxruntime", "--runs=20", "--json=-", **variables
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_with_no_gpu_the_estimate_ranks_and_says_so(ortdiag):
    model = small_models.perceptron(ortdiag.folder)
    text = output(ortdiag, "tune", model, "--device=cpu", "--json=tuned.json")
    assert "Warning: nothing was measured" in text
    summary = json.loads((ortdiag.folder / "tuned.json").read_text())
    promised = json.loads(output(ortdiag, "diagnose", model, "--json=-"))["changes"][0]
    assert summary["best"]["parts"] == promised["parts"]
    assert (summary["best"]["time_us"], summary["best"]["estimated_us"]) == (
        None,
        promised["estimated_us"],
    )
    assert (summary["output"], summary["script"]) == ("m_tuned.onnx", "m_tuned.py")
    (ortdiag.folder / model).unlink()
    run_on_mock(ortdiag, IMPORTS)


def test_a_rewrite_past_the_tolerance_leaves_the_next_best(ortdiag):
    model = small_models.perceptron(ortdiag.folder)
    summary = json.loads(
        output(ortdiag, "tune", model, "--device=cpu", "--output-tolerance=1e-6", "--json=-")
    )
    assert [attempt["outcome"] for attempt in summary["attempts"]] == ["wrong-outputs", "kept"]
    assert not summary["best"]["changes_results"]
    assert summary["output"] is None
    run_on_mock(ortdiag, IMPORTS)


def test_it_replaces_its_own_script_and_no_other_file(ortdiag):
    model = small_models.chain(ortdiag.folder)
    for _ in range(2):
        output(ortdiag, "tune", model, "--device=cpu")
    with (ortdiag.folder / "m_tuned.py").open("a") as script:
        script.write("print(session)\n")
    assert "was edited" in refusal(ortdiag, "tune", model)
    (ortdiag.folder / "app.py").write_text("mine")
    assert "did not write it" in refusal(ortdiag, "tune", model, "-o", "app.onnx")
    assert "replace an input" in refusal(ortdiag, "tune", model, "-o", model)
    assert "same place" in refusal(ortdiag, "tune", model, "-o", "x.onnx", "--json=x.py")
    assert (ortdiag.folder / "app.py").read_text() == "mine"


@on_mock.needs_tracing
def test_the_candidate_that_is_faster_on_the_mock_wins(ortdiag):
    model = small_models.perceptron(ortdiag.folder, rows="1, 8")
    summary = tune_on_mock(ortdiag, model, MOCK_KERNEL_US="cublasSgemm=3000")
    assert outcomes(summary).keys() == {"fp16 rewrite", "io-binding", "cuda-graph io-binding"}
    assert outcomes(summary)["fp16 rewrite"] == "kept"
    assert summary["best"]["time_us"] < summary["before_us"] / 2
    assert any("mock GPU" in note for note in summary["notes"])
    run_on_mock(ortdiag, IMPORTS)


@on_mock.needs_tracing
def test_a_candidate_that_crashes_is_listed_and_the_rest_go_on(ortdiag):
    summary = tune_on_mock(
        ortdiag, small_models.convolution(ortdiag.folder), MOCK_FAULT="crash:6__half"
    )
    assert outcomes(summary).pop("fp16 rewrite") == "failed"
    assert "crashed" in summary["attempts"][0]["detail"]
    for option in ("prefer_nhwc=1", "cudnn_conv_algo_search=HEURISTIC", "io-binding"):
        assert outcomes(summary)[option] in ("kept", "no-gain")
