"""Written by tools/make_python_types.py from reports/rewrite.schema.json."""

from __future__ import annotations

from ..fields import Fields


class Counts(Fields):
    nodes: int
    cpu_nodes: int
    costly_cpu_nodes: int
    copies: int
    copied_bytes: int | None
    estimated_us: float | None


class AppliedPass(Fields):
    pass_: str
    count: int


class LeftOut(Fields):
    pass_: str
    node: str | None
    reason: str


class OutputError(Fields):
    name: str
    max_relative_error: float | None
    cosine_similarity: float | None


class Verification(Fields):
    status: str
    runs: list[dict[str, list[int]]]
    largest_difference: float | None
    outputs: list[OutputError]
    ways: list[str]
    chosen_values: list[str]
    not_exercised: list[str]
    problem: str | None
    pass_: None


class Leftover(Fields):
    nodes: list[str]
    reason: str
    advice: str


class Document(Fields):
    schema_version: int
    kind: str
    ortdiag_version: str
    model: str
    output: str
    written: bool
    release: str
    placed_by: str
    estimated_gpu: str
    before: Counts
    after: Counts
    changes: list[AppliedPass]
    left_out: list[LeftOut]
    assumptions: list[str]
    verification: Verification
    remaining: list[Leftover]
    notes: list[str]
