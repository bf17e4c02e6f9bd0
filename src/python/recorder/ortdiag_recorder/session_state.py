"""What is kept of one live session, and of a run that is under way."""

from __future__ import annotations

import weakref
from typing import Any

from .setups import OTHER_SHAPES, Setup
from .tracing import Trace


class SessionState:
    def __init__(self, session: Any, setup: Setup, states: dict[int, SessionState]) -> None:
        self.setup = setup
        self.has_run = False
        self.open_runs = 0
        self.last_outline: Any = None
        self.last_layouts: Any = None
        self.last_shapes = OTHER_SHAPES
        self.trace: Trace | None = None
        self.hides_profile = False
        address = id(session)

        def forget(_: Any) -> None:
            setup.sessions_alive -= 1
            states.pop(address, None)

        self.session = weakref.ref(session, forget)
        states[address] = self
        setup.add_session()

    def kind_of_run(self, layouts: Any) -> str:
        if not self.has_run:
            return "first"
        # A session from before the recording has run, but on unknown shapes.
        return "repeated" if self.last_layouts in (layouts, None) else "changed"


class Run:
    __slots__ = ("kind", "shapes", "state", "trace", "traced_since")
    state: SessionState
    shapes: int
    kind: str
    trace: Trace | None
    traced_since: int | None
