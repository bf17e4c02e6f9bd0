"""When a process was inside ONNX Runtime, and what it did between its runs."""

from __future__ import annotations

import threading
import time

from .spool import BUSY_TIME, COMPUTING_TIME, FIRST_BEGIN, LAST_END, RECORDER_TIME, Spool


class Timeline:
    """Calls of several threads may overlap, and each instant counts once."""

    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self.table = spool.table
        self.gaps = spool.new_tally(of="gap")
        self.open_calls = 0
        self.counted_until = 0
        # The thread that ended the last run, and its CPU time then. None after any other call.
        self.after_run: tuple[int, int] | None = None

    def enter(self, now: int) -> None:
        self.open_calls += 1
        if self.open_calls > 1:
            return
        if not self.table[FIRST_BEGIN]:
            self.table[FIRST_BEGIN] = now
        if self.after_run:
            self.spool.add_duration(self.gaps, max(0, now - self.counted_until))
            thread, cpu_time = self.after_run
            if thread == threading.get_ident():
                self.table[COMPUTING_TIME] += max(0, time.thread_time_ns() - cpu_time)
        self.counted_until = now

    def leave(self, duration: int, is_run: bool) -> None:
        """`duration` is ONNX Runtime's part of the call. The rest is the recorder's own."""
        now = time.monotonic_ns()
        self.open_calls -= 1
        busy = now - self.counted_until
        self.table[BUSY_TIME] += busy
        if self.open_calls == 0 and busy > duration:
            self.table[RECORDER_TIME] += busy - duration
        self.table[LAST_END] = self.counted_until = now
        self.after_run = (threading.get_ident(), time.thread_time_ns()) if is_run else None
