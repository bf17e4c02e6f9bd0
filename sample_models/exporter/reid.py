"""A person re-identification net, laid out as tf2onnx would."""

from itertools import pairwise
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from exporter.model import BATCHES, Input, Model


class TensorFlowGraph:
    """Builds a graph the way tf2onnx lays one out: scoped node names, tensors named `node:0`."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []

    def op(self, op_type: str, name: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(op_type, inputs, [f"{name}:0"], name, **attributes))
        return f"{name}:0"

    def constant(self, name: str, value: Any) -> str:
        self.initializers.append(numpy_helper.from_array(np.asarray(value), f"{name}:0"))
        return f"{name}:0"

    def weights(self, name: str, *shape: int, deviation: float) -> str:
        return self.constant(name, torch.randn(shape) * deviation)

    def conv(
        self, scope: str, x: str, inputs: int, outputs: int, size: int = 3, stride: int = 1
    ) -> str:
        kernel = self.weights(
            f"{scope}/weights", outputs, inputs, size, size, deviation=inputs**-0.5 / size
        )
        bias = self.weights(f"{scope}/biases", outputs, deviation=0.1)
        padding = size - stride if size > stride else 0
        pads = [padding // 2] * 2 + [padding - padding // 2] * 2
        return self.op(
            "Conv",
            f"{scope}/Conv2D",
            x,
            kernel,
            bias,
            kernel_shape=[size] * 2,
            strides=[stride] * 2,
            pads=pads,
        )

    def batch_norm(self, scope: str, x: str, width: int) -> str:
        gamma = self.constant(f"{scope}/gamma", torch.empty(width).uniform_(0.6, 1.4))
        beta = self.weights(f"{scope}/beta", width, deviation=0.1)
        mean = self.weights(f"{scope}/moving_mean", width, deviation=0.1)
        variance = self.constant(f"{scope}/moving_variance", torch.empty(width).uniform_(0.6, 1.4))
        return self.op(
            "BatchNormalization",
            f"{scope}/FusedBatchNorm",
            x,
            gamma,
            beta,
            mean,
            variance,
            epsilon=1e-3,
        )

    def residual(self, scope: str, x: str, inputs: int, outputs: int, preactivate: bool) -> str:
        y = (
            self.op("Elu", f"{scope}/Elu", self.batch_norm(f"{scope}/bn", x, inputs))
            if preactivate
            else x
        )
        y = self.conv(f"{scope}/1", y, inputs, outputs, stride=outputs // inputs)
        y = self.conv(f"{scope}/2", self.op("Elu", f"{scope}/1/Elu", y), outputs, outputs)
        if outputs != inputs:
            x = self.conv(f"{scope}/projection", x, inputs, outputs, size=1, stride=2)
        return self.op("Add", f"{scope}/add", x, y)

    def reverse_channels_of_each(self, images: str) -> str:
        """`tf.map_fn` over the batch, turning BGR into RGB. The Loop's condition is an int32 counter."""
        shape = self.op(
            "Cast", "map/Shape__7", self.op("Shape", "map/Shape", images), to=TensorProto.INT32
        )
        zero, one = self.constant("const_starts__8", [0]), self.constant("const_ends__9", [1])
        count = self.op(
            "Squeeze",
            "map/strided_slice__11",
            self.op("Slice", "map/strided_slice", shape, zero, one),
            zero,
        )
        start = self.constant("map/while/iteration_counter", np.int32(0))
        trips = self.op("Cast", "map/while/maximum_iterations", count, to=TensorProto.INT64)
        enter = self.op("Less", "map/while/Less", start, count)

        body = TensorFlowGraph()
        item = body.op("Gather", "map/while/TensorArrayReadV3", images, "map/while/Identity:0")
        bounds = {"begin": [-1], "end": [-(2**31)], "axes": [2], "strides": [-1]}
        bounds_names = [body.constant(f"map/while/{name}", value) for name, value in bounds.items()]
        flipped = body.op("Slice", "map/while/strided_slice", item, *bounds_names)
        index = body.op(
            "Add",
            "map/while/add",
            "map/while/Identity:0",
            body.constant("map/while/add/y", np.int32(1)),
        )
        again = body.op("Less", "map/while/Less_1", index, count)
        value = helper.make_tensor_value_info
        body_inputs = [
            value("i__20", TensorProto.INT64, []),
            value("cond__21", TensorProto.BOOL, []),
            value("map/while/Identity:0", TensorProto.INT32, []),
        ]
        body_outputs = [
            value(again, TensorProto.BOOL, []),
            value(index, TensorProto.INT32, []),
            value(flipped, TensorProto.FLOAT, [128, 64, 3]),
        ]
        graph = helper.make_graph(
            body.nodes, "tf2onnx__19", body_inputs, body_outputs, body.initializers
        )
        results = ["map/while/Exit:0", "map/TensorArrayStack/TensorArrayGatherV3:0"]
        self.nodes.append(
            helper.make_node(
                "Loop", [trips, enter, start], results, "generic_loop_Loop__30", body=graph
            )
        )
        return results[1]


