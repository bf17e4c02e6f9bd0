"""Hold `rewrite --fuse --fp16` to its targets, on the models that export.py writes and on a corpus."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

TOOLS = Path(__file__).resolve().parents[1]
sys.path.append(str(TOOLS))
from hub.placing import place  # noqa: E402
from hub.tally import check_each  # noqa: E402

# By the stem of a model's file.
MOST_KERNEL_NODES = {
    "bert": 34,
    "bert_fp16_dynamo": 34,
    "whisper_encoder": 21,
    "diffusion_unet": 61,
    "gpt2_kv_cache": 40,
    "llama_opset23": 40,
    "minilm.xenova": 46,
    "minilm.dynamo": 60,
    "minilm.torchscript": 60,
    "vit_4_layers.dynamo": 36,
    "vit_4_layers.torchscript": 36,
    "whisper_encoder.dynamo": 35,
    "whisper_encoder.torchscript": 35,
}
MOST_TRANSPOSES = {"diffusion_unet": 10}
LEAST_COSINE = 0.999


def rewrite(program: Path, model: Path, result: Path, *flags: str) -> dict[str, Any]:
    done = subprocess.run(
        [program, "rewrite", model, "-o", result, "--json=-", *flags], stdout=subprocess.PIPE
    )
    summary: dict[str, Any] = json.loads(done.stdout)
    return summary


def real_inputs(model: Path, scratch: Path) -> list[str]:
    archive = model.with_name(model.name.split(".")[0] + ".npz")
    flags = []
    for name, array in np.load(archive).items() if archive.exists() else []:
        np.save(scratch / f"{name}.npy", array)
        flags.append(f"--input={name}={scratch / name}.npy")
    return flags


def check_fusion(program: Path, model: Path, scratch: Path) -> list[str]:
    rewrite(program, model, scratch / "plain.onnx", "--no-verify")
    rewrite(program, model, scratch / "fused.onnx", "--no-verify", "--fuse")
    plain, fused = place(scratch / "plain.onnx"), place(scratch / "fused.onnx")
    if not plain or not fused:
        return ["it does not load"]
    print(f"  default {plain}, fused {fused}", flush=True)
    faults = {
        "too many kernel nodes": fused.kernel_nodes
        > MOST_KERNEL_NODES.get(model.stem, plain.kernel_nodes),
        "too many Transposes": fused.types["Transpose"]
        > MOST_TRANSPOSES.get(model.stem, plain.kernel_nodes),
        "more CPU nodes or copies": fused.cpu_nodes > plain.cpu_nodes
        or fused.copies > plain.copies,
        "attention in pieces": fused.types["Softmax"] + fused.types["BiasSoftmax"] > 0,
    }
    return [fault for fault, holds in faults.items() if holds]


def cosine_on_real_inputs(program: Path, model: Path, scratch: Path) -> float:
    flags = ["--runs=1", "--warmup=0", "--json=-", *real_inputs(model, scratch)]
    comparison = json.loads(
        subprocess.check_output([program, "compare", model, scratch / "half.onnx", *flags])
    )
    return float(
        min(output["cosine_similarity"] for output in comparison["output_difference"]["outputs"])
    )


def check_float16(program: Path, model: Path, scratch: Path) -> list[str]:
    summary = rewrite(
        program, model, scratch / "half.onnx", "--fuse", "--fp16", *real_inputs(model, scratch)
    )
    verification = summary["verification"]
    if verification["status"] != "match":
        return [verification["problem"]]
    cosine = min(output["cosine_similarity"] for output in verification["outputs"])
    print(
        f"  float16: least cosine {cosine:.6f}, {len(summary['left_out'])} changes left out",
        flush=True,
    )
    # That is the least over real inputs and noise. The target is for the real ones.
    if cosine < LEAST_COSINE:
        cosine = cosine_on_real_inputs(program, model, scratch)
        print(f"  on real inputs alone: {cosine:.6f}", flush=True)
    return [] if cosine >= LEAST_COSINE else ["too low a cosine"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the ortdiag to check")
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--only", choices=["fusion", "float16"])
    args = parser.parse_args()
    checks = {"fusion": check_fusion, "float16": check_float16}
    chosen = [checks[args.only]] if args.only else list(checks.values())

    def find_faults(model: Path) -> list[str]:
        with tempfile.TemporaryDirectory() as scratch:
            return [
                fault for check in chosen for fault in check(args.program, model, Path(scratch))
            ]

    return check_each(args.models, find_faults)


if __name__ == "__main__":
    sys.exit(main())
