"""`import ortdiag`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import small_models
from schemas import output, refusal, validator

ROOT = Path(__file__).parents[2]
PACKAGE_FOLDER = str(ROOT / "src/python")
sys.path += [PACKAGE_FOLDER, str(ROOT / "tools")]
import make_python_types  # noqa: E402
import ortdiag as package  # noqa: E402

X = np.ones([2, 3, 8, 8], np.float32)


@pytest.fixture(autouse=True)
def model(ortdiag, monkeypatch):
    monkeypatch.chdir(ortdiag.folder)
    monkeypatch.setenv("PATH", str(Path(os.environ["ORTDIAG"]).parent), prepend=os.pathsep)
    return small_models.convolution(ortdiag.folder)


def run_python(*words):
    environment = os.environ | {"PYTHONPATH": PACKAGE_FOLDER}
    return subprocess.run([sys.executable, *words], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("kind", make_python_types.KINDS)
def test_the_types_are_those_of_the_schema(kind):
    saved = (make_python_types.FOLDER / f"{kind}.py").read_text()
    assert saved == make_python_types.module_text(kind), "run tools/make_python_types.py"


def test_a_report_is_the_programs_json_text_and_page(ortdiag):
    report = package.diagnose("m.onnx", dim={"batch": 4}, gpu="t4")
    flags = ["diagnose", "m.onnx", "--dim=batch=4", "--gpu=t4"]
    assert report.to_dict() == json.loads(output(ortdiag, *flags, "--json=-"))
    assert report.text == output(ortdiag, *flags)
    assert (report.inputs[0].shape[0], report.nodes[0].op_type, report.timing) == (4, "Conv", None)
    assert report.estimate.split.total_us > 0
    assert report._repr_html_().startswith("<iframe")
    assert report._repr_html_().count("<") == 2


@pytest.mark.parametrize("load", [Path, onnx.load, lambda name: Path(name).read_bytes()])
@pytest.mark.parametrize("inputs", [X, {"x": X}])
def test_a_model_and_its_inputs_may_be_in_memory(load, inputs):
    report = package.profile(load("m.onnx"), inputs, device="cpu", runs=2)
    assert (report.inputs[0].shape, report.timing.runs) == ([2, 3, 8, 8], 2)
    assert "ortdiag-" not in json.dumps(report.to_dict())


def test_a_model_from_memory_is_rewritten_in_memory(ortdiag):
    small_models.perceptron(ortdiag.folder)
    result = package.rewrite(onnx.load("m.onnx"), fp16=True)
    validator("rewrite").validate(result.to_dict())
    assert "fp16" in [change.pass_ for change in result.changes]
    assert sorted(file.name for file in Path().iterdir()) == ["m.onnx"]
    comparison = package.compare("m.onnx", result.model_bytes, no_run=True)
    assert comparison.time.b_us < comparison.time.a_us

    assert package.rewrite("m.onnx", output="fast.onnx").model_bytes is None
    assert package.compare(package.diagnose("m.onnx"), package.diagnose("fast.onnx")).nodes.a == 16


def test_tune_gives_its_script():
    result = package.tune(Path("m.onnx").read_bytes(), {"x": X})
    validator("tune").validate(result.to_dict())
    assert "InferenceSession" in result.code


def test_errors_have_the_programs_messages(ortdiag):
    with pytest.raises(package.InputError) as caught:
        package.diagnose("m.onnx", dim={"nope": 1})
    assert f"ortdiag: {caught.value}\n" == refusal(ortdiag, "diagnose", "m.onnx", "--dim=nope=1")
    with pytest.raises(package.CheckFailed, match="--limit time=1us") as caught:
        package.diagnose("m.onnx", limit="time=1us")
    assert caught.value.result.model == "m.onnx"
    with pytest.raises(package.MachineError, match="cannot write"):
        package.rewrite("m.onnx", output="/no/such/folder/m.onnx")
    with pytest.raises(package.InputError, match="not int"):
        package.diagnose(3)


def test_a_block_is_recorded_and_nothing_after_it():
    original = ort.InferenceSession.run, dict(os.environ)
    earlier = ort.InferenceSession("m.onnx")
    with package.record("out") as recording:
        inside = ort.InferenceSession(Path("m.onnx").read_bytes())
        for session in (earlier, inside) * 3:
            session.run(None, {"x": X})
    inside.run(None, {"x": X})
    assert (ort.InferenceSession.run, dict(os.environ)) == original

    validator("recording").validate(recording.result.to_dict())
    made_inside, made_before = recording.result.sessions
    counts = [
        (each.creation.count, each.first_runs.count, each.steady_runs.count)
        for each in (made_inside, made_before)
    ]
    assert counts == [(1, 1, 2), (0, 0, 3)]
    assert (made_before.providers_asked, made_before.runs[0].inputs[0].shape) == (
        None,
        [2, 3, 8, 8],
    )
    assert recording.result.reports["m.onnx"].timing.runs == 3


def test_a_block_that_raises_or_has_no_session():
    with pytest.raises(ZeroDivisionError), package.record("out") as failed:
        ort.InferenceSession("m.onnx")
        raise ZeroDivisionError
    assert failed.result.sessions[0].creation.count == 1
    with package.record("out") as empty:
        pass
    assert empty.result is None
    with pytest.raises(package.InputError, match="other files"), package.record("."):
        pass


def test_python_m_is_the_program(ortdiag):
    result = run_python("-m", "ortdiag", "diagnose", "missing.onnx")
    assert (result.returncode, result.stderr) == (2, refusal(ortdiag, "diagnose", "missing.onnx"))


def test_importing_it_loads_next_to_nothing():
    script = (
        "import sys; before = set(sys.modules); import ortdiag; print(*set(sys.modules) - before)"
    )
    loaded = {name.partition(".")[0] for name in run_python("-c", script).stdout.split()}
    assert loaded - {"__future__", "keyword"} == {"ortdiag"}


def test_a_block_may_only_run_an_earlier_session():
    earlier = ort.InferenceSession("m.onnx")
    with package.record("out") as recording:
        earlier.run(None, {"x": X})
    assert "1 steady run of m.onnx" in recording.result.html


@pytest.mark.parametrize("value", [[X, X], np.array(["text"])])
def test_an_input_that_is_no_array_of_numbers_is_named(value):
    with pytest.raises(package.InputError, match="the input 'x' is not one array of numbers"):
        package.diagnose("m.onnx", {"x": value})
