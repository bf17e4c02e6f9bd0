"""Hold `diagnose` to the launch oracle's answers for small models: which fail on CUDA, and each one's counts."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# The share of the models whose launches, uploads and waits must be exact. Einsum and attention vary with their shapes.
LEAST_EXACT = 0.9


def diagnose(program: Path, answer: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.onnxtxt")
        model.write_text(answer["source"])
        release = answer["ort_version"].rsplit(".", 1)[0]
        report: dict[str, Any] = json.loads(
            subprocess.check_output([program, "diagnose", model, "--ort", release, "--json=-"])
        )
    return report


def counts(nodes: list[dict[str, Any]], fields: tuple[str, ...]) -> list[int]:
    own = [
        node.get("totals", node)
        for node in nodes
        if not node["op_type"].startswith(("Memcpy", "("))
    ]
    return [sum(node.get(field, 0) for node in own) for field in fields]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the ortdiag to check")
    parser.add_argument(
        "answers", type=Path, help="ort-launches' lines, each with its model's `source`"
    )
    args = parser.parse_args()

    answers = [json.loads(line) for line in args.answers.read_text().splitlines()]
    failing = sum("error" in answer for answer in answers)
    misjudged = exact = 0
    for answer in answers:
        report = diagnose(args.program, answer)
        is_flagged = any(finding["code"] == "cuda-kernel-fails" for finding in report["findings"])
        if is_flagged != ("error" in answer):
            misjudged += 1
            print(
                answer["model"],
                "is flagged, but runs" if is_flagged else "fails, but is not flagged",
            )
        if "error" in answer:
            continue
        ours = counts(report["nodes"], ("launches", "uploads", "waits"))
        theirs = counts(answer["nodes"], ("launches", "host_to_device", "waits"))
        exact += ours == theirs
        if ours != theirs:
            print(f"{answer['model']}: launches, uploads and waits are {ours}, not {theirs}")
    running = len(answers) - failing
    print(
        f"{failing} models fail on CUDA, {misjudged} misjudged; {exact} of the other {running} have exact counts"
    )
    return int(misjudged > 0 or exact < LEAST_EXACT * running)


if __name__ == "__main__":
    sys.exit(main())
