"""Written by tools/make_python_types.py from reports/tune.schema.json."""

from __future__ import annotations

from ..fields import Fields


class Best(Fields):
    title: str
    parts: list[str]
    changes_results: bool
    conditions: list[str]
    time_us: float | None
    estimated_us: float | None


class Attempt(Fields):
    title: str
    parts: list[str]
    outcome: str
    detail: str
    before_us: float | None
    time_us: float | None
    estimated_us: float | None


class Document(Fields):
    schema_version: int
    kind: str
    ortdiag_version: str
    model: str
    release: str
    basis: str
    before_us: float
    best: Best | None
    attempts: list[Attempt]
    output: str | None
    script: str
    notes: list[str]
