"""One exception for each of the program's exit statuses. Each has the program's message."""

from __future__ import annotations

from .fields import Fields


class Error(Exception):
    pass


class InputError(Error, ValueError):
    """The model, an input or an option is at fault."""


class MachineError(Error):
    """A library, the GPU, memory or disk space is missing."""


class CheckFailed(Error):
    """A gate or a verification failed. `result` is what the call would have returned."""

    def __init__(self, message: str, result: Fields | None = None) -> None:
        super().__init__(message)
        self.result = result
