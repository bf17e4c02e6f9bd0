"""What the placement oracle makes of a model."""

import json
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import onnx

ORACLE = Path(__file__).resolve().parents[1] / "oracle/ort-placement"
WITHOUT_KERNEL = {"Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity", "Shape", "Size"}


@dataclass(frozen=True)
class Placed:
    types: Counter[str]  # Of the nodes on CUDA.
    cpu_nodes: int
    copies: int

    @property
    def kernel_nodes(self) -> int:
        return sum(
            count
            for name, count in self.types.items()
            if name not in WITHOUT_KERNEL and not name.startswith("Memcpy")
        )

    def __str__(self) -> str:
        return f"{self.kernel_nodes} / {self.cpu_nodes} / {self.copies}"


def saved_types(model: Path) -> Counter[str]:
    """The log names no node if all are on one device, so they are read from the saved graph."""
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "placed.onnx")
        subprocess.run([ORACLE, model, "--save", saved], capture_output=True, check=True)
        return Counter(
            node.op_type for node in onnx.load(saved, load_external_data=False).graph.node
        )


def place(model: Path) -> Placed | None:
    """None if ONNX Runtime refuses it."""
    lines = subprocess.run([ORACLE, model], capture_output=True, text=True).stdout
    answer = json.loads(lines or "{}")
    if "cuda_nodes" not in answer:
        return None
    if answer["cuda_nodes"] == "all":
        return Placed(saved_types(model), 0, 0)
    types = Counter(node["op_type"] for node in answer["cuda_nodes"])
    return Placed(types, len(answer["cpu_nodes"]), len(answer["copies"]))
