"""What the recorder adds to a run, beside the same loop without it, and what a long recording holds."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from harness import print_table

ROUNDS = 5
TIMED_RUNS = 20_000
# The number of inputs, whether their shapes change on every run, and whether they are bound.
LOOPS = {
    "1 input": (1, False, False),
    "1 input, a new shape on every run": (1, True, False),
    "8 inputs": (8, False, False),
    "32 inputs": (32, False, False),
    "1 input, bound anew for each run": (1, False, True),
}


def make_session(inputs: int) -> ort.InferenceSession:
    names = [f"x{i}" for i in range(inputs)]
    declared = ", ".join(f"float[n] {name}" for name in names)
    text = f'<ir_version: 8, opset_import: ["": 17]> g ({declared}) => (y) {{ y = Sum({", ".join(names)}) }}'
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    return ort.InferenceSession(onnx.parser.parse_model(text).SerializeToString(), options)


def run_loop(name: str, runs: int) -> dict[str, float]:
    inputs, changes, binds = LOOPS[name]
    session = make_session(inputs)
    values = np.ones(1000, np.float32)
    sizes = range(1, 1000) if changes else [4]
    feed_sets = [{f"x{i}": values[:size] for i in range(inputs)} for size in sizes]
    binding = session.io_binding()
    binding.bind_output("y")

    start = time.perf_counter()
    for step in range(runs):
        feeds = feed_sets[step % len(feed_sets)]
        if binds:
            binding.bind_cpu_input("x0", feeds["x0"])
            session.run_with_iobinding(binding)
        else:
            session.run(None, feeds)
    seconds = time.perf_counter() - start

    settings = json.loads(os.environ.get("ORTDIAG_RECORD", "{}"))
    return {
        "microseconds": 1e6 * seconds / runs,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3,
        "spool_mb": megabytes_in(Path(settings["spool"])) if settings else 0,
    }


def megabytes_in(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*")) / 1e6


def measure(start: list[str], name: str, runs: int) -> dict[str, float]:
    command = [*start, sys.executable, __file__, "--loop", name, f"--runs={runs}"]
    figures: dict[str, float] = json.loads(
        subprocess.check_output(command, stderr=subprocess.DEVNULL)
    )
    return figures


def compare_times(recorded: list[str]) -> None:
    rows = []
    for name in LOOPS:
        rounds = [
            [measure(start, name, TIMED_RUNS)["microseconds"] for start in ([], recorded)]
            for _ in range(ROUNDS)
        ]
        plain, with_recorder = (statistics.median(times) for times in zip(*rounds, strict=True))
        rows.append([name, f"{plain:.1f}", f"{with_recorder:.1f}", f"{with_recorder - plain:.1f}"])
    print_table("Microseconds per run", ["loop", "plain", "recorded", "added"], rows)


def compare_sizes(recorded: list[str], folder: Path) -> None:
    name = "1 input, a new shape on every run"
    rows = []
    for runs in (10_000, 1_000_000):
        plain = measure([], name, runs)
        with_recorder = measure(recorded, name, runs)
        sizes = [
            plain["peak_mb"],
            with_recorder["peak_mb"],
            with_recorder["spool_mb"],
            megabytes_in(folder),
        ]
        rows.append([f"{runs:,}", *(f"{size:.1f}" for size in sizes)])
    print_table(
        "Megabytes",
        ["runs", "memory, plain", "memory, recorded", "temporary files", "the folder"],
        rows,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ortdiag", nargs="?", default="build/ortdiag")
    parser.add_argument("--loop", choices=LOOPS, help="only run that loop, and print its figures")
    parser.add_argument("--runs", type=int, default=TIMED_RUNS)
    args = parser.parse_args()
    if args.loop:
        print(json.dumps(run_loop(args.loop, args.runs)))
        return
    with tempfile.TemporaryDirectory() as folder:
        recorded = [args.ortdiag, "record", "-o", folder, "--"]
        compare_times(recorded)
        compare_sizes(recorded, Path(folder))


if __name__ == "__main__":
    main()
