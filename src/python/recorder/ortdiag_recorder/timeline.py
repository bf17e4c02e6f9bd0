"""When a process was inside ONNX Runtime, and what it did between its runs."""

from __future__ import annotations

import threading
import time

from .spool import BUSY_TIME, COMPUTING_TIME, FIRST_BEGIN, LAST_END, RECORDER_TIME, Spool

# Reading the CPU clock is a system call, and so is left out while the mean gap is under this.
NOTABLE_GAP = 100_000


class Timeline:
    """Calls of several threads may overlap, and each instant counts once."""

    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self.table = spool.table
        self.gaps = spool.new_tally(of="gap")
        self.open_calls = 0
        self.counted_until = 0
        self.follows_run = False
        self.gap_count = 0
        self.gap_time = 0
        # The thread that ended the last run, and its CPU time then.
        self.cpu_clock: tuple[int, int] | None = None

    def enter(self, now: int, is_run: bool) -> None:
        self.open_calls += 1
        if self.open_calls > 1:
            return
        if not self.table[FIRST_BEGIN]:
            self.table[FIRST_BEGIN] = now
        # Before a new session the old one is often destroyed, which is not the program's own work.
        if is_run and self.follows_run:
            self.add_gap(max(0, now - self.counted_until))
        self.counted_until = now

    def add_gap(self, duration: int) -> None:
        self.spool.add_duration(self.gaps, duration)
        self.gap_count += 1
        self.gap_time += duration
        if self.cpu_clock and self.cpu_clock[0] == threading.get_ident():
            self.table[COMPUTING_TIME] += max(0, time.thread_time_ns() - self.cpu_clock[1])

    def leave(self, duration: int, is_run: bool) -> None:
        """`duration` is ONNX Runtime's part of the call. The rest is the recorder's own."""
        now = time.monotonic_ns()
        self.open_calls -= 1
        busy = now - self.counted_until
        self.table[BUSY_TIME] += busy
        if self.open_calls == 0 and busy > duration:
            self.table[RECORDER_TIME] += busy - duration
        self.table[LAST_END] = self.counted_until = now
        self.follows_run = is_run
        self.cpu_clock = None
        if is_run and self.gap_time >= NOTABLE_GAP * self.gap_count:
            self.cpu_clock = (threading.get_ident(), time.thread_time_ns())
