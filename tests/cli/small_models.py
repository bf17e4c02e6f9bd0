"""Small models with weights, saved as users have them."""

import numpy as np
import onnx


def save(folder, graph, weights=None, name="m.onnx", metadata=None, opset=17):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]>{graph}')
    random = np.random.default_rng(0)
    for weight, shape in (weights or {}).items():
        values = random.standard_normal(shape, np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, weight))
    onnx.helper.set_model_props(model, metadata or {})
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / name)
    return name


def perceptron(folder, name="m.onnx", rows="batch, 512"):
    """Its products gain by float16."""
    layers = "".join(f" p{i} = MatMul(t{i}, w{i})  t{i + 1} = Tanh(p{i})" for i in range(8))
    graph = f"g (float[{rows}, 512] t0) => (float[{rows}, 512] t8) {{{layers} }}"
    return save(folder, graph, {f"w{i}": [512, 512] for i in range(8)}, name)


def chain(folder, name="m.onnx", last="Neg"):
    """It is bound by its launches."""
    nodes = "".join(f" t{i + 1} = Tanh(t{i})" for i in range(40))
    return save(folder, f"g (float[batch, 4] t0) => (y) {{{nodes}  y = {last}(t40) }}", name=name)


def convolution(folder, name="m.onnx", shape="batch, 3, h, w", **options):
    graph = f"g (float[{shape}] x) => (y) {{ c = Conv(x, k)  y = Relu(c) }}"
    return save(folder, graph, {"k": [8, 3, 3, 3]}, name, **options)


def decoder(folder, name="m.onnx", tokens="sequence", flag=""):
    graph = f"""g (float[batch, {tokens}, 64] x, float[batch, 8, past, 64] "past_key_values.0.key"{flag})
        => (y, "present.0.key") <int64[1] one = {{1}}, int64[4] heads = {{1, 8, 1, 1}}> {{
      p = MatMul(x, w)  u = Unsqueeze(p, one)  e = Expand(u, heads)
      "present.0.key" = Concat<axis = 2>("past_key_values.0.key", e)
      k = Transpose<perm = [0, 1, 3, 2]>("present.0.key")  y = MatMul(e, k) }}"""
    return save(folder, graph, {"w": [64, 64]}, name)
