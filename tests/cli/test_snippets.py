"""Runs the code of every remedy, as printed, on the real CUDA provider over the mock GPU."""

import json
import os
import re
import subprocess
import textwrap
from pathlib import Path

import onnx
import pytest
from on_mock import MOCK_GPU
from schemas import output

PROLOGUE = """
import numpy as np, onnxruntime as ort
path = "m.onnx"
feeds = {{name: np.ones(shape, np.float32) for name, shape in {shapes}.items()}}
session = ort.InferenceSession(path, providers=["CUDAExecutionProvider"])
"""
ON_CUDA = "assert session.get_providers()[0] == 'CUDAExecutionProvider'\n"
RUNS = ON_CUDA + "session.run(None, feeds)"

CONV = "g (float[8, 64, H, W] x, float[64, 64, 3, 3] w) => (y) { a = Conv(x, w)  y = Relu(a) }"
CHAIN = "".join(f" t{i + 1} = Tanh(t{i})" for i in range(20))
MANY_INPUTS = ", ".join(f"float[100000] x{i}" for i in range(7))
TURN = "<perm = [0, 3, 1, 2]>"
BACK = "<perm = [0, 2, 3, 1]>"
CACHE = 'float[1, 2, past, 8] "past_key_values.0.decoder.key", float[1, 2, 9, 8] "past_key_values.0.encoder.key"'
DECODER = f"""g (float[1, 2, 1, 8] x, {CACHE}) => (y, "present.0.decoder.key"{{output}}) {{{{
  "present.0.decoder.key" = Concat<axis = 2>("past_key_values.0.decoder.key", x)
  y = Add(x, "past_key_values.0.encoder.key") {{placeholder}} }}}}"""
THREE_STEPS = """
step(feeds)
for _ in range(2):
    assert step({"x": feeds["x"]})["y"].shape == (1, 2, 9, 8)
assert binding.get_outputs()[1].shape() == [1, 2, 128 + 3, 8]
assert binding.get_outputs()[1].device_name() == "cuda"
"""

# The finding, its model, flags, and what must hold after its code has run.
CASES = {
    "binding by name": (
        "io-copies",
        CONV,
        [],
        "assert binding.get_outputs()[0].device_name() == 'cuda'",
    ),
    "binding in a loop": (
        "io-copies",
        f"g ({MANY_INPUTS}) => (y) {{ y = Sum({', '.join(f'x{i}' for i in range(7))}) }}",
        [],
        "assert binding.get_outputs()[0].device_name() == 'cuda'",
    ),
    "channels last": ("convolution-bound", CONV, ["--io=device"], RUNS),
    "channels last on 1.22": ("convolution-bound", CONV, ["--io=device", "--ort=1.22"], RUNS),
    "cancelled transposes": (
        "layout-transposes",
        f"""g (float[8, 64, 64, 8] x, float[8, 8, 1, 1] w) => (y) {{ a = Transpose{TURN}(x)  b = Conv(a, w)
          c = Transpose{BACK}(b)  d = Softmax(c)  e = MatMul(d, m)
          f = Transpose{TURN}(e)  y = Conv(f, w) }}""".replace(") =>", ", float[8, 8] m) =>"),
        [],
        RUNS,
    ),
    "heuristic on 1.19": ("cudnn-replanning", CONV, ["--ort=1.19"], RUNS),
    "arena": ("gpu-memory", CONV, [], ON_CUDA + "assert outputs[0].shape == (8, 64, 222, 222)"),
    "cuda graph": (
        "launch-bound",
        f"g (float[4] t0) => (t20) {{{CHAIN} }}",
        [],
        """
assert run(feeds)[0].shape == (4,)
addresses = [on_gpu["t0"].data_ptr(), binding.get_outputs()[0].data_ptr()]
assert run({"t0": np.zeros(4, np.float32)})[0].shape == (4,)
assert addresses == [on_gpu["t0"].data_ptr(), binding.get_outputs()[0].data_ptr()]""",
    ),
    "a cache with an encoder's part": (
        "kv-cache-copies",
        DECODER.format(output="", placeholder=""),
        [],
        THREE_STEPS,
    ),
    "a merged decoder's cache": (
        "kv-cache-copies",
        DECODER.format(
            output=', "present.0.encoder.key"',
            placeholder='"present.0.encoder.key" = Neg("past_key_values.0.encoder.key")',
        ),
        [],
        THREE_STEPS + "assert list(past_of) == ['present.0.decoder.key']",
    ),
}
VERSIONS = {"--ort=1.19": "1.19.2", "--ort=1.22": "1.22.0"}


def code_of(text):
    code = textwrap.dedent("\n".join(line for line in text.splitlines() if line.startswith("    ")))
    assert code
    return code


def run_on_mock(ortdiag, script, version="1.30.0"):
    environment = os.environ | {"ORT_VERSION": version}
    command = [MOCK_GPU, "python", "-c", script]
    result = subprocess.run(
        command, cwd=ortdiag.folder, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, script + result.stderr


def save_and_diagnose(ortdiag, graph, *flags):
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 17]>' + graph)
    onnx.save(model, ortdiag.folder / "m.onnx")
    return json.loads(output(ortdiag, "diagnose", "m.onnx", "--json=-", *flags))


@pytest.mark.parametrize("name", CASES)
def test_the_remedy_runs_as_printed(ortdiag, name):
    code, graph, flags, check = CASES[name]
    report = save_and_diagnose(ortdiag, graph, *flags)
    (remedy,) = (finding["remedy"] for finding in report["findings"] if finding["code"] == code)
    shapes = {given["name"]: given["shape"] for given in report["inputs"]}
    version = next((VERSIONS[flag] for flag in flags if flag in VERSIONS), "1.30.0")
    # The older releases take 700 MB each, so they are tried only where they are installed.
    if version != "1.30.0" and not (MOCK_GPU.parents[1] / ".cache/mock-gpu" / version).exists():
        pytest.skip(f"onnxruntime-gpu {version} is not installed")
    run_on_mock(ortdiag, f"{PROLOGUE.format(shapes=shapes)}{code_of(remedy)}\n{check}", version)


@pytest.mark.parametrize("code", ["nodes-not-assigned", "no-cuda-provider"])
def test_the_manuals_code_runs_as_printed(ortdiag, code):
    save_and_diagnose(ortdiag, CONV)
    manual = (Path(__file__).parents[2] / "docs/findings.md").read_text()
    section = re.search(rf"^#+ `?{code}\b.*?(?=^#+ )", manual, re.DOTALL | re.MULTILINE)[0]
    lines = [line for line in code_of(section).splitlines() if not line.startswith("pip ")]
    run_on_mock(ortdiag, PROLOGUE.format(shapes={}) + "\n".join(lines))


@pytest.mark.parametrize(
    ("graph", "release"),
    [
        (CONV, "1.21"),
        (CONV.replace("float", "double"), "1.30"),
        (CONV.replace("y = Relu(a)", "s = Shape(a)  t = Abs(s)  y = Reshape(a, t)"), "1.30"),
    ],
    ids=["an old release", "float64", "shape arithmetic"],
)
def test_channels_last_is_not_advised_for(ortdiag, graph, release):
    findings = save_and_diagnose(ortdiag, graph, "--io=device", f"--ort={release}")["findings"]
    assert "convolution-bound" in [finding["code"] for finding in findings]
    assert "prefer_nhwc" not in json.dumps(findings)
