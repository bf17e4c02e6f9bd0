"""Add releases of ONNX Runtime to src/placement/tables/paths.tsv, or renew them, from the launch oracle."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tools"))

from add_release import TABLES, update  # noqa: E402

from kernel_paths.probes import Probe, all_probes  # noqa: E402

Answer = dict[str, Any]


def ask_oracle(oracle: Path, version: str, models: Path) -> dict[str, Answer]:
    """By the name of each model in the folder."""
    find_python = [str(ROOT / "tools/mock-gpu"), "sh", "-c", "command -v python"]
    environment = os.environ | {"ORT_VERSION": version, "ORT_DISABLE_TELEMETRY": "1"}
    python = subprocess.check_output(find_python, env=environment, text=True).strip()
    command = [
        python,
        "-B",
        str(ROOT / "tools/kernel_paths/ask_oracle.py"),
        str(oracle),
        str(models),
    ]
    # The probes that are meant to fail fill the standard error.
    lines = subprocess.run(
        command, env=environment, text=True, capture_output=True, check=True
    ).stdout.splitlines()
    return {answer["model"]: answer for answer in map(json.loads, lines)}


def file_name(path: str, units: int) -> str:
    return f"{path}-{units}.onnxtxt"


def watched_node(answer: Answer) -> Answer | None:
    """None unless it ran on CUDA as one node."""
    nodes = [node for node in answer.get("nodes", []) if node["name"] == "probe"]
    return nodes[0] if nodes and nodes[0]["device"] == "cuda" else None


def has_no_kernel(answer: Answer) -> bool:
    """Whether the release refuses the model itself, as for its opset."""
    is_kernels_own = (
        "during initialization" in answer["error"] and "is not set" not in answer["error"]
    )
    return answer["stage"] == "session" and not is_kernels_own


def row(probe: Probe, by_file: dict[str, Answer]) -> str | None:
    """The path, its state, and for launches, uploads, downloads and waits a fixed count and one for each unit."""
    answers = [by_file[file_name(probe.path, units)] for units in probe.units]
    if "error" in answers[0]:
        return None if has_no_kernel(answers[0]) else f"{probe.path}\tfails"
    nodes = [node for answer in answers if (node := watched_node(answer))]
    if not nodes:
        return None
    if probe.unlike and nodes[0] == watched_node(by_file[file_name(probe.unlike, 0)]):
        return f"{probe.path}\tfails"
    names = [call["name"] for call in nodes[0]["calls"]]
    is_slow = probe.slow_kernel and any(probe.slow_kernel in name for name in names)
    fields = [probe.path, "slow" if is_slow else "runs"]
    for kind in ("launches", "host_to_device", "device_to_host", "waits"):
        counts = [node["totals"].get(kind, 0) for node in nodes]
        for_each = (counts[-1] - counts[0]) // max(probe.units[-1] - probe.units[0], 1)
        fields += [str(counts[0] - for_each * probe.units[0]), str(for_each)]
    return "\t".join(fields)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("oracle", type=Path, help="the folder that holds ort-launches")
    parser.add_argument("versions", nargs="+", help="of onnxruntime-gpu, from 1.19 on")
    args = parser.parse_args()
    probes = all_probes()
    with tempfile.TemporaryDirectory() as folder:
        for probe in probes:
            for units in probe.units:
                Path(folder, file_name(probe.path, units)).write_text(probe.text(units))
        for version in args.versions:
            answers = ask_oracle(args.oracle, version, Path(folder))
            rows = {probe.path: row(probe, answers) for probe in probes}
            found = {text for text in rows.values() if text}
            update(TABLES / "paths.tsv", int(version.split(".")[1]), found)
            absent = [path for path, text in rows.items() if not text]
            print(f"{version}: {len(found)} paths; not on CUDA: {', '.join(absent) or 'none'}")


if __name__ == "__main__":
    main()
