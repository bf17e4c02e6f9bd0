"""make_seeds.py PROGRAM FOLDER: writes a folder of small valid inputs for each reader.

No seed holds a time measured now or a temporary path, so that a search from a fixed seed starts from the same inputs.
"""

import contextlib
import io
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from synthetic_profiles import CPU, ISLAND, event, island_run, island_runs, node

TESTS = Path(__file__).resolve().parent.parent
HEADER = '<ir_version: 10, opset_import: ["": 18, "com.microsoft": 1, "local": 1]>'
ISLAND_IN_A_LOOP = """g (float[N, 4] x) => (float[N, 4] y) <int64 iterations = {2}> {
    y = Loop(iterations, "", x) <body = b (int64 i, bool go, float[N, 4] v) => (bool again, float[N, 4] w) {
        again = Identity(go) t = Neg(v) u = Atan(t) w = Relu(u) }> }"""


def models():
    """Every graph that the other tests spell out, and each sample with its weights turned into inputs."""
    for source in sorted([*TESTS.glob("*/*.cpp"), *TESTS.glob("cli/*.py")]):
        for spellings in re.findall(
            r'R"\((g \(.*?)\)"|"""(g \(.*?)"""|"(g \([^"\n]*\})"', source.read_text(), re.DOTALL
        ):
            with contextlib.suppress(onnx.parser.ParseError):
                yield onnx.parser.parse_model(HEADER + "".join(spellings)).SerializeToString()
    for path in sorted(TESTS.parent.glob("sample_models/*.onnx")):
        graph = (model := onnx.load(path)).graph
        for tensor in [tensor for tensor in graph.initializer if len(tensor.raw_data) > 64]:
            graph.input.append(
                onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            )
            graph.initializer.remove(tensor)
        for repeated in [
            graph.value_info,
            graph.output,
            *(kept.metadata_props for kept in graph.node),
        ]:
            del repeated[:]
        del graph.node[40:]
        yield model.SerializeToString()


def tensors():
    values = np.arange(6).reshape(2, 3)
    for array in [values, values.T.astype(">f4"), np.float16(1), values > 2, values[:0]]:
        np.save(file := io.BytesIO(), array)
        yield file.getvalue()
    yield onnx.numpy_helper.from_array(values).SerializeToString()
    yield onnx.helper.make_tensor("x", onnx.TensorProto.FLOAT16, [2], [1, 2]).SerializeToString()


def flags():
    yield b"sx=2x3x8x8\ndpast=7\nix=x.npy"
    yield b"sx:2,3,8,8,z:1x192\ndbatch=1,8,32"
    yield b"dheight=4611686018427387904\ndpast=9223372036854775807\nsz="


def profiles():
    loop = [
        node("loop", "Loop", CPU, 10, 50),
        node("a", "Neg", CPU, 12, 9),
        node("a", "Neg", CPU, 30, 9),
    ]
    for events in [
        island_runs(kernels=True),
        island_run(0),
        [*loop, event("Session", "model_run", 0, 70)],
    ]:
        lines = (
            json.dumps(item, separators=(",", " : ")).replace('"name" : ', '"name" :')
            for item in events
        )
        yield ("[\n" + ",\n".join(lines) + "\n]\n").encode()


def reports(program, scratch):
    for name, graph in [("loop", ISLAND_IN_A_LOOP), ("island", ISLAND)]:
        Path(scratch, f"{name}.onnxtxt").write_text(HEADER + graph)
    Path(scratch, "profile.json").write_bytes(next(profiles()))
    for command in [
        "diagnose loop.onnxtxt --dim=N=1,2",
        "import profile.json --model=island.onnxtxt",
    ]:
        yield subprocess.check_output(
            [Path(program).resolve(), *command.split(), "--json=-"], cwd=scratch
        )
    yield (TESTS.parent / "reports/examples/cnn_view.json").read_bytes()


def main(program, folder):
    with tempfile.TemporaryDirectory() as scratch:
        kinds = {
            "model": models(),
            "tensor": tensors(),
            "flags": flags(),
            "profile": profiles(),
            "report": reports(program, scratch),
        }
        for reader, seeds in kinds.items():
            Path(folder, reader).mkdir(parents=True)
            for index, seed in enumerate(seeds):
                Path(folder, reader, f"seed{index}").write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
