"""Wraps ONNX Runtime's methods. A wrapper gives the program what the method gave, whatever else fails."""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import os
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import options
from .bindings import FOLLOWED_METHODS, BoundTensors
from .creation import Creation
from .recorder import ASYNC, Recorder
from .session_state import Run, SessionState
from .spool import SpoolFull

now = time.monotonic_ns


def hide_wrapper(error: BaseException) -> None:
    """Takes the current frame out of the traceback. A bare `raise` does not put it back."""
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next


# These have the arguments of ONNX Runtime's methods. Each gives the outputs' names, the feeds or
# the binding, and the run's options.
def arguments_of_run(output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
    return output_names, input_feed, run_options


def arguments_of_run_with_ort_values(
    output_names: Any, input_dict_ort_values: Any, run_options: Any = None
) -> Any:
    return output_names, input_dict_ort_values, run_options


def arguments_of_run_with_iobinding(iobinding: Any, run_options: Any = None) -> Any:
    return None, iobinding, run_options


class Hooks:
    def __init__(self, module: Any, settings: str) -> None:
        self.module = module
        self.settings = json.loads(settings)
        self.lock = threading.RLock()
        self.is_on = True
        # Made when first needed, so that a process that only imports ONNX Runtime leaves nothing.
        self.recorder: Recorder | None = None
        self.inherited: dict[int, SessionState] = {}
        self.bindings: weakref.WeakKeyDictionary[Any, BoundTensors] = weakref.WeakKeyDictionary()
        self.originals: list[tuple[type, str, Any]] = []

        session = module.Session
        # This is also what set_providers and the fallback to the CPU call.
        self.wrap(module.InferenceSession, "_create_inference_session", self.wrap_creation)
        self.wrap(session, "run", self.wrap_run, arguments_of_run)
        self.wrap(session, "run_with_ort_values", self.wrap_run, arguments_of_run_with_ort_values)
        self.wrap(session, "run_with_iobinding", self.wrap_run, arguments_of_run_with_iobinding)
        self.wrap(session, ASYNC, self.wrap_async_run)
        self.wrap(session, "end_profiling", self.wrap_end_of_profiling)
        for name in FOLLOWED_METHODS:
            self.wrap(module.IOBinding, name, self.wrap_binding, getattr(BoundTensors, name))
        self.wrap(module.C.SessionOptions, "add_session_config_entry", self.wrap_config_entry)
        self.wrap(module.C.RunOptions, "add_run_config_entry", self.wrap_config_entry)
        atexit.register(self.end_traces)
        os.register_at_fork(after_in_child=self.start_afresh)

    def wrap(
        self, owner: type, name: str, make_wrapper: Callable[..., Any], *arguments: Any
    ) -> None:
        original = getattr(owner, name)
        self.originals.append((owner, name, vars(owner)[name]))
        setattr(owner, name, functools.wraps(original)(make_wrapper(original, *arguments)))

    def remove(self) -> None:
        self.end_traces()
        self.is_on = False
        for owner, name, original in self.originals:
            setattr(owner, name, original)

    def start_afresh(self) -> None:
        self.lock = threading.RLock()
        if self.recorder:
            self.inherited = self.recorder.states
        self.recorder = None

    def guarded(self, step: Callable[..., Any], *arguments: Any) -> Any:
        """Calls `step` with the recorder. A fault ends the recording of this process, and gives None."""
        with self.lock:
            if not self.is_on:
                return None
            try:
                if not self.recorder:
                    self.recorder = Recorder(self.module, self.settings, self.inherited)
                return step(self.recorder, *arguments)
            except Exception as error:
                self.give_up(error)
                return None

    def give_up(self, error: Exception) -> None:
        self.is_on = False
        if isinstance(error, SpoolFull):
            return
        with contextlib.suppress(OSError):
            place = traceback.extract_tb(error.__traceback__)[-1]
            fault = f"{error!r} in {place.name}"
            with Path(self.settings["spool"], "faults").open("a", errors="replace") as faults:
                print(fault, file=faults)
        self.end_traces()

    def end_traces(self) -> None:
        """A profile is written only when it ends, and some sessions are never destroyed."""
        if not self.recorder:
            return
        with self.lock, contextlib.suppress(Exception):
            for state in list(self.recorder.states.values()):
                self.recorder.end_trace(state)

    def wrap_creation(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def create(session: Any, *args: Any, **named: Any) -> Any:
            # The options may be another thread's too, and are changed for the length of the call.
            with self.lock:
                creation = self.guarded(Creation, session, args, named)
                try:
                    result = original(session, *args, **named)
                except BaseException as error:
                    if creation:
                        creation.end()
                        self.guarded(creation.note_failure, error)
                    hide_wrapper(error)
                    raise
                if creation:
                    creation.end()
                    self.guarded(creation.note_success)
                return result

        return create

    def begin_run(
        self, recorder: Recorder, session: Any, method: str, feeds: Any, run_options: Any
    ) -> Run | None:
        binding = None
        if method == "run_with_iobinding":
            if not isinstance(feeds, self.module.IOBinding):
                return None
            binding = self.bound_tensors(feeds)
            feeds = binding.values
        elif not hasattr(feeds, "items"):
            return None  # ONNX Runtime will refuse it.
        return recorder.begin_run(session, method, feeds, binding, run_options)

    def wrap_run(
        self, original: Callable[..., Any], read_arguments: Callable[..., Any]
    ) -> Callable[..., Any]:
        method = original.__name__

        def run_and_note(session: Any, *args: Any, **named: Any) -> Any:
            try:
                output_names, feeds, run_options = read_arguments(*args, **named)
            except TypeError:
                output_names = feeds = run_options = None
            run = self.guarded(self.begin_run, session, method, feeds, run_options)
            begin = now()
            try:
                outputs = original(session, *args, **named)
            except BaseException as error:
                if run:
                    self.guarded(Recorder.end_run, run, begin, now() - begin, True, None, None)
                hide_wrapper(error)
                raise
            if run:
                self.guarded(
                    Recorder.end_run, run, begin, now() - begin, False, output_names, outputs
                )
            return outputs

        return run_and_note

    def wrap_async_run(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def run_async(
            session: Any,
            output_names: Any,
            input_feed: Any,
            callback: Any,
            user_data: Any,
            run_options: Any = None,
        ) -> Any:
            run = self.guarded(self.begin_run, session, ASYNC, input_feed, run_options)
            begin = now()

            def end(has_failed: bool) -> None:
                if run:
                    self.guarded(
                        Recorder.end_run, run, begin, now() - begin, has_failed, None, None
                    )

            def end_and_call_back(results: Any, data: Any, error: str) -> None:
                end(bool(error))
                callback(results, data, error)

            try:
                return original(
                    session, output_names, input_feed, end_and_call_back, user_data, run_options
                )
            except BaseException as error:
                end(True)
                hide_wrapper(error)
                raise

        return run_async

    def wrap_end_of_profiling(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def end_profiling(session: Any) -> Any:
            state = self.recorder.states.get(id(session)) if self.recorder else None
            # That is ONNX Runtime's answer to a program that never turned the profiler on.
            return "" if state and state.hides_profile else original(session)

        return end_profiling

    def bound_tensors(self, iobinding: Any) -> BoundTensors:
        bound = self.bindings.get(iobinding)
        if not bound:
            bound = self.bindings[iobinding] = BoundTensors(self.settings["saves_values"])
        return bound

    def wrap_binding(
        self, original: Callable[..., Any], follow: Callable[..., Any]
    ) -> Callable[..., Any]:
        def bind(iobinding: Any, *args: Any, **named: Any) -> Any:
            try:
                result = original(iobinding, *args, **named)
            except BaseException as error:
                hide_wrapper(error)
                raise
            try:
                follow(self.bound_tensors(iobinding), *args, **named)
            except Exception as error:
                if self.is_on:
                    self.give_up(error)
            return result

        return bind

    def wrap_config_entry(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def add_entry(owner: Any, key: str, value: str) -> None:
            original(owner, key, value)
            options.config_keys.add(key)

        return add_entry
