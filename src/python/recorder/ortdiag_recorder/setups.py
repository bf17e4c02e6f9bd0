"""Sessions with the same model, providers and options are one setup, and share their tallies."""

from __future__ import annotations

from typing import Any

from .spool import MOST_TALLIES, Spool

# A setup's first few shapes are all noted, and later ones ever more rarely.
SHAPES_ALWAYS_NOTED = 32
# Those of the shapes that are not noted.
OTHER_SHAPES = -1
# Half of the tallies are kept for those, and for the creation of sessions.
TALLIES_FOR_SHAPES = MOST_TALLIES // 2
MOST_SETUPS = 100
MOST_SESSIONS_COUNTED = 256  # Of those that are alive at once.
MOST_SAVED_INPUTS = 4


class Setup:
    def __init__(self, number: int, description: dict[str, Any], spool: Spool) -> None:
        self.number = number
        self.description = description
        self.spool = spool
        self.tallies: dict[tuple[int, str, bool], int] = {}
        self.shapes_by_key: dict[Any, int] = {}
        self.runs = 0
        self.next_run_to_note = 0
        self.sessions_alive = 0
        self.most_alive = 0
        self.has_run_options = False
        self.fed_back: set[tuple[int, str, str]] = set()

    def tally(self, shapes: int, kind: str, is_profiled: bool = False) -> int:
        key = (shapes, kind, is_profiled)
        if key not in self.tallies:
            self.tallies[key] = self.spool.new_tally(
                of=kind, setup=self.number, shapes=shapes, is_profiled=is_profiled
            )
        return self.tallies[key]

    def may_note_shapes(self, is_traced: bool) -> bool:
        is_due = is_traced or self.runs >= self.next_run_to_note
        return is_due and self.spool.tally_count < TALLIES_FOR_SHAPES

    def note_shapes(self, key: Any, **fields: Any) -> int:
        shapes = self.shapes_by_key[key] = len(self.shapes_by_key)
        self.spool.note("shapes", setup=self.number, shapes=shapes, **fields)
        if shapes >= SHAPES_ALWAYS_NOTED:
            self.next_run_to_note = self.runs + self.runs // 2
        return shapes

    def add_session(self) -> None:
        self.sessions_alive += 1
        if self.most_alive < self.sessions_alive <= MOST_SESSIONS_COUNTED:
            self.most_alive = self.sessions_alive
            self.spool.note("alive", setup=self.number, count=self.most_alive)
