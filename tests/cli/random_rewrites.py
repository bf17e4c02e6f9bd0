"""Rewrites random models, and runs both at sizes that the verifier did not choose.

For a long run: python tests/cli/random_rewrites.py build/ortdiag FIRST_SEED COUNT
"""

import collections
import concurrent.futures
import ctypes
import faulthandler
import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from random_models import random_model

LEVELS = (ort.GraphOptimizationLevel.ORT_DISABLE_ALL, ort.GraphOptimizationLevel.ORT_ENABLE_ALL)
SIZES = {"N": [0, 1, 1, 2, 4, 5, 6], "L": [0, 1, 2, 3, 5, 6, 8, 9, 13, 22, 37, 43, 50]}
RUNS = 8
# The contrib GroupNorm would not run here.
FUSED = ["--fuse", "--groupnorm=portable"]
# Concat skips an empty input whose other axes do not fit, and leaves that part of its result
# unwritten. A run of the original on memory that is filled with a huge number shows that.
POISONED = "poisoned"
M_PERTURB = -6


def run_all(path, level, feed_sets):
    """Each run's outputs, or None if it fails. A fork runs them, since a few crash ONNX Runtime."""
    results = []
    while len(results) < len(feed_sets):
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            run_in_child(path, level, feed_sets[len(results) :], writer)
        os.close(writer)
        with os.fdopen(reader, "rb") as pipe:
            while pipe.peek(1):
                results.append(pickle.load(pipe))
        if os.waitpid(child, 0)[1] != 0:
            results.append(None)
    return results


def run_in_child(path, level, feed_sets, writer):
    try:
        faulthandler.disable()
        os.close(2)
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = LEVELS[0] if level is POISONED else level
        if level is POISONED:
            options.enable_cpu_mem_arena = options.enable_mem_reuse = options.enable_mem_pattern = (
                False
            )
            ctypes.CDLL(None).mallopt(M_PERTURB, 0x80)
        session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
        for feeds in feed_sets:
            try:
                outputs = session.run(None, feeds)
            except Exception:
                outputs = None
            os.write(writer, pickle.dumps(outputs))
        os._exit(0)
    finally:
        os._exit(1)


def make_feed_sets(model, summary, random):
    never_empty = re.findall(
        r"\b[NL]\b", " ".join(s for s in summary["assumptions"] if "not 0" in s)
    )

    has_equal_namesakes = any("of one name are equal" in s for s in summary["assumptions"])

    def draw(name):
        return int(random.choice([size for size in SIZES[name] if size or name not in never_empty]))

    feed_sets = []
    for _ in range(RUNS):
        shared = {name: draw(name) for name in SIZES}
        shapes = {}
        for value in model.graph.input:
            differs = random.random() < 0.3 and not has_equal_namesakes
            sizes = {name: draw(name) for name in SIZES} if differs else shared
            dims = value.type.tensor_type.shape.dim
            shapes[value.name] = [sizes.get(dim.dim_param, dim.dim_value) for dim in dims]
        is_fixed = not any(dim.dim_param for dim in model.graph.input[0].type.tensor_type.shape.dim)
        if is_fixed or shapes not in summary["verification"]["runs"]:
            feeds = {name: random.uniform(-1, 1, shape) for name, shape in shapes.items()}
            feed_sets.append({name: value.astype(np.float32) for name, value in feeds.items()})
    return feed_sets


def agree(wanted, got):
    def are_close(a, b):
        limit = 1e-3 * np.abs(a[np.isfinite(a)]).max(initial=1e-3)
        return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=limit, equal_nan=True)

    return got is not None and all(map(are_close, wanted, got))


def crashes_onnxruntime(program, original, rewriting):
    if "crashed while it optimized" not in rewriting.stderr:
        return False
    return subprocess.run([program, "diagnose", original], capture_output=True).returncode == 2


def check(program, seed):
    """Gives the summary, which is None if the model runs on nothing, the faults, and the number of runs."""
    model = random_model(seed)
    flags = [["--ort=1.22"], ["--for-cuda-graph"], ["--assume-nothing"], [], FUSED][seed % 5]
    with tempfile.TemporaryDirectory() as folder:
        original, result = Path(folder, "original.onnx"), Path(folder, "result.onnx")
        onnx.save(model, original)
        command = [program, "rewrite", original, "-o", result, "--json=-", *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        if "the original model does not run here" in done.stderr or crashes_onnxruntime(
            program, original, done
        ):
            return None, [], 0
        if done.returncode:
            return None, [f"exit {done.returncode}: {done.stderr.strip()}"], 0
        summary = json.loads(done.stdout)
        feed_sets = make_feed_sets(model, summary, np.random.default_rng(seed))
        before = [run_all(original, level, feed_sets) for level in LEVELS]
        poisoned = run_all(original, POISONED, feed_sets)
        before[0] = [
            plain if plain and agree(plain, other) else None
            for plain, other in zip(before[0], poisoned, strict=True)
        ]
        after = [run_all(result, level, feed_sets) for level in LEVELS]
    faults, runs = [], 0
    for level, name in enumerate(["off", "on"]):
        for feeds, plain, wanted, got in zip(
            feed_sets, before[0], before[level], after[level], strict=True
        ):
            # ONNX Runtime's optimizers can break the original, which then gives nothing to hold to.
            if plain is None or not agree(plain, wanted):
                continue
            runs += 1
            if not agree(wanted, got) and not agree(plain, got):
                shapes = [value.shape for value in feeds.values()]
                faults.append(
                    f"{'fails' if got is None else 'differs'} at {shapes}, optimizers {name}"
                )
    return summary, faults, runs


def main(program, first, count):
    seeds = range(int(first), int(first) + int(count))
    totals, fired = collections.Counter(), collections.Counter()
    with concurrent.futures.ProcessPoolExecutor() as pool:
        for seed, (summary, faults, runs) in zip(
            seeds, pool.map(check, [program] * len(seeds), seeds), strict=True
        ):
            left_out = summary["left_out"] if summary else []
            wrong = [change for change in left_out if "with it" in change["reason"]]
            totals.update(
                rewritten=bool(summary), runs=runs, faulty=bool(faults), mended=bool(wrong)
            )
            fired.update(change["pass"] for change in (summary["changes"] if summary else []))
            for line in faults[:2] + [f"left out {change}" for change in wrong[:1]]:
                print(seed, line, flush=True)
    print(dict(totals), dict(fired), sep="\n")
    return totals["faulty"] > 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
