"""A small model for each path through the CUDA provider's kernels that src/placement/kernel_paths.cpp tells apart."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Probe:
    """The last line of `nodes` is the one that is watched.

    "$n" stands for what the path's counts grow with, such as classes. `slow_kernel` is part of the name of a kernel
    that is known to be slow, so that the table shows which releases launch it. `unlike` is a path whose calls these
    must differ from, or else the kernel has ignored an input.
    """

    path: str
    inputs: str
    nodes: str
    constants: str = ""
    opset: int = 17
    slow_kernel: str = ""
    unlike: str = ""

    @property
    def units(self) -> list[int]:
        return [2, 4] if "$n" in self.inputs + self.nodes + self.constants else [0]

    def text(self, units: int) -> str:
        *before, watched = self.nodes.split("\n")
        results = [name.strip() for name in watched.split("=")[0].split(",")]
        outputs = ", ".join(name for name in results if name != '""')
        after = ""
        # A result named t is not an output of the model, which would be copied.
        if outputs == "t":
            outputs, after = "y", "y = Neg(t)"
        text = f"""<ir_version: 10, opset_import: ["": {self.opset}, "com.microsoft": 1]>
          g ({self.inputs}) => ({outputs}) {f"<{self.constants}>" if self.constants else ""} {{
          {" ".join(before)} [probe] {watched} {after} }}"""
        return text.replace("$n*x", ", ".join(["x"] * units)).replace("$n", str(units))


def integers(name: str, *values: int) -> str:
    return f"int64[{len(values)}] {name} = {{{', '.join(map(str, values))}}}"


IMAGE = "float[2, 4, 8, 8] x"
HALF_IMAGE = "float16[2, 4, 8, 8] x"
NINE_AXES = "float[2, 2, 2, 2, 2, 2, 2, 2, 2] x"


def movement() -> list[Probe]:
    many = ", ".join(f"y{i}" for i in range(40))
    rows = "float[4, 8] x, int64[2, 1] i, float[2, 8] u"
    return [
        Probe("one-kernel", IMAGE, "y = Relu(x)"),
        Probe("no-kernel", IMAGE, "t = Flatten(x)"),
        Probe("view-as-output", IMAGE, "y = Flatten(x)"),
        Probe("concat-uneven", "float[2, 3] x, float[2, 5] z", "y = Concat<axis = 1>(x, z)"),
        Probe("concat-many", IMAGE, f"y = Concat<axis = 1>({', '.join(['x'] * 40)})"),
        Probe("split-uneven", IMAGE, "y, z = Split<axis = 1>(x, s)", integers("s", 1, 3)),
        Probe("split-three", IMAGE, "y, z, w = Split<axis = 3>(x, s)", integers("s", 4, 2, 2)),
        Probe("split-many", "float[2, 80, 3] x", f"{many} = Split<axis = 1>(x)"),
        Probe("expand-same-size", IMAGE, "y = Expand(x, s)", integers("s", 1, 2, 4, 8, 8)),
        Probe("gather-nd", "float[4, 8] x, int64[2, 1] i", "y = GatherND(x, i)"),
        Probe("scatter", rows, "y = ScatterND(x, i, u)"),
        Probe(
            "scatter-slices",
            "float[4, 8192] x, int64[2, 1] i, float[2, 8192] u",
            "y = ScatterND(x, i, u)",
            slow_kernel="_ScatterNDKernel",
        ),
        Probe(
            "one-hot", "int64[4] x", "y = OneHot(x, d, v)", "int64 d = {3}, float[2] v = {0, 1}", 11
        ),
        Probe(
            "sequence-insert",
            IMAGE,
            "s = SequenceConstruct($n*x)\ny = SequenceInsert(s, x)",
        ),
        Probe("sequence-construct", IMAGE, "y = SequenceConstruct($n*x)"),
        Probe(
            "sequence-concat",
            IMAGE,
            "s = SequenceConstruct($n*x)\ny = ConcatFromSequence<axis = 0>(s)",
        ),
    ]


def resizing() -> list[Probe]:
    def resize(path: str, x: str, scales: str, mode: str = "nearest") -> Probe:
        constant = f"float[{scales.count(',') + 1}] s = {{{scales}}}"
        slow_kernel = "_ResizeNearestKernel<" if "nearest" in path else ""
        return Probe(path, x, f'y = Resize<mode = "{mode}">(x, "", s)', constant, 17, slow_kernel)

    return [
        resize("resize", IMAGE, "1, 1, 2, 2", "linear"),
        resize("resize-nearest-3-axes", "float[1, 2, 4, 4, 4] x", "1, 1, 2, 2, 2"),
        resize("resize-nearest-any-axes", IMAGE, "2, 2, 2, 2"),
    ]


def reductions() -> list[Probe]:
    def reduce(path: str, op: str, axis: int, x: str = IMAGE, slow_kernel: str = "") -> Probe:
        if op == "ReduceSum":
            return Probe(path, x, "y = ReduceSum(x, a)", integers("a", axis), 17, slow_kernel)
        return Probe(path, x, f"y = {op}<axes = [{axis}]>(x)", slow_kernel=slow_kernel)

    cudnn = "cudnnReduceTensor"
    probes = []
    for name, op in {"sum": "ReduceSum", "mean": "ReduceMean"}.items():
        probes += [
            reduce(f"{name}-first-axes", op, 0),
            reduce(f"{name}-last-axes", op, 3),
            reduce(f"{name}-long-last-axes", op, 1, "float[2, 4096] x"),
        ]
    return [
        *probes,
        reduce("squares-first-axes", "ReduceSumSquare", 0),
        reduce("squares-last-axes", "ReduceSumSquare", 3),
        reduce("squares-middle-axes", "ReduceSumSquare", 1, slow_kernel=cudnn),
        reduce("sum-middle-axes", "ReduceSum", 1, slow_kernel=cudnn),
        reduce("sum-integers", "ReduceSum", 1, "int32[2, 4, 8] x", cudnn),
        reduce("reduce", "ReduceMax", 1, slow_kernel=cudnn),
        reduce("reduce-integers", "ReduceMax", 1, "int32[2, 4, 8] x", cudnn),
        reduce("log-sum", "ReduceLogSum", 1, slow_kernel=cudnn),
        reduce("log-sum-exp", "ReduceLogSumExp", 1, slow_kernel=cudnn),
        Probe("arg-last-axis", IMAGE, "y = ArgMax<axis = 3>(x)", slow_kernel=cudnn),
        Probe("arg-inner-axis", IMAGE, "y = ArgMax<axis = 1>(x)", slow_kernel=cudnn),
        Probe("softmax-inner-axis", IMAGE, "y = Softmax<axis = 1>(x)"),
        Probe(
            "cumsum-long",
            "float[2, 4096] x",
            "y = CumSum(x, a)",
            "int64 a = {1}",
            slow_kernel="_CumSumKernel",
        ),
        Probe("pairwise", "float[2, 4] x, float[4] z", "y = Max($n*x, z)"),
        Probe("top-k-long", "float[4, 50000] x", "y, i = TopK(x, k)", integers("k", 100)),
        Probe(
            "cumsum-long-integers",
            "int64[2, 4096] x",
            "y = CumSum(x, a)",
            "int64 a = {1}",
            slow_kernel="_CumSumKernel",
        ),
    ]


def layers() -> list[Probe]:
    def instance_norm(path: str, dtype: str, shape: str, slow_kernel: str = "") -> Probe:
        inputs = f"{dtype}[{shape}] x, {dtype}[4] s"
        return Probe(path, inputs, "y = InstanceNormalization(x, s, s)", slow_kernel=slow_kernel)

    def recurrent(direction: str) -> Probe:
        count = 2 if direction == "bidirectional" else 1
        weights = f"float[{count}, 4, 1] w = {{{', '.join(['1'] * 4 * count)}}}"
        call = f'y = LSTM<hidden_size = 1, direction = "{direction}">(x, w, w)'
        return Probe(f"recurrent-{direction}", "float[5, 2, 1] x", call, weights)

    packed = "float16[{}, 256] x, uint8[64, 8, 16] w, float16[512] s"
    nbits = "y = com.microsoft.MatMulNBits<K = 256, N = 64, bits = 4, block_size = 32>(x, w, s)"
    bnb4 = "y = com.microsoft.MatMulBnb4<K = 256, N = 64, block_size = 64, quant_type = 1>(x, w, s)"
    return [
        Probe("convolution-bias", f"{IMAGE}, float[4, 4, 1, 1] w, float[4] b", "y = Conv(x, w, b)"),
        Probe(
            "deformable-convolution",
            f"{IMAGE}, float[4, 4, 1, 1] w, float[2, 2, 8, 8] o",
            "y = DeformConv(x, w, o)",
            opset=19,
        ),
        Probe("gemm-bias", "float[2, 4] x, float[4, 4] w, float[4] b", "y = Gemm(x, w, b)"),
        Probe("matmul-broadcast", "float[2, 1, 4, 4] x, float[3, 4, 4] w", "y = MatMul(x, w)"),
        Probe("matmul-integer", "int8[4, 16] x, int8[16, 8] w", "y = MatMulInteger(x, w)"),
        Probe(
            "matmul-integer-zero-points",
            "int8[4, 16] x, int8[16, 8] w",
            "y = MatMulInteger(x, w, z, z)",
            "int8 z = {1}",
        ),
        Probe("matmul-packed-row", packed.format(1), nbits),
        Probe("matmul-packed-rows", packed.format(64), nbits),
        Probe(
            "matmul-bnb4",
            "float16[4, 256] x, uint8[8192] w, float16[256] s",
            bnb4,
            slow_kernel="kDequantizeBlockwise",
        ),
        Probe(
            "matmul-bnb4-row",
            "float16[1, 256] x, uint8[8192] w, float16[256] s",
            bnb4,
            slow_kernel="kgemm_4bit_inference_naive",
        ),
        Probe("einsum-1", IMAGE, 'y = Einsum<equation = "abcd->abdc">(x)'),
        Probe("einsum-2", IMAGE, 'y = Einsum<equation = "abcd,abde->abce">(x, x)'),
        Probe("einsum-3", IMAGE, 'y = Einsum<equation = "abcd,abde,abef->abcf">(x, x, x)'),
        Probe("inverse", IMAGE, "y = com.microsoft.Inverse(x)"),
        Probe(
            "batch-norm-half",
            f"{HALF_IMAGE}, float16[4] s",
            "y = BatchNormalization(x, s, s, s, s)",
        ),
        instance_norm("instance-norm", "float", "1, 4, 8, 8"),
        instance_norm("instance-norm-half", "float16", "1, 4, 8, 8"),
        instance_norm("instance-norm-batch", "float", "2, 4, 8, 8"),
        Probe(
            "group-norm",
            "float[1, 4, 4, 32] x, float[32] s",
            "y = com.microsoft.GroupNorm<activation = 0, groups = 4>(x, s, s)",
        ),
        Probe(
            "embed-layer-norm",
            "int32[2, 4] x, float[9, 8] e, float[8] s",
            'y, m = com.microsoft.EmbedLayerNormalization(x, "", e, e, "", s, s, x)',
        ),
        recurrent("forward"),
        recurrent("reverse"),
        recurrent("bidirectional"),
    ]


def grouped_attention(path: str, bias: str = "") -> Probe:
    inputs = "float16[1, 8, 256] q, float16[1, 8, 128] k"
    call = (
        'com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(q, k, k, "", "", l, n'
    )
    return Probe(
        path,
        inputs + (", float16[1, 1, 8, 8] b" if bias else ""),
        f"y, pk, pv = {call}{bias})",
        "int32[1] l = {7}, int32 n = {8}",
        unlike="grouped-attention" if bias else "",
    )


def attention() -> list[Probe]:
    probes = [grouped_attention("grouped-attention")]
    for suffix, dtype in {"": "float", "-half": "float16"}.items():
        heads = f"{dtype}[2, 4, 64, 64] x"
        flat = f"{dtype}[2, 64, 256] x"
        weights = f"{flat}, {dtype}[256, 768] w, {dtype}[768] b, int32[2] m"
        probes += [
            Probe(f"attention{suffix}", heads, "y = Attention(x, x, x)", opset=23),
            Probe(
                f"attention-mask{suffix}",
                f"{heads}, bool[64, 64] m",
                "y = Attention(x, x, x, m)",
                opset=23,
            ),
            Probe(
                f"attention-flat{suffix}",
                flat,
                "y = Attention<q_num_heads = 4, kv_num_heads = 4>(x, x, x)",
                opset=23,
            ),
            Probe(
                f"projected-attention{suffix}",
                weights,
                "y = com.microsoft.Attention<num_heads = 4>(x, w, b, m)",
            ),
            Probe(
                f"multi-head-attention{suffix}",
                flat,
                "y = com.microsoft.MultiHeadAttention<num_heads = 4>(x, x, x)",
            ),
        ]
    return probes


def read_backs() -> list[Probe]:
    boxes = "float[1, 100, 4] b, float[1, $n, 100] s"
    limits = "int64[1] most = {10}, float[1] overlap = {0.5}"
    return [
        Probe("non-zero", IMAGE, "y = NonZero(x)"),
        Probe("compress", "float[4, 2] x, bool[4] c", "y = Compress<axis = 0>(x, c)"),
        Probe("suppression", boxes, "y = NonMaxSuppression(b, s, most, overlap)", limits),
        Probe(
            "suppression-threshold",
            boxes,
            "y = NonMaxSuppression(b, s, most, overlap, least)",
            limits + ", float[1] least = {0.2}",
        ),
    ]


def limits() -> list[Probe]:
    """The table shows in which releases each of these fails."""
    other_nine = "float[2, 1, 2, 1, 2, 1, 2, 1, 2] z"
    blocks = "float[3, 2] s, uint8[3, 2] z"
    return [
        Probe("axes-broadcast", f"{NINE_AXES}, {other_nine}", "y = Add(x, z)"),
        Probe("axes-transpose", NINE_AXES, "y = Transpose(x)"),
        Probe("axes-pad", NINE_AXES, "y = Pad(x, p)", integers("p", *[1] * 18)),
        Probe("axes-tile", NINE_AXES, "y = Tile(x, r)", integers("r", *[2] * 9)),
        Probe(
            "axes-gather-elements",
            "float[3, 3, 3, 3, 3, 3, 3, 3, 3] x, int64[2, 2, 2, 2, 2, 2, 2, 2, 2] i",
            "y = GatherElements<axis = 4>(x, i)",
        ),
        Probe("attention-batch", "float[70000, 2, 1, 8] x", "y = Attention(x, x, x)", opset=23),
        Probe(
            "contrib-attention-batch",
            "float[70000, 1, 8] x",
            "y = com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, x)",
        ),
        Probe(
            "attention-scores-output",
            IMAGE,
            'y, "", "", s = Attention<qk_matmul_output_mode = 2>(x, x, x)',
            opset=23,
        ),
        grouped_attention("grouped-attention-bias", ', "", "", "", b'),
        Probe(
            "batch-norm-training",
            f"{IMAGE}, float[4] s",
            "y, m, v = BatchNormalization<training_mode = 1>(x, s, s, s, s)",
        ),
        Probe(
            "recurrent-batch-first",
            "float[2, 5, 4] x, float[1, 8, 4] w, float[1, 8, 2] r",
            "y = LSTM<hidden_size = 2, layout = 1>(x, w, r)",
        ),
        Probe(
            "quantize-blocks",
            f"float[3, 4] x, {blocks}",
            "y = QuantizeLinear<axis = 1, block_size = 2>(x, s, z)",
            opset=21,
        ),
        Probe(
            "dequantize-blocks",
            f"uint8[3, 4] x, {blocks}",
            "y = DequantizeLinear<axis = 1, block_size = 2>(x, s, z)",
            opset=21,
        ),
        Probe(
            "scatter-reduction-type",
            "int64[4, 4] x, int64[2, 4] u",
            'y = ScatterND<reduction = "add">(x, i, u)',
            "int64[2, 1] i = {0, 1}",
            opset=18,
        ),
        Probe(
            "zero-point-vector",
            "int8[4, 16] x, int8[16, 8] w, int8[8] z",
            'y = MatMulInteger(x, w, "", z)',
        ),
        Probe(
            "grid-sample-volume",
            "float[1, 2, 4, 4, 4] x, float[1, 4, 4, 4, 3] g",
            "y = GridSample(x, g)",
        ),
    ]


def all_probes() -> list[Probe]:
    groups = (movement, resizing, reductions, layers, attention, read_backs, limits)
    return [probe for group in groups for probe in group()]
