"""Written by tools/make_python_types.py from reports/comparison.schema.json."""

from __future__ import annotations

from ..fields import Fields


class Compared(Fields):
    a: str
    b: str


class Counts(Fields):
    a: int
    b: int


class Basis(Fields):
    a: str
    b: str


class Change(Fields):
    a_us: float
    b_us: float
    noise_us: float | None
    outcome: str


class Shape(Fields):
    a: list[int]
    b: list[int]


class TensorDifference(Fields):
    name: str
    shape: Shape
    max_absolute_error: float | None
    max_relative_error: float | None
    cosine_similarity: float | None
    top1_agreement: float | None
    nans: Counts
    infinities: Counts
    tolerance: float
    within_tolerance: bool


class OutputDifference(Fields):
    within_tolerance: bool
    basis: str
    outputs: list[TensorDifference]
    first_divergence: TensorDifference | None


class OpType(Fields):
    op_type: str
    device: str
    nodes: Counts
    time: Change


class Copy(Fields):
    tensor: str | None
    direction: str
    kind: str
    sites: Counts


class Severity(Fields):
    a: str | None
    b: str | None


class Finding(Fields):
    code: str
    severity: Severity


class Document(Fields):
    schema_version: int
    ortdiag_version: str
    compared: Compared
    verdict: str
    regressions: list[str]
    notes: list[str]
    nodes: Counts
    cpu_nodes: Counts
    cpu_fallbacks: Counts
    memcpy_nodes: Counts
    memcpy_bytes: Counts
    basis: Basis
    time: Change
    host_time: Change | None
    interleaved_runs: int
    output_difference: OutputDifference | None
    op_types: list[OpType]
    copies: list[Copy]
    findings: list[Finding]
