"""How the time of diagnose and rewrite grows with ten times the graph, in several shapes of graph."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from harness import print_table
from scale import Meter

Graph = tuple[
    list[str], list[str], list[str]
]  # The inputs, the outputs and the nodes, as ONNX text.


def in_series(block: str, count: int) -> Graph:
    """In the block, # stands for its number and @ for its result."""
    nodes = [block.replace("#", str(i)).replace("@", f"t{i + 1}") for i in range(count)]
    return ["float[N, 8] t0"], [f"t{count}"], nodes


def many_inputs(nodes: int) -> Graph:
    numbers = range(nodes)
    inputs = [f"float[rows{i}, 8] x{i}" for i in numbers]
    return inputs, [f"y{i}" for i in numbers], [f"y{i} = Relu(x{i})" for i in numbers]


def fan_out(nodes: int) -> Graph:
    branches = [f"t{i} = Add(x, w{i})" for i in range(nodes)]
    joined = ", ".join(f"t{i}" for i in range(nodes))
    return ["float[N, 8] x"], ["y"], [*branches, f"y = Concat<axis = 1>({joined})"]


SHAPES: dict[str, Callable[[int], Graph]] = {
    "chain": lambda nodes: in_series("a# = Add(t#, w#)  @ = Tanh(a#)", nodes // 2),
    "many inputs": many_inputs,
    "fan-out": fan_out,
    "fallbacks": lambda nodes: in_series("a# = Atanh(t#)  @ = Neg(a#)", nodes // 2),
    "shape arithmetic": lambda nodes: in_series(
        "s# = Shape(t#)  a# = Tanh(t#)  r# = Reshape(a#, s#)  @ = Neg(r#)", nodes // 4
    ),
    "data-dependent sizes": lambda nodes: in_series(
        "z# = NonZero(t#)  s# = Shape<start = 1>(z#)  c# = Cast<to = 1>(s#)  @ = Add(t#, c#)",
        nodes // 4,
    ),
}


def save(graph: Graph, path: Path) -> Path:
    inputs, outputs, nodes = graph
    header = f'<ir_version: 10, opset_import: ["": 18]> g ({", ".join(inputs)}) => ({", ".join(outputs)})'
    model = onnx.parser.parse_model(f"{header} {{ {' '.join(nodes)} }}")
    for name in (name for node in model.graph.node for name in node.input if name.startswith("w")):
        values = np.arange(8, dtype=np.float32) + int(name[1:])
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the ortdiag to measure")
    parser.add_argument("--nodes", type=int, nargs="+", default=[500, 5_000, 50_000])
    parser.add_argument(
        "--shape", choices=SHAPES, action="append", help="only this shape; may be repeated"
    )
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    meter = Meter(args.repeats, cpu_time=True)

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in args.shape or SHAPES:
            models = [
                save(SHAPES[name](nodes), Path(folder, f"{nodes}.onnx")) for nodes in args.nodes
            ]
            row = [name]
            for words in (["diagnose"], ["rewrite", "--no-verify", "--dry-run"]):
                commands = [[args.program, *words, model] for model in models]
                seconds = [
                    min(meter.once(command).seconds for _ in range(args.repeats))
                    for command in commands
                ]
                row.append(", ".join(f"{time:.2f}" for time in seconds))
            rows.append(row)
    sizes = ", ".join(f"{nodes:,}" for nodes in args.nodes)
    print_table(
        f"CPU seconds at {sizes} nodes", ["graph", "`diagnose`", "`rewrite --no-verify`"], rows
    )


if __name__ == "__main__":
    main()
