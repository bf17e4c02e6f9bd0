"""Do whole models give the CPU's results on the GPU?"""

from concurrent.futures import Executor

from gpu_check import libraries, models, ortdiag
from gpu_check.models import Model
from gpu_check.runner import Runner, Step

FEW_RUNS = ["--warmup=2", "--runs=3"]


def judge_outputs(runner: Runner, report: ortdiag.Report, may_amplify_rounding: bool) -> str:
    # On the host, there is nothing else to hold the outputs to.
    if runner.machine.is_rehearsal:
        return "ran on the host"
    return ortdiag.require_right_results(report, may_amplify_rounding)


def check_made_model(runner: Runner, name: str) -> str:
    model = models.made(runner, name)
    # The CPU's run of the 3-D UNet takes half a minute on two cores.
    report = ortdiag.profile(runner, "results", model, *FEW_RUNS, limit=90)
    runner.judge(f"the trace of {name} can be trusted", ortdiag.require_trusted_trace, report)
    runner.judge(f"{name} takes no detour", ortdiag.require_no_detour, report)
    return judge_outputs(runner, report, may_amplify_rounding=False)


def check_corpus_model(runner: Runner, model: Model) -> str:
    report = ortdiag.profile(runner, "results", model, *FEW_RUNS, "--threads=2")
    runner.judge(f"the trace of {model.name} can be trusted", ortdiag.require_trusted_trace, report)
    return judge_outputs(runner, report, may_amplify_rounding=True)


def submit_corpus(runner: Runner, pool: Executor) -> str:
    corpus = models.corpus(runner)
    for model in corpus:
        pool.submit(runner.check, model.name, check_corpus_model, model)
    return f"it has {len(corpus)} models"


def note_libraries(runner: Runner) -> None:
    """For the log. It also reads NVIDIA's libraries from disk while the models are being made."""
    libraries.of_ortdiag(runner)


def run(runner: Runner) -> None:
    runner.check("ortdiag doctor runs", note_libraries)
    # Where the card has room, the corpus runs while the large models are still being made.
    with runner.in_parallel() as pool:
        for name in models.SAMPLES:
            pool.submit(runner.check, name, check_made_model, name)
        runner.check("the corpus is read", submit_corpus, pool)
        for name in models.PUBLIC:
            pool.submit(runner.check, name, check_made_model, name)


STEP = Step(
    "Whole models against the CPU's results",
    seconds=135,
    run=run,
    prepare=lambda runner: models.start_making(runner, models.MADE),
)
