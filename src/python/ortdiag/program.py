"""Finding the program, and running it. Slow imports wait until then, to keep `import ortdiag` quick."""

from __future__ import annotations

import os
import sys

from .errors import CheckFailed, InputError, MachineError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from subprocess import CompletedProcess
    from typing import Any

CHECK_FAILED = 1
BAD_INPUT = 2


def find_program() -> str:
    """pip puts it in a bin folder above the package."""
    import shutil
    from pathlib import Path

    folders = [str(parent / "bin") for parent in Path(__file__).parents]
    program = shutil.which("ortdiag", path=os.pathsep.join([*folders, *os.get_exec_path()]))
    if not program:
        raise MachineError("the program ortdiag is not beside its package; install the wheel again")
    return program


def environment() -> dict[str, str]:
    """The program looks for the user's ONNX Runtime in the first Python on the PATH."""
    own_folder = sys.executable.rpartition(os.sep)[0]
    return {**os.environ, "PATH": os.pathsep.join([own_folder, *os.get_exec_path()])}


def to_text(value: Any) -> str:
    """A list or a shape becomes "1,3,224"."""
    is_list = hasattr(value, "__iter__") and not isinstance(value, str)
    return ",".join(map(to_text, value)) if is_list else str(value)


def to_flags(options: Mapping[str, Any]) -> list[str]:
    """`fail_on="error"` is --fail-on=error, `fp16=True` is --fp16, and a dict repeats its flag."""
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is None or value is False:
            continue
        if value is True:
            flags.append(flag)
        elif isinstance(value, dict):
            flags += [f"{flag}={key}={to_text(item)}" for key, item in value.items()]
        else:
            flags.append(f"{flag}={to_text(value)}")
    return flags


def run(arguments: Sequence[str]) -> CompletedProcess[str]:
    import subprocess

    return subprocess.run(
        [find_program(), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=environment(),
    )


def raise_for(status: int, errors: str, result: Any = None) -> None:
    if status == 0:
        return
    # Lines about its progress come before the program's last word.
    lines = errors.strip().splitlines()
    message = (
        lines[-1].replace("ortdiag: ", "", 1) if lines else f"ortdiag ended with status {status}"
    )
    if status == CHECK_FAILED:
        raise CheckFailed(message if result is None else f"{message}\n{result}", result)
    raise InputError(message) if status == BAD_INPUT else MachineError(message)
