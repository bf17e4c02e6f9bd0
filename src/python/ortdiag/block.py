"""`with ortdiag.record():`"""

from __future__ import annotations

import os
import sys

from . import program
from .errors import InputError
from .results import Recording, Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SETTINGS_VARIABLE = "ORTDIAG_RECORD"
# `ortdiag record` runs this in the block's place. It hands over the recorder's variables, and then
# lasts as long as the block does.
STAND_IN = ["/bin/sh", "-c", 'printf "%s\\n%s\\n" "$ORTDIAG_RECORD" "$PYTHONPATH"; read -r _']


class record:
    """Records the sessions of a block, and of the processes that it starts.

    Afterwards the first screen is printed to standard error, and `result` is the Recording, or None
    if no session was seen. The keywords are the flags of `ortdiag record`.
    """

    def __init__(
        self, output: str | os.PathLike[str] = "ortdiag-recording", **options: Any
    ) -> None:
        self.output = os.fspath(output)
        self.flags = program.to_flags({"output": self.output, "title": "The block", **options})
        self.result: Recording | None = None

    def __enter__(self) -> record:
        import subprocess
        from pathlib import Path

        if SETTINGS_VARIABLE in os.environ:
            raise InputError("this process is being recorded already; leave out one of the two")
        self.folder = Path(self.output).absolute()
        self.earlier = self.identify_recording()
        # In a session of its own, Ctrl-C does not reach it, and the block can still end with a report.
        process: Any = subprocess.Popen(
            [program.find_program(), "record", *self.flags, "--", *STAND_IN],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        self.process: Any = process
        settings = self.process.stdout.readline().rstrip("\n")
        search_path = self.process.stdout.readline().rstrip("\n")
        if not settings:
            errors = self.process.communicate()[1]
            program.raise_for(self.process.returncode, errors)

        self.former_search_path = os.environ.get("PYTHONPATH")
        os.environ.update({SETTINGS_VARIABLE: settings, "PYTHONPATH": search_path})
        self.recording = import_recorder(search_path.split(os.pathsep)[0]).Recording(settings)
        return self

    def __exit__(self, *_: object) -> None:
        self.recording.stop()
        del os.environ[SETTINGS_VARIABLE]
        if self.former_search_path is None:
            del os.environ["PYTHONPATH"]
        else:
            os.environ["PYTHONPATH"] = self.former_search_path

        text = self.process.communicate("\n")[1]
        print(text.strip(), file=sys.stderr)
        if self.identify_recording() != self.earlier:
            self.result = self.read_result(text.strip())

    def identify_recording(self) -> int | None:
        """Tells a new recording from one that was in the folder before. This file is written last."""
        file = self.folder / "trace.json"
        return file.stat().st_mtime_ns if file.exists() else None

    def read_result(self, text: str) -> Recording:
        import json

        result = Recording(json.loads((self.folder / "recording.json").read_bytes()))
        result.text = text
        result.html = (self.folder / "recording.html").read_text("utf-8")
        result.reports = {
            session.name: self.open_report(session.report)
            for session in result.sessions
            if session.report
        }
        return result

    def open_report(self, name: str) -> Report:
        from .call import Call

        with Call("report", {}) as call:
            call.add_model(self.folder / name)
            return call.run(Report, has_page=True)

    def _repr_html_(self) -> str | None:
        return self.result._repr_html_() if self.result else None


def import_recorder(folder: str) -> Any:
    import importlib

    sys.path.insert(0, folder)
    try:
        return importlib.import_module("ortdiag_recorder")
    finally:
        sys.path.remove(folder)
