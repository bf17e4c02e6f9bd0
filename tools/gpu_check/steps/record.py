"""Does `ortdiag record` trace a Python program, and name its mistake?"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from gpu_check import providers
from gpu_check.figures import milliseconds
from gpu_check.processes import Command
from gpu_check.runner import Failure, Runner, Step, require_packages
from gpu_check.steps.latency import require_attribution

TABLE = "`ortdiag record` on small programs, measured in ms"
PROGRAM = Path(__file__).parents[1] / "workers/mistakes.py"
MISTAKES = ["repeated-sessions", "changing-shapes", "output-fed-back"]
LIMIT = 20


def record(runner: Runner, name: str) -> tuple[dict[str, Any], Path]:
    """The recording, and its folder."""
    require_packages("onnx")
    machine = runner.machine
    if machine.is_rehearsal:
        python = "python"  # The mock puts its own first on the PATH.
        provider = providers.choose(runner)
    else:
        python = sys.executable
        provider = providers.prepare(runner, providers.installed_library())
    place = runner.scratch / f"record-{name}"
    place.mkdir()
    command: Command = ["env", "-C", place, *machine.mock_gpu, machine.programs / "ortdiag"]
    command = [*command, "record", "--", python, PROGRAM, name]
    runner.run(f"record {name}", command, LIMIT, {"LD_LIBRARY_PATH": provider.search_path})

    folder = place / "ortdiag-recording"
    if not machine.is_rehearsal:
        shutil.copytree(folder, runner.kept / "recordings" / name)
    recording = json.loads((folder / "recording.json").read_text())
    session = recording["sessions"][0]
    if session["gpu"] is None:
        raise Failure("the program did not get the CUDA provider")
    first_change = recording["changes"][0] if recording["changes"] else {}
    figures = {
        "the program": milliseconds(recording["time"]["total_us"]),
        "a steady run": milliseconds(session["steady_runs"]["median_us"]),
        "the first change saves": milliseconds(first_change.get("saving_us")),
    }
    runner.journal.record(TABLE, name, figures)
    return recording, folder


def check_trace(runner: Runner) -> None:
    recording, folder = record(runner, "none")
    report = json.loads((folder / recording["sessions"][0]["report"]).read_text())
    require_attribution(report)
    if not all(node["kernels"] for node in report["nodes"]):
        raise Failure("some node has no kernel")


def check_mistake(runner: Runner, name: str) -> None:
    recording, _ = record(runner, name)
    first = recording["changes"][0]
    if first["finding"] != name:
        raise Failure(f"the first change is: {first['title']}")


def run(runner: Runner) -> None:
    runner.wait_for_quiet()
    runner.check("a program's kernels are tied to its nodes", check_trace)
    for name in MISTAKES:
        runner.check(f"{name} is the first change", check_mistake, name)


STEP = Step("Recording a Python program", seconds=30, run=run)
