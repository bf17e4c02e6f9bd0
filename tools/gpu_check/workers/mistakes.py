"""Small programs that each make one mistake, for `ortdiag record`: mistakes.py NAME [PROVIDER].

A program's name is the code of the finding that its first change must come from. Each writes its
model into the current folder.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort

CUDA = "CUDAExecutionProvider"
CPU = "CPUExecutionProvider"
RUNS = 40


def save(graph: str, weights: dict[str, list[int]]) -> str:
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}')
    random = np.random.default_rng(0)
    for name, shape in weights.items():
        values = random.standard_normal(shape) / np.prod(shape[1:]) ** 0.5
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(values.astype(np.float32), name)
        )
    onnx.save(model, "model.onnx")
    return "model.onnx"


def convolutions() -> str:
    layers = "".join(
        f" c{i} = Conv<pads = [1, 1, 1, 1]>(x{i}, w{i})  x{i + 1} = Tanh(c{i})" for i in range(6)
    )
    graph = f"g (float[1, 16, height, width] x0) => (float[1, 16, height, width] x6) {{{layers} }}"
    return save(graph, {f"w{i}": [16, 16, 3, 3] for i in range(6)})


def image(width: int = 64) -> dict[str, Any]:
    return {"x0": np.random.default_rng(0).standard_normal((1, 16, 64, width), np.float32)}


def run_often(session: Any, pause: float = 0) -> None:
    feeds = image()
    for _ in range(RUNS):
        session.run(None, feeds)
        end = time.monotonic() + pause
        while time.monotonic() < end:
            pass


def no_mistake(provider: str) -> None:
    run_often(ort.InferenceSession(convolutions(), providers=[provider]))


def cpu_comes_first(_: str) -> None:
    run_often(ort.InferenceSession(convolutions(), providers=[CPU, CUDA]))


def session_for_each_run(provider: str) -> None:
    path = convolutions()
    for _ in range(RUNS // 2):
        ort.InferenceSession(path, providers=[provider]).run(None, image())


def new_width_each_run(provider: str) -> None:
    session = ort.InferenceSession(convolutions(), providers=[provider])
    for feeds in [image(32 + step) for step in range(RUNS)]:
        session.run(None, feeds)


def state_over_the_host(provider: str) -> None:
    graph = """g (float[1, 512] x, float[2048, 512] state) => (float[1, 512] y, float[2048, 512] next) {
        next = Add(state, x)  y = ReduceMax<axes = [0]>(next) }"""
    session = ort.InferenceSession(save(graph, {}), providers=[provider])
    x = np.ones((1, 512), np.float32)
    state = np.zeros((2048, 512), np.float32)
    for _ in range(RUNS):
        _, state = session.run(None, {"x": x, "state": state})


def optimizers_off(provider: str) -> None:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    run_often(ort.InferenceSession(convolutions(), options, providers=[provider]))


def slow_preprocessing(provider: str) -> None:
    run_often(ort.InferenceSession(convolutions(), providers=[provider]), pause=0.05)


PROGRAMS: dict[str, Callable[[str], None]] = {
    "none": no_mistake,
    "no-cuda-provider": cpu_comes_first,
    "repeated-sessions": session_for_each_run,
    "changing-shapes": new_width_each_run,
    "output-fed-back": state_over_the_host,
    "harmful-option": optimizers_off,
    "outside-onnxruntime": slow_preprocessing,
}

if __name__ == "__main__":
    PROGRAMS[sys.argv[1]](sys.argv[2] if len(sys.argv) > 2 else CUDA)