def reid_tf_style(full_size: bool) -> Model:
    """A person re-identification net in the shape of mars-small128."""
    base, features = (32, 128) if full_size else (4, 16)
    g = TensorFlowGraph()
    x = g.reverse_channels_of_each(g.op("Cast", "Cast", "images:0", to=TensorProto.FLOAT))
    x = g.op("Div", "truediv", x, g.constant("truediv/y", np.float32(255)))
    x = g.op("Transpose", "conv1_1/Conv2D__40", x, perm=[0, 3, 1, 2])
    x = g.op("Elu", "conv1_1/Elu", g.conv("conv1_1", x, 3, base))
    x = g.op("Elu", "conv1_2/Elu", g.conv("conv1_2", x, base, base))
    x = g.op("MaxPool", "pool1/MaxPool", x, kernel_shape=[3, 3], strides=[2, 2])
    x = g.op("Pad", "pool1/Pad", x, g.constant("pool1/paddings", [0, 0, 0, 0, 0, 0, 1, 1]))
    scopes = ["conv2_1", "conv2_3", "conv3_1", "conv3_3", "conv4_1", "conv4_3"]
    for scope, (a, b) in zip(scopes, pairwise([1, 1, 1, 2, 2, 4, 4]), strict=True):
        x = g.residual(scope, x, a * base, b * base, preactivate=scope != "conv2_1")
    flat = 16 * 8 * 4 * base
    x = g.op("Transpose", "Flatten/flatten__90", x, perm=[0, 2, 3, 1])
    shape = g.op(
        "Cast", "Flatten/Shape__91", g.op("Shape", "Flatten/Shape", x), to=TensorProto.INT32
    )
    batch = g.op("Slice", "Flatten/strided_slice", shape, "const_starts__8:0", "const_ends__9:0")
    shape = g.op(
        "Concat",
        "Flatten/Reshape/shape",
        batch,
        g.constant("Flatten/rest", np.array([flat], np.int32)),
        axis=0,
    )
    x = g.op(
        "Reshape",
        "Flatten/Reshape",
        x,
        g.op("Cast", "Flatten/Reshape__95", shape, to=TensorProto.INT64),
    )
    x = g.op(
        "MatMul", "fc1/MatMul", x, g.weights("fc1/weights", flat, features, deviation=flat**-0.5)
    )
    x = g.batch_norm("ball", g.op("Elu", "fc1/Elu", g.batch_norm("fc1/bn", x, features)), features)
    energy = g.op(
        "ReduceSum", "Sum", g.op("Mul", "Square", x, x), g.constant("Sum/reduction_indices", [1])
    )
    g.op(
        "Div",
        "features",
        x,
        g.op("Sqrt", "Sqrt", g.op("Add", "add", energy, g.constant("Const", np.float32(1e-8)))),
    )

    images = helper.make_tensor_value_info("images:0", TensorProto.UINT8, ["unk__100", 128, 64, 3])
    output = helper.make_tensor_value_info("features:0", TensorProto.FLOAT, ["unk__101", features])
    graph = helper.make_graph(g.nodes, "tf2onnx", [images], [output], g.initializers)
    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    sizes = [{"batch": 32}, {"batch": 1}] if full_size else BATCHES
    return Model(
        proto, "onnx.helper", [Input("images:0", ["batch", 128, 64, 3], "uint8", (0, 255))], sizes
    )
