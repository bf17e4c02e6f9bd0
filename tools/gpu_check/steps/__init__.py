"""Each module named here defines a STEP. To add a step, write such a module and add its name."""

import importlib

from gpu_check.runner import Step

# The most valuable comes first.
NAMES = [
    "results",
    "tests",
    "latency",
    "gains",
    "tune",
    "record",
    "fixtures",
]


def load(name: str) -> Step:
    step: Step = importlib.import_module(f"{__name__}.{name}").STEP
    return step
