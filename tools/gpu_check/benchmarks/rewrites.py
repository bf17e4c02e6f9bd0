"""What `ortdiag rewrite` gains: as a whole on the samples, and pass by pass."""

import contextlib
from dataclasses import dataclass

from gpu_check import models, ortdiag, peers
from gpu_check.figures import milliseconds, ratio, times
from gpu_check.journal import Outcome, Status
from gpu_check.models import Model
from gpu_check.runner import Failure, Runner, Skip

SAMPLES_TABLE = "The samples before and after `ortdiag rewrite`, measured in ms"
PASSES_TABLE = "A rewrite without and with each pass, measured by ortdiag in ms"
# The last keeps the estimate from deciding what is to be measured.
ALL_PASSES = ["--fp64-to-fp32", "--dequantize", "--for-cuda-graph"]
OPT_IN_FLAGS = {"fused": ["--fuse"], "fused_fp16": ["--fuse", "--fp16"]}


def before_and_after(before_us: float, after_us: float) -> str:
    speed_up = times(ratio(before_us, after_us))
    return f"{milliseconds(before_us)} to {milliseconds(after_us)} ({speed_up})"


def gain_on_ortdiag(runner: Runner, before: Model, after: Model) -> str:
    """The two take turns in one process, which also tells a gain from noise."""
    flags = peers.timing_flags(runner.machine)
    time = ortdiag.compare(runner, before, after, *flags)["time"]
    return f"{before_and_after(time['a_us'], time['b_us'])}, {time['outcome']}"


def time_on_ortdiag(runner: Runner, original: Model, rewritten: Model) -> None:
    gain = gain_on_ortdiag(runner, original, rewritten)
    runner.journal.record(SAMPLES_TABLE, rewritten.name, {"on ortdiag": gain})


def time_on_onnxruntime(runner: Runner, original: Model, rewritten: Model) -> None:
    _, before = peers.profile_onnxruntime(runner, original)
    _, after = peers.profile_onnxruntime(runner, rewritten)
    gain = before_and_after(before["timing"]["median_us"], after["timing"]["median_us"])
    runner.journal.record(SAMPLES_TABLE, rewritten.name, {"on onnxruntime-gpu": gain})


def time_sample(runner: Runner, name: str) -> str:
    original = models.made(runner, name)
    rewritten, changes = ortdiag.rewrite(runner, original, "rewritten")
    results = [rewritten] if changes else []
    for label, flags in OPT_IN_FLAGS.items():
        # Verifying a large model on the CPU would take most of the time that there is.
        result, more = ortdiag.rewrite(runner, original, label, "--no-verify", *flags)
        if more.keys() - changes.keys():
            results.append(result)
        changes |= more
    if not changes:
        return "no pass applies"
    for result in results:
        runner.check(f"{result.name} on ortdiag", time_on_ortdiag, original, result)
        runner.check(f"{result.name} on onnxruntime-gpu", time_on_onnxruntime, original, result)
    return f"by {', '.join(changes)}"


def time_samples(runner: Runner) -> None:
    for name in models.MADE:
        runner.check(f"{name} is rewritten", time_sample, name)


@dataclass(frozen=True)
class Example:
    """A model that a pass changes."""

    original: Model
    rewritten: Model
    changes: int
    flags: list[str]


def available_models(runner: Runner) -> list[Model]:
    """What is missing here has been reported by an earlier check."""
    found = []
    for name in models.SAMPLES:
        with contextlib.suppress(Skip, Failure):
            found.append(models.made(runner, name))
    if runner.machine.corpus:
        found += models.corpus(runner)
    return found


def best_examples(runner: Runner, candidates: list[Model], flags: list[str]) -> dict[str, Example]:
    """For each pass, the model in which it changes the most."""
    best: dict[str, Example] = {}
    for model in candidates:
        try:
            rewritten, changes = ortdiag.rewrite(
                runner, model, "fused_passes" if "--fuse" in flags else "all_passes", *flags
            )
        except Failure as reason:
            runner.journal.add(Outcome(f"{model.name} is rewritten", Status.FAILED, str(reason)))
            continue
        for name, count in changes.items():
            if name not in best or count > best[name].changes:
                best[name] = Example(model, rewritten, count, flags)
    return best


def time_pass(runner: Runner, name: str, example: Example) -> None:
    """The other passes run on both sides, since many apply only after another."""
    flags = [*example.flags, f"--skip={name}"]
    without, _ = ortdiag.rewrite(runner, example.original, f"without_{name}", *flags)
    gain = gain_on_ortdiag(runner, without, example.rewritten)
    runner.journal.record(PASSES_TABLE, f"{name}, on {example.original.name}", {"gain": gain})


def time_passes(runner: Runner) -> str:
    candidates = available_models(runner)
    if not candidates:
        raise Skip("there is no model to rewrite, as no sample was made; name some with --corpus")
    # Fusion takes the place of some default passes, so those are timed without it.
    examples = best_examples(runner, candidates, [*ALL_PASSES, "--fuse", "--no-verify"])
    examples |= best_examples(runner, candidates, ALL_PASSES)
    for name, example in examples.items():
        runner.check(f"the pass {name}", time_pass, name, example)
    return f"{len(examples)} apply to these models"
