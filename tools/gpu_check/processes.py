"""Running a command so that nothing of it outlives its time limit."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

COLOUR = re.compile(r"\x1b\[[\d;]*m")
POLL_SECONDS = 0.05
# A process that is stuck in the GPU's driver can outlast even SIGKILL.
DYING_SECONDS = 3


@dataclass(frozen=True)
class Finished:
    """`status` is as subprocess gives it, or None if the command was stopped."""

    status: int | None
    output: str
    # It was stopped before its own time limit, because its step or the run had ended.
    is_cut_short: bool = False

    def in_words(self) -> str:
        """How it ended, and its last words."""
        if self.status is None:
            ending = "stopped at its time limit"
        elif self.status < 0:
            ending = f"killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        else:
            ending = f"exit status {self.status}"
        # ONNX Runtime logs the cause, in colour, on the line before its error.
        lines = COLOUR.sub("", self.output).strip().splitlines()[-2:]
        last_words = " / ".join(line[-300:] for line in lines)
        return f"{ending}: {last_words}" if last_words else ending


def kill_session(leader: int) -> None:
    """Kills the leader's process group, then any descendant that has made a group of its own."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)
    for entry in Path("/proc").glob("[0-9]*"):
        process = int(entry.name)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(process) == leader:
                os.kill(process, signal.SIGKILL)


def has_ended(process: subprocess.Popen[bytes], within_seconds: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(within_seconds)
    return process.returncode is not None


def run_command(
    command: Command, environment: Mapping[str, str], log: Path, must_stop: Callable[[], bool]
) -> Finished:
    """Appends the command and all that it prints to the log."""
    with log.open("ab", buffering=0) as file:
        file.write(os.fsencode(f"$ {shlex.join(map(str, command))}\n"))
        output_begin = file.tell()
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=subprocess.STDOUT,
            env=environment,
            start_new_session=True,
        )
    try:
        while not has_ended(process, POLL_SECONDS):
            if must_stop():
                break
        status = process.returncode
    finally:
        kill_session(process.pid)
        has_ended(process, DYING_SECONDS)
    return Finished(status, log.read_bytes()[output_begin:].decode(errors="replace"))
