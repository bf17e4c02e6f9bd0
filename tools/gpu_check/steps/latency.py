"""Is ortdiag's latency that of onnxruntime-gpu, and what does tracing cost?"""

import re
import statistics
from collections import defaultdict

from gpu_check import models, ortdiag, peers
from gpu_check.figures import UNKNOWN, change, milliseconds, ratio, times
from gpu_check.runner import Failure, Runner, Skip, Step

LATENCY_TOLERANCE = 0.15
TRACING_LIMIT = 0.03
# Each model's costliest op types are listed, and this share of the GPU's work may be of no node.
LISTED_OP_TYPES = 6
MOST_UNATTRIBUTED = 0.02

LATENCIES = "Latency in ms, with inputs and outputs on the GPU"
OP_TYPES = "Time by op type, measured in ms"
TARGETS = "The targets, by measurement"
ESTIMATES = "The estimate of `ortdiag diagnose` against ortdiag's measurement"
LATENCY_TARGET = f"latency within {LATENCY_TOLERANCE:.0%} of onnxruntime-gpu's"
TRACING_TARGET = f"tracing costs under {TRACING_LIMIT:.0%}"

# ortdiag's report of each model that it has timed.
Reports = dict[str, ortdiag.Report]


def latency_verdict(ours_us: float | None, theirs_us: float | None) -> str:
    """A stand-in that is faster misleads as much as one that is slower."""
    difference = change(ours_us, theirs_us)
    if difference is None:
        return UNKNOWN
    verdict = "met" if abs(difference) <= LATENCY_TOLERANCE else "MISSED"
    return f"{verdict} ({difference:+.1%})"


def tracing_verdict(traced_us: float | None, untraced_us: float | None) -> str:
    cost = change(traced_us, untraced_us)
    if cost is None:
        return UNKNOWN
    verdict = "met" if cost < TRACING_LIMIT else "MISSED"
    return f"{verdict} ({cost:+.1%})"


def latency_of(reports: Reports, name: str) -> float | None:
    return reports[name]["timing"]["median_us"] if name in reports else None


def time_ortdiag(runner: Runner, name: str, reports: Reports) -> None:
    model = models.made(runner, name)
    reports[name] = ortdiag.profile(runner, "latency", model, *peers.timing_flags(runner.machine))
    timing = reports[name]["timing"]
    runner.journal.record(LATENCIES, name, {"ortdiag, measured": milliseconds(timing["median_us"])})

    ortdiag.require_trusted_trace(reports[name])
    if timing["tracer"] == "cuda-events":
        raise Failure("CUDA events timed the nodes, not CUPTI; the report's notes say why")
    verdict = tracing_verdict(timing["split"]["total_us"], timing["median_us"])
    runner.journal.record(TARGETS, name, {TRACING_TARGET: verdict})


def time_by_op_type(report: ortdiag.Report | None) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for node in report["nodes"] if report else []:
        if node["time_us"] is not None:
            totals[node["op_type"]] += node["time_us"]
    return totals


def record_op_types(
    runner: Runner, name: str, builtin: ortdiag.Report | None, own: ortdiag.Report
) -> None:
    ours = time_by_op_type(builtin)
    theirs = time_by_op_type(own)
    for op_type in sorted(theirs, key=lambda key: -theirs[key])[:LISTED_OP_TYPES]:
        figures = {
            "built-in executor": milliseconds(ours.get(op_type)),
            "onnxruntime-gpu": milliseconds(theirs[op_type]),
            "ratio": times(ratio(theirs[op_type], ours.get(op_type))),
        }
        runner.journal.record(OP_TYPES, f"{name}, {op_type}", figures)


