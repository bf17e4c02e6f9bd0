"""Written by tools/make_python_types.py from reports/recording.schema.json."""

from __future__ import annotations

from ..fields import Fields


class TimePart(Fields):
    kind: str
    session: str | None
    count: int | None
    time_us: float


class Time(Fields):
    total_us: float
    parts: list[TimePart]
    before_first_call_us: float
    between_calls_us: float
    after_last_call_us: float


class Change(Fields):
    title: str
    session: str | None
    finding: str | None
    command: str | None
    code: str | None
    saving_us: float | None
    basis: str | None
    changes_results: bool
    conditions: list[str]


class Finding(Fields):
    code: str
    severity: str
    session: str | None
    message: str
    remedy: str
    cost_us: float | None
    cost_basis: str | None


class CallTimes(Fields):
    count: int
    total_us: float
    median_us: float | None
    p10_us: float | None
    p90_us: float | None


class Input(Fields):
    name: str
    shape: list[int] | None
    device: str


class Runs(Fields):
    inputs: list[Input] | None
    method: str | None
    outputs_on_gpu: bool
    values: str | None
    first_runs: CallTimes
    steady_runs: CallTimes
    changes_of_shape: int
    failed_runs: int


class Session(Fields):
    name: str
    model_path: str | None
    report: str | None
    saved_model: str | None
    onnxruntime: str
    python: str
    providers_asked: list[str] | None
    providers: list[str]
    gpu: str | None
    cuda_options_asked: dict[str, str]
    provider_options: dict[str, dict[str, str]]
    session_options: dict[str, str]
    run_options: dict[str, str]
    environment: dict[str, str]
    creation: CallTimes
    first_runs: CallTimes
    steady_runs: CallTimes
    runs: list[Runs]
    traced_run_begin_us: float | None


class Call(Fields):
    process: int
    thread: int
    kind: str
    session: str | None
    begin_us: float
    duration_us: float


class Document(Fields):
    schema_version: int
    kind: str
    ortdiag_version: str
    program: str
    exit_status: int | None
    signal: int | None
    processes: int
    notes: list[str]
    time: Time
    changes: list[Change]
    findings: list[Finding]
    sessions: list[Session]
    calls: list[Call]
