"""The sizes that `diagnose` gives through ONNX Runtime's own operators, held to its CPU kernels."""

import json

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from schemas import output

Q = "float s = {0.5}, uint8 z = {1}"
CASES = {
    "GatherBlockQuantized": (
        "uint8[10, 16] t, int64[2, 3] i, float[10, 1] s", "", "a", "<bits = 4, block_size = 32>(t, i, s)"
    ),
    "MatMulBnb4": (
        "float[2, 3, 32] x, uint8[128] w, float[8] s", "", "a",
        "<K = 32, N = 8, block_size = 32, quant_type = 1>(x, w, s)",
    ),
    "Attention": (
        "float[2, 3, 8] x, float[8, 24] w, float[24] b, float[2, 2, 2, 5, 4] p", "", "a, c",
        '<num_heads = 2, unidirectional = 1>(x, w, b, "", p)',
    ),
    "MultiHeadAttention": (
        "float[2, 3, 8] x, float[2, 2, 5, 4] p", "", "a, c, d", '<num_heads = 2>(x, x, x, "", "", "", p, p)'
    ),
    "GroupQueryAttention": (
        "float[1, 1, 64] x, float[1, 2, 5, 8] p", "int32[1] l = {5}, int32 n = {6}", "a, c, d",
        '<num_heads = 4, kv_num_heads = 2>(x, "", "", p, p, l, n)',
    ),
    "QLinearAdd": ("uint8[2, 1] x, uint8[3] w", Q, "a", "(x, s, z, w, s, z, s, z)"),
    "QLinearConcat": ("uint8[2, 1] x, uint8[2, 3] w", Q, "a", "<axis = 1>(s, z, x, s, z, w, s, z)"),
    "QLinearGlobalAveragePool": ("uint8[2, 4, 5, 3] x", Q, "a", "<channels_last = 1>(x, s, z, s, z)"),
    "QGemm": ("uint8[2, 4] x, uint8[3, 4] w", Q, "a", "<transB = 1>(x, s, z, w, s, z)"),
}  # fmt: skip


@pytest.mark.parametrize("op", CASES)
def test_the_sizes_are_those_of_a_run(ortdiag, op):
    inputs, constants, results, call = CASES[op]
    names = results.split(", ")
    # A Concat behind each result shows its shape, and ONNX Runtime's own inference is kept out by the open sizes.
    readers = " ".join(
        f"[read_{name}] {name}2 = Concat<axis = 0>({name}, {name})" for name in names
    )
    model = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
        g ({inputs}) => ({", ".join(name + "2" for name in names)}) {f"<{constants}>" if constants else ""} {{
          {results} = com.microsoft.{op}{call} {readers} }}"""
    )
    feeds = {}
    for value in model.graph.input:
        declared = value.type.tensor_type
        shape = [dim.dim_value for dim in declared.shape.dim]
        feeds[value.name] = np.ones(shape, onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type))
        for axis, dim in enumerate(declared.shape.dim):
            dim.dim_param = f"{value.name}{axis}"
    onnx.save(model, ortdiag.folder / "m.onnx")
    wanted = ort.InferenceSession(ortdiag.folder / "m.onnx").run(None, feeds)

    flags = [f"--shape={name}={'x'.join(map(str, array.shape))}" for name, array in feeds.items()]
    nodes = json.loads(output(ortdiag, "diagnose", "m.onnx", "--json=-", *flags))["nodes"]
    shapes = {node["name"]: node["output_shape"] for node in nodes}
    assert [shapes[f"read_{name}"] for name in names] == [list(array.shape) for array in wanted]
