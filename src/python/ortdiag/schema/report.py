"""Written by tools/make_python_types.py from reports/report.schema.json."""

from __future__ import annotations

from ..fields import Fields


class Onnxruntime(Fields):
    release: str | None
    library: str | None
    level: str | None
    provider_failure: str | None


class Input(Fields):
    name: str
    dtype: str
    shape: list[int] | None
    values: str


class Split(Fields):
    total_us: float
    cuda_nodes_us: float
    cpu_nodes_us: float
    copies_us: float
    detours_us: float
    unattributed_us: float
    idle_us: float


class ShapeGroup(Fields):
    shape: str
    runs: int
    median_us: float


class Timing(Fields):
    engine: str
    basis: str
    method: str
    gpu: str | None
    libraries: str | None
    io: str | None
    runs: int
    cut_short: bool
    first_run_us: float
    median_us: float | None
    p10_us: float | None
    p90_us: float | None
    split: Split
    provider_options: dict[str, str]
    before_nodes_us: float | None
    after_nodes_us: float | None
    shape_groups: list[ShapeGroup]
    profiler_overhead_us: float | None
    traced_runs: int
    tracer: str | None
    dropped_records: int | None
    untrusted_trace: str | None
    launches: float | None
    allocations_in_timed_runs: int | None


class Estimate(Fields):
    gpu: str
    split: Split
    range_us: list[float] | None


class Memory(Fields):
    peak_bytes: int
    gpu_bytes: int
    basis: str
    is_whole: bool


class SelfCheck(Fields):
    status: str
    relative_error: float | None
    node: str | None


class Point(Fields):
    length: int
    time_us: float | None
    estimated_us: float | None


class Sweep(Fields):
    dim: str
    points: list[Point]


class Change(Fields):
    title: str
    parts: list[str]
    command: str | None
    code: str | None
    before_us: float
    time_us: float | None
    estimated_us: float | None
    basis: str
    changes_results: bool
    conditions: list[str]


class Batching(Fields):
    batch: int
    estimated_us_per_sample: float
    larger_batch: int
    larger_estimated_us_per_sample: float


class GenerationStep(Fields):
    new_tokens: int
    past_tokens: int
    time_us: float | None
    estimated_us: float | None


class Generation(Fields):
    prefill: GenerationStep | None
    decode: GenerationStep | None
    cache_bytes: float


class Finding(Fields):
    code: str
    severity: str
    nodes: list[str]
    headline: str | None
    message: str
    remedy: str
    passes: list[str]
    cost_us: float | None
    cost_basis: str | None


class Island(Fields):
    nodes: list[int]
    copies: list[int]
    edges: list[list[int]]
    shape_arithmetic: bool


class Copy(Fields):
    tensor: str | None
    direction: str
    kind: str
    bytes: int | None
    total_bytes: int | None
    count: int | None
    assumed_count: int | None
    node: str | None
    producer: str | None
    consumers: list[str]
    root_cause: str | None
    loop: str | None
    shape: list[str] | None
    time_us: float | None
    estimated_us: float | None


class Kernel(Fields):
    name: str
    time_us: float


class Node(Fields):
    name: str
    op_type: str
    device: str
    provider: str | None
    reason: str | None
    reason_detail: str | None
    builtin_kernel: bool | None
    time_us: float | None
    estimated_us: float | None
    calls: int | None
    assumed_calls: int | None
    flops: float | None
    bytes: float | None
    output_shape: list[int] | None
    parent: str | None
    origins: list[str]
    library_calls: list[str] | None
    launches: int | None
    uploads: int | None
    waits: int | None
    planning_us: float | None
    own_kernel: bool | None
    kernels: list[Kernel]


class Span(Fields):
    track: str
    name: str
    category: str
    detail: str
    begin_us: float
    end_us: float
    cause: int | None


class Document(Fields):
    schema_version: int
    ortdiag_version: str
    model: str
    onnxruntime: Onnxruntime
    inputs: list[Input]
    defaulted_dims: dict[str, int]
    verdict: str
    notes: list[str]
    timing: Timing | None
    estimate: Estimate | None
    memory: Memory | None
    self_check: SelfCheck | None
    sweep: Sweep | None
    changes: list[Change] | None
    batching: Batching | None
    generation: Generation | None
    findings: list[Finding]
    islands: list[Island]
    copies: list[Copy]
    nodes: list[Node]
    spans: list[Span]
