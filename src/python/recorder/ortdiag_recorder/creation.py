"""One attempt to make a session."""

from __future__ import annotations

import time
from typing import Any

from . import options
from .recorder import Recorder

MOST_ERROR_CHARACTERS = 2000


def request_in(providers: Any, provider_options: Any, *_: Any, **__: Any) -> dict[str, Any]:
    try:
        return options.read_request(providers, provider_options)
    except (TypeError, ValueError, LookupError, AttributeError):
        return {"asked": [], "cuda_options": {}}  # ONNX Runtime will refuse it.


class Creation:
    def __init__(self, recorder: Recorder, session: Any, args: Any, named: Any) -> None:
        recorder.timeline.enter(time.monotonic_ns(), is_run=False)
        self.session = session
        self.request = request_in(*args, **named)
        # When ONNX Runtime falls back to the CPU, it is still the first request that was meant.
        failed = recorder.failed_requests.pop(session, None)
        state = recorder.states.get(id(session))
        if failed:
            self.request = failed
        elif state and state.open_runs and "asked" in state.setup.description:
            self.request = {key: state.setup.description[key] for key in self.request}
            self.request["error"] = "a run failed on the GPU, and ONNX Runtime fell back to the CPU"

        self.given_options = session._sess_options
        self.options = self.given_options or recorder.module.C.SessionOptions()
        self.given_prefix = self.options.profile_file_prefix
        # A profile of the program's own is left to it.
        is_free = not self.options.enable_profiling and "error" not in self.request
        self.prefix = recorder.profile_prefix_for(session, self.request) if is_free else None
        if self.prefix:
            self.options.enable_profiling = True
            self.options.profile_file_prefix = self.prefix
            session._sess_options = self.options
        self.begin = time.monotonic_ns()
        self.duration = 0

    def end(self) -> None:
        """Must follow the attempt, even if the recording has stopped."""
        self.duration = time.monotonic_ns() - self.begin
        if not self.prefix:
            return
        # A session that was made has a copy of the options.
        for each in (self.options, self.session._sess_options):
            each.enable_profiling = False
            each.profile_file_prefix = self.given_prefix
        if self.session._sess_options is self.options:
            self.session._sess_options = self.given_options

    def note_failure(self, recorder: Recorder, error: BaseException) -> None:
        reason = str(error)[-MOST_ERROR_CHARACTERS:]
        recorder.failed_requests[self.session] = {**self.request, "error": reason}
        recorder.add_failed_creation(self.begin, self.duration, reason)
        recorder.timeline.leave(self.duration, is_run=False)

    def note_success(self, recorder: Recorder) -> None:
        state = recorder.add_session(self.session, self.request, self.begin, self.duration)
        if self.prefix:
            recorder.start_trace(self.session, state, self.prefix)
        recorder.timeline.leave(self.duration, is_run=False)
