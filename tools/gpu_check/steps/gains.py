"""What does each rewrite gain, and how fast are the kernels?"""

from gpu_check import models
from gpu_check.benchmarks import convolutions, kernels, rewrites
from gpu_check.runner import Runner, Step


def prepare(runner: Runner) -> None:
    models.start_making(runner, models.MADE)
    kernels.start_making(runner)


def run(runner: Runner) -> None:
    runner.wait_for_quiet()
    rewrites.time_samples(runner)
    kernels.time_all(runner)
    runner.check("the passes are tried", rewrites.time_passes)
    convolutions.time_all(runner)


STEP = Step("The rewrites' gains, and the kernels", seconds=90, run=run, prepare=prepare)
