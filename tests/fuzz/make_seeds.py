"""make_seeds.py PROGRAM FOLDER: writes a folder of small valid inputs for each reader."""

import contextlib
import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort

TESTS = Path(__file__).resolve().parent.parent
HEADER = '<ir_version: 10, opset_import: ["": 18, "com.microsoft": 1, "local": 1]>'
ISLAND_IN_A_LOOP = """g (float[N, 4] x) => (float[N, 4] y) <int64 trips = {2}> {
    y = Loop(trips, "", x) <body = b (int64 i, bool go, float[N, 4] v) => (bool again, float[N, 4] w) {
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
            graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
            graph.initializer.remove(tensor)
        for repeated in [graph.value_info, graph.output, *(node.metadata_props for node in graph.node)]:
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


def profiles(model):
    options = ort.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(model.with_name("profile"))
    session = ort.InferenceSession(model, options)
    for _ in range(2):
        session.run(None, {"x": np.ones((1, 4), np.float32)})
    text = Path(session.end_profiling()).read_bytes()
    yield text
    yield text.replace(b"CPUExecution", b"CUDAExecution").replace(b'"Neg"', b'"MemcpyToHost"')


def reports(program, model):
    for command in [["diagnose", "--dim=N=1,2"], ["profile", "--device=cpu", "--runs=2"]]:
        yield subprocess.check_output([program, command[0], model, "--json=-", *command[1:]])


def main(program, folder):
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.onnx")
        onnx.save(onnx.parser.parse_model(HEADER + ISLAND_IN_A_LOOP), model)
        kinds = {
            "model": models(),
            "tensor": tensors(),
            "flags": flags(),
            "profile": profiles(model),
            "report": reports(program, model),
        }
        for reader, seeds in kinds.items():
            Path(folder, reader).mkdir(parents=True)
            for index, seed in enumerate(seeds):
                Path(folder, reader, f"seed{index}").write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
