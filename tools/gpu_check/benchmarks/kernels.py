"""Memory-bound kernels against a copy on the device, and the forms of GroupNorm."""

from gpu_check import ortdiag, peers
from gpu_check.figures import formatted, milliseconds, ratio, times
from gpu_check.machine import worker
from gpu_check.models import Model
from gpu_check.runner import Failure, Runner, require_packages

JOB = "making the kernels' graphs"
BANDWIDTH_TABLE = "Bandwidth in GB/s, measured by ortdiag, and its share of a copy's"
GROUP_NORM_TABLE = "The 3-D UNet's GroupNorms in float16, measured by ortdiag"
COPY = "a copy, measured by PyTorch"
# The first is what PyTorch exports.
GROUP_NORM_FORMS = ["six_nodes", "contrib"]
FLAGS = ["--io=device", "--level=none", "--no-check", "--warmup=3", "--runs=20", "--budget=3"]
# The largest graph has 8 GB of tensors with a batch of four.
GB_FOR_FULL_BATCH = 15


def start_making(runner: Runner) -> None:
    machine = runner.machine
    is_roomy = machine.card.memory_gb >= GB_FOR_FULL_BATCH and not machine.is_rehearsal
    batch = "4" if is_roomy else "1"
    command = worker("kernel_graphs", machine.size, batch, runner.scratch / "kernels")
    runner.start_in_background(JOB, command)


def profile(runner: Runner, graph: str) -> ortdiag.Report:
    require_packages("onnx")
    runner.wait_for(JOB)
    model = Model(graph, runner.scratch / "kernels" / f"{graph}.onnx")
    return ortdiag.profile(runner, "kernels", model, *FLAGS)


def time_copy(runner: Runner, rates: dict[str, float]) -> None:
    rates[COPY] = peers.ask_pytorch(runner, "copy")["bytes_per_us"]
    rate = formatted(ratio(rates[COPY], 1e3), "{:.0f}")
    runner.journal.record(BANDWIDTH_TABLE, COPY, {"float32": rate, "float16": rate})


def time_bandwidth(runner: Runner, dtype: str, rates: dict[str, float]) -> None:
    report = profile(runner, f"bandwidth_{dtype}")
    ortdiag.require_trusted_trace(report)
    untimed = []
    # The graph gives the nodes to time a name with a capital.
    for node in filter(lambda node: node["name"][0].isupper(), report["nodes"]):
        bytes_per_us = ratio(node["bytes"], node["time_us"])
        if bytes_per_us is None:
            untimed.append(node["name"])
            continue
        share = formatted(ratio(bytes_per_us, rates.get(COPY)), "{:.0%}")
        figure = f"{bytes_per_us / 1e3:.0f} ({share})"
        runner.journal.record(BANDWIDTH_TABLE, node["name"], {dtype: figure})
    if untimed:
        raise Failure(f"the report has no time for {'; '.join(untimed)}")


def time_group_norm(runner: Runner, form: str, latencies: dict[str, float]) -> None:
    latencies[form] = profile(runner, f"group_norm_{form}")["timing"]["median_us"]
    speed_up = ratio(latencies.get(GROUP_NORM_FORMS[0]), latencies[form])
    figures = {"ms": milliseconds(latencies[form]), "speed-up": times(speed_up)}
    runner.journal.record(GROUP_NORM_TABLE, form, figures)


def time_all(runner: Runner) -> None:
    rates: dict[str, float] = {}
    runner.check("the bandwidth of a copy", time_copy, rates)
    for dtype in ["float32", "float16"]:
        runner.check(f"the bandwidth of {dtype} kernels", time_bandwidth, dtype, rates)

    latencies: dict[str, float] = {}
    for form in GROUP_NORM_FORMS:
        runner.check(f"GroupNorm as {form}", time_group_norm, form, latencies)
