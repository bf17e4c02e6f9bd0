"""What the placement oracle makes of a model."""

import json
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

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


def place(model: Path) -> Placed | None:
    """None if ONNX Runtime refuses it."""
    lines = subprocess.run([ORACLE, model], capture_output=True, text=True).stdout
    answer = json.loads(lines or "{}")
    if "cuda_nodes" not in answer:
        return None
    return Placed(
        Counter(node["op_type"] for node in answer["cuda_nodes"]),
        len(answer["cpu_nodes"]),
        len(answer["copies"]),
    )
