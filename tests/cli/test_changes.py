"""The changes that a report leads with: each can be made as printed, and gives what it promises."""

import os
import subprocess
from pathlib import Path

import pytest
import small_models
from schemas import output, refusal, valid
from test_snippets import run_on_mock


def diagnose(ortdiag, model, *flags):
    return valid(output(ortdiag, "diagnose", model, "--json=-", *flags))


def by_parts(report):
    return {" ".join(change["parts"]): change for change in report["changes"]}


def run_as_printed(ortdiag, command):
    path = f"{Path(os.environ['ORTDIAG']).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    subprocess.run(["sh", "-c", command], cwd=ortdiag.folder, env=environment, check=True)


def test_changes_come_best_first_and_gain_five_percent(ortdiag):
    report = diagnose(ortdiag, small_models.perceptron(ortdiag.folder))
    times = [change["estimated_us"] for change in report["changes"]]
    assert len(times) > 2
    assert times == sorted(times)
    assert max(times) <= 0.95 * report["estimate"]["split"]["total_us"]
    for change in report["changes"]:
        assert change["before_us"] == report["estimate"]["split"]["total_us"]
        assert change["changes_results"] == ("fp16" in change["parts"])


@pytest.mark.parametrize("name", ["m.onnx", "it's a $(model).onnx", "-m.onnx"])
def test_a_command_runs_as_printed_and_gives_the_promised_time(ortdiag, name):
    small_models.perceptron(ortdiag.folder, name)
    flags = ["--dim=batch=2", "--ort=1.22"]
    report = valid(output(ortdiag, "diagnose", "--json=-", *flags, "--", name))
    change = by_parts(report)["fp16 rewrite"]
    assert change["command"].endswith("--fp16 --ort 1.22 --dim batch=2")
    run_as_printed(ortdiag, change["command"])
    after = diagnose(ortdiag, "./" + name.replace(".onnx", ".opt.onnx"), *flags)
    assert after["estimate"]["split"]["total_us"] == pytest.approx(change["estimated_us"], rel=0.02)


def test_binding_promises_the_time_of_a_bound_run(ortdiag):
    model = small_models.perceptron(ortdiag.folder)
    bound = diagnose(ortdiag, model, "--io=device")
    promised = by_parts(diagnose(ortdiag, model))["io-binding"]["estimated_us"]
    assert promised == pytest.approx(bound["estimate"]["split"]["total_us"], rel=0.01)
    assert not any("io-binding" in parts for parts in by_parts(bound))


@pytest.mark.parametrize(
    "make", [small_models.perceptron, small_models.chain, small_models.decoder]
)
def test_all_code_runs_as_printed(ortdiag, make):
    model = make(ortdiag.folder, 'a "model".onnx')
    changes = diagnose(ortdiag, model)["changes"]
    assert any(change["code"] for change in changes)
    for number, change in enumerate(changes, 1):
        if not change["code"]:
            assert "needs no Python" in refusal(ortdiag, "diagnose", model, f"--code={number}")
            continue
        assert output(ortdiag, "diagnose", model, f"--code={number}") == change["code"]
        if change["command"]:
            run_as_printed(ortdiag, change["command"])
        replay = "run(feeds); run(feeds); run(feeds)" if "cuda-graph" in change["parts"] else ""
        on_cuda = "assert session.get_providers()[0] == 'CUDAExecutionProvider'"
        run_on_mock(ortdiag, f"{change['code']}{on_cuda}\n{replay}")


@pytest.mark.parametrize(
    ("last", "is_offered"),
    [("Neg", True), ("NonZero", False), ("RandomNormalLike", False), ("Atanh", False)],
)
def test_a_cuda_graph_is_offered_only_where_it_works(ortdiag, last, is_offered):
    report = diagnose(ortdiag, small_models.chain(ortdiag.folder, last=last))
    assert ("cuda-graph" in by_parts(report)) == is_offered


def test_a_growing_cache_is_bound_and_never_replayed(ortdiag):
    changes = by_parts(diagnose(ortdiag, small_models.decoder(ortdiag.folder)))
    assert list(changes) == ["io-binding"]
    assert changes["io-binding"]["title"] == "keep the cache on the GPU"


def test_a_newer_release_is_a_change(ortdiag):
    graph = "g (float[64, 64, 256] x) => (y) { a = Neg(x)  b = HardSwish(a)  c = Sign(b)  d = IsNaN(c)  y = Not(d) }"
    model = small_models.save(ortdiag.folder, graph, opset=22)
    change = by_parts(diagnose(ortdiag, model, "--ort=1.20"))["newer-release"]
    release = change["title"].split()[-1]
    assert change["command"] == f"pip install 'onnxruntime-gpu=={release}.*'"
    upgraded = diagnose(ortdiag, model, f"--ort={release}")
    assert change["estimated_us"] == upgraded["estimate"]["split"]["total_us"]


def test_a_larger_batch_is_advice_of_its_own(ortdiag):
    model = small_models.chain(ortdiag.folder)
    batching = diagnose(ortdiag, model, "--dim=batch=2")["batching"]
    assert (batching["batch"], batching["larger_batch"]) == (2, 16)
    larger = diagnose(ortdiag, model, "--dim=batch=16")["estimate"]["split"]["total_us"]
    assert batching["larger_estimated_us_per_sample"] == pytest.approx(larger / 16, abs=0.01)
    assert (
        diagnose(ortdiag, small_models.perceptron(ortdiag.folder, rows="1, 512"))["batching"]
        is None
    )


def test_a_profile_has_the_changes_and_a_saved_report_keeps_them(ortdiag):
    model = small_models.decoder(ortdiag.folder)
    report = ortdiag.report(model)
    assert report["changes"][0]["before_us"] == report["estimate"]["split"]["total_us"]
    assert report["generation"]["prefill"]["time_us"] > 0
    shown = output(ortdiag, "diagnose", model, "--json=saved.json")
    assert output(ortdiag, "report", "saved.json") == shown


def test_a_very_large_graph_is_spared_the_trials(ortdiag):
    nodes = "".join(f" t{i + 1} = Tanh(t{i})" for i in range(8001))
    report = diagnose(ortdiag, ortdiag.write_model(f"g (float[4] t0) => (t8001) {{{nodes} }}"))
    assert any("no rewrite was tried" in note for note in report["notes"])
    assert "cuda-graph" in by_parts(report)
