"""Runs ortdiag beside the real onnxruntime-gpu, on the mock GPU."""

import os
import subprocess
from pathlib import Path

import pytest
from schemas import valid

MOCK_GPU = Path(__file__).parents[2] / "tools/mock-gpu"
QUICK = ["--runs=8", "--warmup=1"]

# In a build, and once installed.
TRACERS = [
    Path(os.environ["ORTDIAG"]).parent / folder / "libortdiag_trace.so"
    for folder in ("lib", "../lib/ortdiag")
]
needs_tracing = pytest.mark.skipif(
    not any(map(Path.exists, TRACERS)), reason="ortdiag was built without CUDA"
)

# NonZero counts on the GPU and waits for the result, and Det has no CUDA kernel.
MIXED = """
mixed (float[1, 4, 8, 8] x, float[4, 4, 3, 3] w) => (int64[4, n] found, float[1, 4] out) {
    [conv] c = Conv<pads = [1, 1, 1, 1]>(x, w)
    [tanh] t = Tanh(c)
    [find] found = NonZero(t)
    [det] d = Det(t)
    [neg] out = Neg(d)
}"""

LOOP = """
looping (float[16] x) => (float[16] y) <int64 iterations = {5}, bool go = {1}> {
    [first] start = Sigmoid(x)
    [loop] end = Loop(iterations, go, start) <body = body (int64 i, bool on, float[16] v) => (bool next, float[16] w) {
        next = Identity(on)
        [step] s = Tanh(v)
        [turn] w = Neg(s)
    }>
    [last] y = Abs(end)
}"""


def run(ortdiag, *arguments, **variables):
    command = [MOCK_GPU, os.environ["ORTDIAG"], *map(str, arguments)]
    return subprocess.run(
        command, cwd=ortdiag.folder, text=True, capture_output=True, env=os.environ | variables
    )


def profile(ortdiag, graph, *flags, **variables):
    model = ortdiag.write_model(graph)
    return run(
        ortdiag, "profile", model, "--engine=onnxruntime", *QUICK, "--verbose", *flags, **variables
    )


def report(ortdiag, graph, *flags, **variables):
    result = profile(ortdiag, graph, "--json=-", *flags, **variables)
    assert result.returncode == 0, result.stderr
    return valid(result.stdout)


def nodes_of(document):
    return {node["name"]: node for node in document["nodes"]}


def codes_of(document):
    return [finding["code"] for finding in document["findings"]]


def python():
    command = [MOCK_GPU, "python", "-c", "import sys; print(sys.executable)"]
    return subprocess.check_output(command, text=True).strip()
