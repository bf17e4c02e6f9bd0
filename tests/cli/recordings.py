"""Runs programs under `ortdiag record`, and reads what it leaves."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

from on_mock import MOCK_GPU
from schemas import valid

MISTAKES = Path(__file__).parents[2] / "tools/gpu_check/workers/mistakes.py"
# The CPU wheel, of whichever release is to be tried.
PYTHON = os.environ.get("ORTDIAG_RECORDED_PYTHON", sys.executable)
FOLDER = "ortdiag-recording"

START = """
import numpy as np
import onnxruntime as ort
CPU, CUDA = ["CPUExecutionProvider"], ["CUDAExecutionProvider"]
def image(width=8):
    return {"x": np.ones([1, 3, 8, width], np.float32)}
"""


def write_program(ortdiag, text, name="app.py"):
    (ortdiag.folder / name).write_text(START + textwrap.dedent(text))
    return name


def command(*words, flags=(), on_mock=False):
    start = [MOCK_GPU] if on_mock else []
    python = "python" if on_mock else PYTHON
    return [*start, os.environ["ORTDIAG"], "record", *flags, "--", python, *words]


def run(ortdiag, *words, flags=(), on_mock=False, **variables):
    return subprocess.run(
        command(*words, flags=flags, on_mock=on_mock),
        cwd=ortdiag.folder,
        text=True,
        capture_output=True,
        env=os.environ | variables,
        timeout=120,
    )


def read(ortdiag, folder=FOLDER):
    return valid((ortdiag.folder / folder / "recording.json").read_text(), "recording")


def record(ortdiag, text, **options):
    result = run(ortdiag, write_program(ortdiag, text), **options)
    assert result.returncode == 0, result.stderr
    return read(ortdiag)


def model_report(ortdiag, session):
    return valid((ortdiag.folder / FOLDER / session["report"]).read_text())


def findings_of(recording):
    return {finding["code"]: finding for finding in recording["findings"]}


def runs_of(session):
    return session["first_runs"]["count"] + session["steady_runs"]["count"]
