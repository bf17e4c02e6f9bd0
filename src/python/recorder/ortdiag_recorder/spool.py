"""The files that one process leaves for ortdiag. src/engines/recording/spool.cpp reads them.

What happens once is a line of JSON in the journal. What happens on every run is added to a table of
fixed size in a mapped file. So nothing has to be flushed, and a process may end in any way.
"""

from __future__ import annotations

import json
import mmap
import os
import random
import tempfile
import threading
from pathlib import Path
from typing import Any

MOST_PROCESSES = 256

# The table is made of 64-bit integers. Times are nanoseconds on the monotonic clock.
FIRST_BEGIN, LAST_END, BUSY_TIME, COMPUTING_TIME, RECORDER_TIME, CALL_COUNT = range(6)
HEADER_SIZE = 8
# Then come the first calls, for the timeline: the tally, the start, the duration and the thread.
MOST_CALLS = 2000
CALL_SIZE = 4
# Then come the tallies: the count, the sum, the first duration, and a random sample of durations.
FIRST_TALLY = HEADER_SIZE + MOST_CALLS * CALL_SIZE
MOST_TALLIES = 2048
TALLY_SIZE = 128
COUNT, TOTAL, FIRST, SAMPLES = range(4)
SAMPLE_COUNT = TALLY_SIZE - SAMPLES
TABLE_BYTES = 8 * (FIRST_TALLY + MOST_TALLIES * TALLY_SIZE)


class SpoolFull(Exception):
    pass


class Spool:
    def __init__(self, parent: Path) -> None:
        if sum(1 for _ in parent.glob("process-*")) >= MOST_PROCESSES:
            (parent / "full").touch()
            raise SpoolFull
        self.folder = Path(tempfile.mkdtemp(prefix="process-", dir=parent))
        with (self.folder / "table").open("w+b") as file:
            # On a full disk, a write to a page that was not reserved would kill the program.
            os.posix_fallocate(file.fileno(), 0, TABLE_BYTES)
            self.table = memoryview(mmap.mmap(file.fileno(), TABLE_BYTES)).cast("q")
        self.tally_count = 0
        # The program's own random numbers must stay as they are.
        self.random = random.Random(0).random

    def note(self, kind: str, **fields: Any) -> None:
        line = json.dumps({"kind": kind, **fields}, default=str, ensure_ascii=False)
        with (self.folder / "journal").open("a", encoding="utf-8", errors="replace") as journal:
            journal.write(line + "\n")

    def new_tally(self, **meaning: Any) -> int:
        tally = self.tally_count
        self.tally_count += 1
        self.note("tally", tally=tally, **meaning)
        return tally

    def add_duration(self, tally: int, duration: int) -> None:
        table = self.table
        row = FIRST_TALLY + tally * TALLY_SIZE
        count = table[row + COUNT]
        if count == 0:
            table[row + FIRST] = duration
        # Reservoir sampling: each duration so far is equally likely to be in the sample.
        slot = count if count < SAMPLE_COUNT else int(self.random() * (count + 1))
        if slot < SAMPLE_COUNT:
            table[row + SAMPLES + slot] = duration
        table[row + TOTAL] += duration
        table[row + COUNT] = count + 1

    def add_call(self, tally: int, begin: int, duration: int) -> None:
        self.add_duration(tally, duration)
        count = self.table[CALL_COUNT]
        if count >= MOST_CALLS:
            return
        for offset, value in enumerate((tally, begin, duration, threading.get_native_id())):
            self.table[HEADER_SIZE + count * CALL_SIZE + offset] = value
        self.table[CALL_COUNT] = count + 1
