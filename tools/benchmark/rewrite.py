"""`ortdiag rewrite` beside onnxsim, onnxslim and onnxscript: what each leaves, by the oracle, and how long it takes."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import onnx
from harness import print_table

TOOLS = Path(__file__).resolve().parent.parent
sys.path.append(str(TOOLS))
from check_rewrite import faults, find_models, load  # noqa: E402

PEERS = {
    "onnxsim": "import onnxsim; simplify = lambda model: onnxsim.simplify(model)[0]",
    "onnxslim": "from onnxslim import slim as simplify",
    "onnxscript": "from onnxscript.optimizer import optimize as simplify",
}
# One process takes all the models, and prints the seconds that each took, its imports left out.
PEER_LOOP = """
import onnx, sys, time
for source, target in zip(sys.argv[1::2], sys.argv[2::2]):
    start = time.perf_counter()
    try:
        onnx.save(simplify(onnx.load(source)), target)
        print("seconds", time.perf_counter() - start, flush=True)
    except Exception:
        pass
"""
PlacementCounts = tuple[int, int]  # Copies, CPU nodes.


def run_peer(name: str, jobs: list[tuple[Path, Path]], timeout: float) -> float | None:
    """The seconds that the last model took."""
    command = [
        sys.executable,
        "-c",
        PEERS[name] + PEER_LOOP,
        *(str(path) for job in jobs for path in job),
    ]
    try:
        lines = subprocess.run(
            command, capture_output=True, text=True, timeout=timeout, check=False
        ).stdout
    except subprocess.TimeoutExpired:
        return None
    times = [float(line.split()[1]) for line in lines.splitlines() if line.startswith("seconds ")]
    return times[-1] if times else None


def run_ortdiag(program: Path, source: Path, target: Path, *flags: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [program, "rewrite", source, "-o", target, *flags], stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - start


def ask_oracle(models: list[Path]) -> dict[str, PlacementCounts]:
    command = [str(TOOLS / "oracle/ort-placement"), *map(str, models)]
    lines = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=False
    ).stdout.splitlines()
    counts = {}
    for answer in (answer for answer in map(json.loads, lines) if "error" not in answer):
        model = next(path for path in models if path.name == answer["model"])
        on_cpu = (
            onnx.load(model).graph.node if answer["cpu_nodes"] == "all" else answer["cpu_nodes"]
        )
        counts[model.name] = (len(answer["copies"]), len(on_cpu))
    return counts


def compare_results(program: Path, folders: list[Path], left_out: list[str], scratch: Path) -> None:
    described: dict[str, Any] = {}
    for folder in ("original", "ortdiag", *PEERS):
        (scratch / folder).mkdir()
    for model, inputs in find_models(folders):
        described[name := f"{model.stem}.onnx"] = inputs
        onnx.save(load(model), scratch / "original" / name)
        run_ortdiag(program, scratch / "original" / name, scratch / "ortdiag" / name)
    for peer in PEERS:
        run_peer(
            peer, [(scratch / "original" / name, scratch / peer / name) for name in described], 1800
        )

    counts = {"original": ask_oracle(sorted((scratch / "original").iterdir()))}
    for tool in ("ortdiag", *PEERS):
        # The peers refine the outputs' declared shapes, which is no fault.
        correct = [
            path
            for path in sorted((scratch / tool).iterdir())
            if not set(
                faults(load(scratch / "original" / path.name), load(path), described[path.name])
            )
            - ({"the inputs changed", "the outputs changed"} if tool in PEERS else set())
        ]
        counts[tool] = ask_oracle(correct)

    rows = []
    behind = []
    for name, before in counts["original"].items():
        results = [counts[tool].get(name) for tool in ("ortdiag", *PEERS)]
        if results[0] is None or any(
            peer is not None and peer < results[0] for peer in results[1:]
        ):
            behind.append(name)
        rows.append(
            [
                Path(name).stem,
                *("{}, {}".format(*found) if found else "failed" for found in (before, *results)),
            ]
        )
    counted = [name for name in counts["original"] if Path(name).stem not in left_out]
    totals = [
        [sum(tool.get(name, counts["original"][name])[i] for name in counted) for i in range(2)]
        for tool in counts.values()
    ]
    rows.append(
        [
            "total" + "".join(f", but for {name}" for name in left_out),
            *("{}, {}".format(*t) for t in totals),
        ]
    )
    print_table("Copies, CPU nodes", ["model", *counts], rows)
    print(f"\nA peer leaves less on: {', '.join(behind) or 'no model'}")


def compare_speed(program: Path, model: Path, timeout: float, scratch: Path) -> None:
    ours = min(run_ortdiag(program, model, scratch / "large.onnx", "--no-verify") for _ in range(3))
    rows = [["ortdiag rewrite --no-verify", f"{ours:.2f}", "1"]]
    for peer in PEERS:
        seconds = run_peer(peer, [(model, scratch / "large.onnx")], timeout)
        rows.append(
            [peer, f"{seconds:.2f}", f"{seconds / ours:.1f}"]
            if seconds
            else [peer, "no result", ""]
        )
    print_table(
        f"{len(onnx.load(model).graph.node)} nodes", ["tool", "seconds", "times ours"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folders", type=Path, nargs="*", help="of models to compare the results on")
    parser.add_argument(
        "--leave-out", action="append", default=[], help="a model to keep out of the total"
    )
    parser.add_argument("--large", type=Path, help="a model to compare the speed on")
    parser.add_argument(
        "--timeout", type=float, default=120, help="for each peer on that model, in seconds"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.folders:
            compare_results(args.program, args.folders, args.leave_out, Path(scratch))
        if args.large:
            compare_speed(args.program, args.large, args.timeout, Path(scratch))


if __name__ == "__main__":
    main()
