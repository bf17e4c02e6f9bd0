"""Random models that run at any batch and length, made of what the passes look for and of things that only look so."""

import random

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BATCH, CHANNELS, LENGTH = 3, 4, 5


class Builder:
    """Each step takes a float tensor of shape [N, 4, L] for some L, and gives another."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.opset = self.random.choice([11, 13, 14, 17, 18, 20, 21, 22])
        self.nodes, self.initializers, self.count = [], [], 0
        self.has_other_input = False

    def name(self):
        self.count += 1
        return f"t{self.count}"

    def op(self, op_type, *inputs, outputs=1, **attributes):
        names = [self.name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(op_type, inputs, names, **attributes))
        return names[0] if outputs == 1 else names

    def constant(self, value, dtype=np.int64):
        self.initializers.append(numpy_helper.from_array(np.asarray(value, dtype), self.name()))
        return self.initializers[-1].name

    def weights(self, *shape, low=-1.0):
        values = [self.random.uniform(low, 1) for _ in range(int(np.prod(shape)))]
        return self.constant(np.reshape(values, shape), np.float32)

    def with_axes(self, op_type, x, axes, **attributes):
        if self.opset >= (18 if op_type.startswith("Reduce") else 13):
            return self.op(op_type, x, self.constant(axes), **attributes)
        return self.op(op_type, x, axes=axes, **attributes)

    def length(self, x, axis):
        """As a vector, in one of the exporters' spellings."""
        shape = self.op("Shape", x)
        way = self.random.randrange(3)
        if way == 0:
            return self.with_axes("Unsqueeze", self.op("Gather", shape, self.constant(axis)), [0])
        if way == 1:
            return self.op("Slice", shape, self.constant([axis]), self.constant([axis + 1]))
        narrow = self.op(
            "Gather", self.op("Cast", shape, to=TensorProto.INT32), self.constant([axis - 3])
        )
        return self.op("Cast", narrow, to=TensorProto.INT64)

    def unary(self, x):
        choices = ["Relu", "Tanh", "Neg", "Elu", "Atan", "Identity", "Softsign"] + ["Celu"] * (
            self.opset > 11
        )
        return self.op(self.random.choice(choices), x)

    def inverse_function(self, x):
        bounded = self.op("Mul", self.op("Tanh", x), self.constant(0.9, np.float32))
        return self.op(self.random.choice(["Asin", "Acos", "Tan", "Sinh", "Cosh"]), bounded)

    def reshape_and_back(self, x):
        n, length = self.length(x, 0), self.length(x, 2)
        twice = self.op("Mul", length, self.constant([2]))
        parts = self.random.choice(
            [
                [n, [2], twice],
                [length, n, [4]],
                [[-1], length],
                [[1], n, [4], length],
                [n, [-1], [2], length],
            ]
        )
        target = self.op(
            "Concat", *(p if isinstance(p, str) else self.constant(p) for p in parts), axis=0
        )
        return self.op(
            "Reshape",
            self.op("Softmax", self.op("Reshape", x, target), axis=-1),
            self.op("Shape", x),
        )

    def slice_by_length(self, x):
        longer = self.op("Concat", x, self.unary(x), x, axis=2)
        bound = self.op(
            self.random.choice(["Add", "Sub", "Div", "Mul"]),
            self.length(longer, 2),
            self.constant([2]),
        )
        starts, ends = self.constant([self.random.choice([0, -100])]), bound
        return self.op(
            "Slice",
            longer,
            starts,
            ends,
            self.constant([2]),
            self.constant([self.random.choice([1, 2])]),
        )

    def resize(self, x):
        length = self.op(self.random.choice(["Add", "Mul"]), self.length(x, 2), self.constant([2]))
        sizes = self.op("Concat", self.length(x, 0), self.constant([4]), length, axis=0)
        unused = self.constant([], np.float32) if self.opset < 13 else ""
        return self.op("Resize", x, unused, unused, sizes, mode="nearest")

    def scale_by_length(self, x):
        length = self.op("Cast", self.length(x, self.random.choice([0, 2])), to=TensorProto.FLOAT)
        return self.op("Div", x, self.op("Sqrt", length))

    def expand(self, x):
        wide = self.op(
            "Expand",
            self.with_axes("ReduceMean", x, [self.random.randrange(3)]),
            self.op("Shape", x),
        )
        return (
            self.op("Sub", x, wide)
            if self.random.random() < 0.5
            else self.op("Concat", wide, x, axis=2)
        )

    def transposes(self, x):
        order = self.random.sample(range(3), 3)
        turned = self.op("Transpose", x, perm=order)
        middle = (
            self.op("Softmax", turned, axis=-1)
            if self.random.random() < 0.3
            else self.unary(turned)
        )
        return self.op("Transpose", middle, perm=np.argsort(order).tolist())

    def standardize(self, x, axes):
        centred = self.op("Sub", x, self.with_axes("ReduceMean", x, axes))
        variance = self.with_axes("ReduceMean", self.op("Mul", centred, centred), axes)
        return self.op(
            "Div",
            centred,
            self.op("Sqrt", self.op("Add", variance, self.constant(0.1, np.float32))),
        )

    def group_norm(self, x):
        grouped = self.op("Reshape", x, self.constant([0, 2, -1]))
        if self.random.random() < 0.5:
            normal = self.standardize(grouped, [self.random.choice([1, 2, -1])])
        else:
            normal = self.op(
                "InstanceNormalization", grouped, self.weights(2), self.weights(2), epsilon=0.1
            )
        scaled = self.op("Mul", self.op("Reshape", normal, self.op("Shape", x)), self.weights(4, 1))
        y = self.op("Add", self.weights(1, 4, 1), scaled)
        return self.op("Mul", y, self.op("Sigmoid", y)) if self.random.random() < 0.5 else y

    def layer_norm(self, x):
        normal = self.standardize(
            self.op("Transpose", x, perm=[0, 2, 1]), [self.random.choice([1, 2, -1])]
        )
        return self.op("Transpose", self.op("Mul", normal, self.weights(4)), perm=[0, 2, 1])

    def gelu(self, x):
        curve = self.op(
            "Erf", self.op("Div", x, self.constant(self.random.choice([2**0.5, 1.5]), np.float32))
        )
        product = self.op("Mul", x, self.op("Add", curve, self.constant(1, np.float32)))
        return self.op("Mul", product, self.constant(0.5, np.float32))

    def convolution(self, x):
        pads = self.constant([0, 0, self.random.randint(1, 2), 0, 0, self.random.randint(1, 2)])
        padded = self.op("Pad", x, pads, self.constant(self.random.choice([0, 0, 1]), np.float32))
        y = self.op("Conv", padded, self.weights(4, 4, 3), strides=[self.random.randint(1, 2)])
        return self.op("BatchNormalization", y, *(self.weights(4, low=0.5) for _ in range(4)))

    def transposed_convolution(self, x):
        padding = self.random.choice(
            [{"pads": [0, 1]}, {"pads": [2, 0]}, {"auto_pad": "SAME_UPPER"}]
        )
        return self.op("ConvTranspose", x, self.weights(4, 4, 3), strides=[2], **padding)

    def integers(self, x):
        # Signs, unlike rounded values, seldom flip with the last digit.
        signs = self.op("Greater", x, self.constant(0.0123, np.float32))
        whole = self.op(
            "Cast", signs, to=self.random.choice([TensorProto.INT32, TensorProto.INT64])
        )
        return self.op(
            "Cast", self.op("Pad", whole, self.constant([0, 0, 1, 0, 0, 2])), to=TensorProto.FLOAT
        )

    def sequence(self, x):
        parts = self.op(
            "SplitToSequence", x, self.constant(self.random.choice([2, [1, 3]])), axis=1
        )
        return self.op(
            "Concat", *(self.op("SequenceAt", parts, self.constant(i)) for i in (-1, 0)), axis=1
        )

    def guarded_mean(self, x):
        axis = self.random.choice([0, 2])
        count = self.op("Cast", self.length(x, axis), to=TensorProto.FLOAT)
        guarded = self.op("Max", count, self.constant([1], np.float32))
        attributes = {"axes": [axis]} if self.opset < 13 else {}
        axes = [self.constant([axis])] if self.opset >= 13 else []
        return self.op("Div", self.op("ReduceSum", x, *axes, **attributes), guarded)

    def pool_and_expand(self, x):
        ceil_mode = self.random.randrange(2)
        pool = self.random.choice(["MaxPool", "AveragePool"])
        pooled = self.op(pool, x, kernel_shape=[2], strides=[2], ceil_mode=ceil_mode)
        halved = self.op("Div", self.op("Shape", x), self.constant([1, 1, 2]))
        ones = self.op("Expand", self.weights(1), halved)
        return self.op("Concat", pooled, ones, axis=2)

    def hash_of_length(self, x):
        narrow = self.op("Cast", self.length(x, 2), to=TensorProto.INT32)
        factor = self.constant([self.random.choice([3, 100_000_007])], np.int32)
        mixed = self.op("Abs", self.op("Mul", narrow, factor))
        digit = self.op("Mod", self.op("Cast", mixed, to=TensorProto.INT64), self.constant([7]))
        return self.op("Add", x, self.op("Cast", digit, to=TensorProto.FLOAT))

    def keep_some_samples(self, x):
        score = self.with_axes("ReduceMean", "x", [1, 2], keepdims=0)
        limit = self.constant(self.random.choice([-5, 0.0123, 5]), np.float32)
        return self.op("Compress", x, self.op("Greater", score, limit), axis=0)

    def join_other_input(self, x):
        """The second input's axes have the names of the first's, but need not have their sizes."""
        self.has_other_input = True
        other = self.step("other")
        if self.random.random() < 0.5:
            # This has the batch of x and the length of the other, as Concat requires.
            head = self.op(
                "Add", self.with_axes("ReduceMax", other, [0]), self.with_axes("ReduceMax", x, [2])
            )
            return self.op("Concat", head, x, axis=2)
        return self.op("Add", x, self.with_axes("ReduceMax", other, [0, 2]))

    def repeated_work(self, x):
        scale = self.op("Exp", self.weights(4, 1))
        self.op("Neg", x)
        return self.op("Add", self.op("Mul", x, scale), self.op("Mul", x, scale))

    def known_branch(self, x):
        return self.choose(x, self.op("Greater", self.length(x, 1), self.constant([3])))

    def choose(self, x, condition, step=None):
        branches = {
            f"{side}_branch": self.subgraph([], lambda: [(step or self.step)(x)])
            for side in ("then", "else")
        }
        return self.op("If", condition, **branches)

    def small_branch(self, x):
        total = self.with_axes("ReduceMax", x, [0, 1, 2], keepdims=0)
        condition = self.op("Greater", total, self.constant(0.789, np.float32))
        return self.choose(x, condition, lambda y: self.op("Mul", y, self.weights(1)))

    def position_of_largest(self, x):
        signs = self.op("Greater", x, self.constant(0.0123, np.float32))
        whole = self.op("Neg", self.op("Cast", signs, to=TensorProto.INT32))
        position = self.op("ArgMax", whole, axis=1)
        return self.op("Add", x, self.op("Cast", position, to=TensorProto.FLOAT))

    def subgraph(self, inputs, build):
        outer, self.nodes = self.nodes, []
        outputs = [onnx.ValueInfoProto(name=name) for name in build()]
        graph, self.nodes = helper.make_graph(self.nodes, "body", inputs, outputs), outer
        return graph

    def branch(self, x):
        length = self.op("Gather", self.op("Shape", x), self.constant(self.random.randrange(3)))
        total = self.with_axes("ReduceMax", x, [0, 1, 2], keepdims=0)
        on_shape = self.op("Greater", length, self.constant(self.random.choice([0, 3, 4, 40])))
        on_data = self.op("Greater", total, self.constant(0.789, np.float32))
        return self.choose(x, self.random.choice([on_shape, on_data]))

    def loop_over_samples(self, x):
        iteration, condition = self.name(), self.name()
        inputs = [
            helper.make_tensor_value_info(iteration, TensorProto.INT64, []),
            helper.make_tensor_value_info(condition, TensorProto.BOOL, []),
        ]

        def body():
            sample = self.op("Gather", x, iteration)
            mean = self.with_axes("ReduceMean", sample, [0], keepdims=0)
            return [self.op("Identity", condition), self.unary(self.op("Sub", sample, mean))]

        count = self.op("Gather", self.op("Shape", x), self.constant(0))
        return self.op(
            "Loop", count, self.constant(True, np.bool_), body=self.subgraph(inputs, body)
        )

    def hard_swish(self, x):
        zero, three, six = (self.constant(value, np.float32) for value in (0, 3, 6))
        top = self.random.choice([six, six, three])
        gate = self.op("Clip", self.op("Add", x, three), zero, top)
        return self.op("Div", self.op("Mul", x, gate), six)

    def assign_channels(self, x):
        by_channel = self.op("Transpose", x, perm=[1, 0, 2])
        rows = self.constant(self.random.choice([[[0], [1]], [[1], [2]], [[0], [2]], [[-1], [0]]]))
        new = self.op("Neg", self.op("Slice", by_channel, self.constant([2]), self.constant([4])))
        return self.op("Transpose", self.op("ScatterND", by_channel, rows, new), perm=[1, 0, 2])

    def short_loop(self, x):
        iteration, condition, carried = self.name(), self.name(), self.name()
        inputs = [
            helper.make_tensor_value_info(iteration, TensorProto.INT64, []),
            helper.make_tensor_value_info(condition, TensorProto.BOOL, []),
            helper.make_tensor_value_info(carried, TensorProto.FLOAT, [None] * 3),
        ]

        def body():
            counted = self.op("Add", carried, self.op("Cast", iteration, to=TensorProto.FLOAT))
            return [self.op("Identity", condition), self.unary(counted)]

        count = self.constant(self.random.randrange(4))
        return self.op(
            "Loop", count, self.constant(True, np.bool_), x, body=self.subgraph(inputs, body)
        )

    def encoder_layer(self, x):
        tokens = self.op("Transpose", x, perm=[0, 2, 1])

        def project(data):
            return self.op("Add", self.op("MatMul", data, self.weights(4, 4)), self.weights(4))

        def heads(order):
            return self.op(
                "Transpose",
                self.op("Reshape", project(tokens), self.constant([0, 0, 2, 2])),
                perm=order,
            )

        scores = self.op("MatMul", heads([0, 2, 1, 3]), heads([0, 2, 3, 1]))
        scaled = self.op("Div", scores, self.constant(self.random.choice([2, -2]), np.float32))
        weights = self.op("Softmax", scaled, axis=self.random.choice([3, 3, 2]))
        context = self.op(
            "Transpose", self.op("MatMul", weights, heads([0, 2, 1, 3])), perm=[0, 2, 1, 3]
        )
        total = self.op(
            "Add", project(self.op("Reshape", context, self.constant([0, 0, 4]))), tokens
        )
        if self.random.random() < 0.5:
            normal = self.standardize(total, [-1])
        else:
            mean = self.with_axes("ReduceMean", self.op("Mul", total, total), [-1])
            normal = self.op(
                "Div", total, self.op("Sqrt", self.op("Add", mean, self.constant(0.1, np.float32)))
            )
        return self.op("Transpose", self.op("Mul", normal, self.weights(4)), perm=[0, 2, 1])

    def step(self, x):
        names = """unary inverse_function reshape_and_back slice_by_length resize scale_by_length expand transposes
            group_norm layer_norm gelu convolution transposed_convolution integers sequence branch loop_over_samples
            guarded_mean pool_and_expand hash_of_length keep_some_samples join_other_input repeated_work known_branch
            small_branch position_of_largest hard_swish assign_channels short_loop encoder_layer"""
        return getattr(self, self.random.choice(names.split()))(x)


def random_model(seed):
    builder = Builder(seed)
    tensors = ["x"]
    for _ in range(builder.random.randint(2, 6)):
        tensors.append(builder.step(tensors[-1]))
    results = {tensors[-1], builder.random.choice(tensors[1:])}
    shape = [builder.random.choice(["N", BATCH]), CHANNELS, builder.random.choice(["L", LENGTH])]
    inputs = ["x", "other"] if builder.has_other_input else ["x"]
    graph = helper.make_graph(
        builder.nodes,
        "random",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in inputs],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 3)
            for name in sorted(results)
        ],
        builder.initializers,
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", builder.opset)], ir_version=10
    )
