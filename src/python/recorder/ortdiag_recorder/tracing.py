"""A session's first few runs, under ONNX Runtime's profiler and CUPTI."""

from __future__ import annotations

import threading
import time
from typing import Any

from .gpu import CannotTrace, Gpu
from .spool import Spool

# The first run plans, the second lays out memory, and the third pays for CUPTI's start.
FIRST_WITH_CUPTI = 2
FIRST_STEADY = 3
MOST_RUNS = 8
# The profiler keeps every node's event in memory, so long runs get fewer turns.
MOST_TRACED_NANOSECONDS = 1_000_000_000


class Trace:
    """CUPTI is held only during a run, so a session that is never run again costs nothing."""

    def __init__(self, session: Any, setup: int, prefix: str, spool: Spool, gpu: Gpu) -> None:
        self.setup = setup
        self.spool = spool
        self.gpu = gpu
        self.runs = 0
        self.traced_time = 0
        self.is_over = False
        spool.note(
            "profile", setup=setup, prefix=prefix, origin=session.get_profiling_start_time_ns()
        )

    def begin_run(self) -> int | None:
        """Gives the time on the profiler's clock, if the run is traced."""
        self.runs += 1
        if self.runs <= FIRST_WITH_CUPTI:
            return None
        try:
            self.gpu.load_tracer()
            return time.time_ns() if self.gpu.start_trace() else None
        except CannotTrace as reason:
            self.give_up(reason)
            return None

    def end_run(self, begin: int, shapes: int | None, monotonic_begin: int, duration: int) -> None:
        """`shapes` is the number of the run's inputs in the journal, or None if the run failed."""
        file = self.spool.folder / f"cupti-{self.setup}-{begin}"
        end = time.time_ns()
        try:
            self.gpu.finish_trace(file)
        except CannotTrace as reason:
            self.give_up(reason)
            return
        if self.runs <= FIRST_STEADY or shapes is None:
            return
        self.traced_time += duration
        thread = threading.get_native_id()
        self.spool.note(
            "traced",
            setup=self.setup,
            shapes=shapes,
            begin=begin,
            end=end,
            thread=thread,
            file=file,
            monotonic_begin=monotonic_begin,
        )

    def give_up(self, reason: Any) -> None:
        self.spool.note("untraced", setup=self.setup, reason=reason)
        self.is_over = True

    def has_enough(self) -> bool:
        return self.is_over or self.runs >= MOST_RUNS or self.traced_time > MOST_TRACED_NANOSECONDS
