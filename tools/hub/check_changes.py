"""Make each change that `diagnose` offers, as printed, and hold it to its promise."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

TOOLS = Path(__file__).resolve().parents[1]
sys.path.append(str(TOOLS))
from hub.tally import check_each  # noqa: E402

LARGEST_ERROR = 0.1
Report = dict[str, Any]


def diagnose(program: Path, model: Path) -> Report:
    report: Report = json.loads(subprocess.check_output([program, "diagnose", model, "--json=-"]))
    return report


def check_time(program: Path, model: Path, change: Report) -> str:
    time = diagnose(program, model.with_suffix(".opt.onnx"))["estimate"]["split"]["total_us"]
    error = time / change["estimated_us"] - 1
    print(f"    promised {change['estimated_us']:.0f} us, got {time:.0f} us ({error:+.1%})")
    return "" if abs(error) <= LARGEST_ERROR else "it misses the promised time"


def check_code(oracle: Path, model: Path, report: Report, change: Report) -> str:
    binds = "io-binding" in change["parts"]
    request = {
        "model": str(model),
        "inputs": report["inputs"],
        "code": change["code"],
        "feeds_anew": not binds,
    }
    python = TOOLS.parent / ".cache/mock-gpu/1.30.0/bin/python"
    done = subprocess.run(
        [python, TOOLS / "hub/count_calls.py", oracle, json.dumps(request)],
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        return f"its code fails: {done.stderr[-400:]}"
    counts = json.loads(done.stdout)
    before, after = counts["before"], counts["after"]
    print(f"    on the mock, {before} became {after}")
    if "cuda-graph" in change["parts"] and after["launches"] > 1:
        return "it still launches"
    return "its copies do not fall" if binds and after["copies"] >= before["copies"] else ""


def check_model(program: Path, oracle: Path, model: Path) -> list[str]:
    report = diagnose(program, model)
    environment = os.environ | {"PATH": f"{program.resolve().parent}:{os.environ['PATH']}"}
    faults = []
    last_command = None
    # Changes with one command share its result.
    for change in sorted(report["changes"], key=lambda change: change["command"] or ""):
        print(f"  {change['title']}", flush=True)
        command = change["command"]
        if command and not command.startswith("ortdiag"):
            continue
        if command and command != last_command:
            if (
                subprocess.run(
                    command, shell=True, env=environment, stdout=subprocess.DEVNULL
                ).returncode
                != 0
            ):
                faults.append(f"`{command}` fails")
                continue
            last_command = command
        fault = (
            check_code(oracle, model, report, change)
            if change["code"]
            else check_time(program, model, change)
        )
        if fault:
            faults.append(f"{change['title']}: {fault}")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the ortdiag to check")
    parser.add_argument("oracle", type=Path, help="the folder of the launch oracle")
    parser.add_argument("models", type=Path, nargs="+", help="each gets an .opt.onnx beside it")
    args = parser.parse_args()
    subprocess.run([TOOLS / "mock-gpu", "true"], check=True)
    return check_each(args.models, lambda model: check_model(args.program, args.oracle, model))


if __name__ == "__main__":
    sys.exit(main())
