"""`rewrite --fuse` beside onnxruntime.transformers, onnxscript and onnxslim, alone and after the default rewrite."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import print_table

sys.path.append(str(Path(__file__).resolve().parents[1]))
from hub.placing import place

PEER_SECONDS = 60
# Each reads the file `source` and writes `target`. The first must be told the model's type.
PEERS = {
    "onnxruntime.transformers": """from onnxruntime.transformers.optimizer import optimize_model
optimize_model(source, kind, num_heads=0, hidden_size=0, opt_level=0).save_model_to_file(target)""",
    "onnxscript": """import onnx_ir
from onnxscript.rewriter.ort_fusions import optimize_for_ort
onnx_ir.save(optimize_for_ort(onnx_ir.load(source))[0], target)""",
    "onnxslim": "import onnx, onnxslim; onnx.save(onnxslim.slim(onnx.load(source)), target)",
}


def after_peer(python: Path, peer: str, source: Path, kind: str, target: Path) -> str:
    script = f"import sys; source, kind, target = sys.argv[1:]\n{PEERS[peer]}"
    try:
        subprocess.run(
            [python, "-c", script, source, kind, target],
            capture_output=True,
            check=True,
            timeout=PEER_SECONDS,
        )
    except subprocess.SubprocessError as failure:
        return "hangs" if isinstance(failure, subprocess.TimeoutExpired) else "fails"
    placed = place(target)
    return str(placed.kernel_nodes) if placed else "fails"


def row(program: Path, python: Path, model: Path, kind: str, scratch: Path) -> list[str]:
    plain, fused, other = (scratch / f"{name}.onnx" for name in ("plain", "fused", "other"))
    for target, flags in ((plain, []), (fused, ["--fuse"])):
        subprocess.run(
            [program, "rewrite", model, "-o", target, *flags], stdout=subprocess.DEVNULL, check=True
        )
    cells = [model.stem] + [
        str(placed.kernel_nodes) if placed else "fails"
        for placed in map(place, (model, plain, fused))
    ]
    for peer in PEERS:
        cells.append(
            ", ".join(after_peer(python, peer, source, kind, other) for source in (model, plain))
        )
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the ortdiag to measure")
    parser.add_argument("python", type=Path, help="one that has the peers")
    parser.add_argument(
        "models",
        nargs="+",
        metavar="TYPE=FILE",
        help="with the type that onnxruntime.transformers needs",
    )
    args = parser.parse_args()
    rows = []
    for kind, file in (model.split("=", 1) for model in args.models):
        with tempfile.TemporaryDirectory() as scratch:
            rows.append(row(args.program, args.python, Path(file), kind, Path(scratch)))
        print(rows[-1], file=sys.stderr, flush=True)
    print_table(
        "Kernel nodes. A peer's are alone, and after the default rewrite",
        ["model", "original", "rewrite", "--fuse", *PEERS],
        rows,
    )


if __name__ == "__main__":
    main()