def require_attribution(report: ortdiag.Report) -> None:
    """A real CUPTI's thread ids and clock must agree with those of ONNX Runtime's profile."""
    ortdiag.require_trusted_trace(report)
    timing = report["timing"]
    if timing["tracer"] != "cupti":
        raise Failure("CUPTI did not trace onnxruntime-gpu; the report's notes say why")
    split = timing["split"]
    if split["unattributed_us"] > MOST_UNATTRIBUTED * split["cuda_nodes_us"]:
        raise Failure(f"{milliseconds(split['unattributed_us'])} ms of GPU work is of no node")


def time_onnxruntime(runner: Runner, name: str, reports: Reports) -> None:
    release, report = peers.profile_onnxruntime(runner, models.made(runner, name))
    latency = report["timing"]["median_us"]
    column = f"onnxruntime-gpu {release}, measured"
    runner.journal.record(LATENCIES, name, {column: milliseconds(latency)})
    verdict = latency_verdict(latency_of(reports, name), latency)
    runner.journal.record(TARGETS, name, {LATENCY_TARGET: verdict})
    require_attribution(report)
    record_op_types(runner, name, reports.get(name), report)


def time_pytorch(runner: Runner, name: str) -> None:
    answer = peers.ask_pytorch(runner, "latency", models.made(runner, name))
    column = f"PyTorch {answer['version']} eager, measured"
    runner.journal.record(LATENCIES, name, {column: milliseconds(answer["median_us"])})


def card_to_estimate_for(runner: Runner) -> str:
    """A part of the card's name that ortdiag's help lists for --gpu, as h100 or rtx2080ti."""
    machine = runner.machine
    if machine.estimated_gpu:
        return machine.estimated_gpu
    help_text = runner.run("cards", [machine.programs / "ortdiag", "diagnose", "--help"], limit=10)
    known = re.findall(r"\w+", help_text)
    for part in re.findall(r"rtx \d+(?: ti)?|\b[a-z]\d+\b", machine.card.name.lower()):
        card: str = part.replace(" ", "")
        if card in known:
            return card
    raise Skip(
        f"ortdiag has no figures for the {machine.card.name}; name a similar card with --gpu"
    )


def median_node_error(measured: ortdiag.Report, estimate: ortdiag.Report) -> float | None:
    """The factor by which a node's estimate is off, either way."""
    estimated_us = {node["name"]: node["estimated_us"] for node in estimate["nodes"]}
    errors = []
    for node in measured["nodes"]:
        factor = ratio(estimated_us.get(node["name"]), node["time_us"])
        if factor and node["device"] == "cuda":
            errors.append(max(factor, 1 / factor))
    return statistics.median(errors) if errors else None


def estimate(runner: Runner, name: str, reports: Reports) -> None:
    card = card_to_estimate_for(runner)
    report = ortdiag.diagnose(runner, models.made(runner, name), f"--gpu={card}", "--io=device")
    total = report["estimate"]["split"]["total_us"]
    runner.journal.record(LATENCIES, name, {f"estimated for {card}": milliseconds(total)})
    if name not in reports:
        return

    figures = {"estimated over measured": times(ratio(total, latency_of(reports, name)))}
    if reports[name]["timing"]["untrusted_trace"] is None:
        figures["the median node is off by"] = times(median_node_error(reports[name], report))
    runner.journal.record(ESTIMATES, name, figures)


def run(runner: Runner) -> None:
    runner.journal.start_table(TARGETS, models.MADE, [LATENCY_TARGET, TRACING_TARGET])
    runner.wait_for_quiet()
    reports: Reports = {}
    for name in models.MADE:
        runner.check(f"{name} on ortdiag", time_ortdiag, name, reports)
        runner.check(f"{name} on onnxruntime-gpu", time_onnxruntime, name, reports)
        runner.check(f"{name} estimated", estimate, name, reports)
    # No target depends on PyTorch, so it gets the time that is left.
    for name in models.MADE:
        runner.check(f"{name} on PyTorch", time_pytorch, name)


STEP = Step(
    "Latency beside onnxruntime-gpu and PyTorch",
    seconds=125,
    run=run,
    prepare=lambda runner: models.start_making(runner, models.MADE),
)
