"""Hold `ortdiag record` on an unchanged program to an independent count of that program's calls.

check.py ORTDIAG PROVIDER PROGRAM COMMAND..., where COMMAND starts the program's Python.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

# Python's own profiler hook sees each call of run, with no part of the recorder.
COUNTER = """
import json, runpy, sys
calls = []
def note(frame, event, _):
    if event == "call" and frame.f_code.co_name == "run" and "input_feed" in frame.f_locals:
        shapes = sorted((name, list(value.shape)) for name, value in frame.f_locals["input_feed"].items())
        calls.append([str(frame.f_locals["self"]._model_path), frame.f_locals["self"].get_providers()[0], shapes])
_, file, *sys.argv = sys.argv
sys.setprofile(note)
runpy.run_path(sys.argv[0], run_name="__main__")
json.dump(calls, open(file, "w"))
"""


def recorded_calls(folder: Path) -> Counter[str]:
    calls = Counter[str]()
    for session in json.loads((folder / "recording.json").read_text())["sessions"]:
        if session["runs"] and not session["report"]:
            sys.exit(f"{session['name']} has no report")
        for runs in session["runs"]:
            shapes = [[each["name"], each["shape"]] for each in runs["inputs"]]
            key = json.dumps([session["model_path"], session["providers"][0], shapes])
            calls[key] += runs["first_runs"]["count"] + runs["steady_runs"]["count"]
    return calls


def main(ortdiag: str, provider: str, program: str, *python: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        counts = Path(scratch, "calls.json")
        folder = Path(scratch, "recording")
        plain = subprocess.check_output([*python, "-c", COUNTER, counts, program, provider])
        recorded = subprocess.check_output(
            [ortdiag, "record", "-o", folder, "--", *python, program, provider]
        )
        if recorded != plain:
            sys.exit("the program's output differs under the recorder")
        counted = Counter(json.dumps(call) for call in json.loads(counts.read_text()))
        if not counted or recorded_calls(folder) != counted:
            sys.exit(f"the recording has {recorded_calls(folder)}, but the program made {counted}")
    print(f"{Path(program).name} with {provider}: all {counted.total()} runs agree")


if __name__ == "__main__":
    main(*sys.argv[1:])
