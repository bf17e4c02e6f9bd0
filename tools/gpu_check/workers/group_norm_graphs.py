"""The 3-D UNet's GroupNorms, in each of the forms that a model can spell them in."""

from gpu_check.workers.graphs import GraphBuilder

# The channels and side of each but the first, whose single channel the contrib operator refuses.
ENCODER_SHAPES = [(32, 96), (64, 48), (64, 48), (128, 24), (128, 24), (256, 12), (256, 12)]
DECODER_SHAPES = [(768, 24), (256, 24), (384, 48), (128, 48), (192, 96), (64, 96)]
GROUPS = 8


def normalized_groups(g: GraphBuilder, grouped: str) -> str:
    scale = g.constant([1] * GROUPS)
    bias = g.constant([0] * GROUPS)
    return g.op("InstanceNormalization", grouped, scale, bias)


def six_nodes(g: GraphBuilder, x: str, channels: int, side: int) -> str:
    y = normalized_groups(g, g.reshape(x, [0, GROUPS, -1]))
    y = g.op("Reshape", y, g.op("Shape", x))
    y = g.op("Mul", y, g.weights(channels, 1, 1, 1))
    return g.op("Add", y, g.weights(channels, 1, 1, 1))


def contrib(g: GraphBuilder, x: str, channels: int, side: int) -> str:
    y = g.op("Transpose", g.reshape(x, [0, 0, -1, side]), perm=[0, 2, 3, 1])
    affine = [g.weights(channels, dtype="float32") for _ in range(2)]
    y = g.op("com.microsoft.GroupNorm", y, *affine, groups=GROUPS, activation=0)
    y = g.op("Transpose", y, perm=[0, 3, 1, 2])
    return g.reshape(y, [0, 0, side, side, side])


FORMS = {"six_nodes": six_nodes, "contrib": contrib}


def build(form: str, shrink_by: int) -> GraphBuilder:
    g = GraphBuilder("float16")
    for channels, full_side in ENCODER_SHAPES + DECODER_SHAPES:
        side = full_side // shrink_by
        x = g.input("batch", channels, side, side, side)
        # Shape reads the result without a kernel, so the last Reshape stays a view.
        g.op("Shape", FORMS[form](g, x, channels, side))
    return g
