"""What the checks on models share."""

from collections.abc import Callable
from pathlib import Path


def check_each(models: list[Path], find_faults: Callable[[Path], list[str]]) -> int:
    """Prints each model's faults and the total, and gives the exit status."""
    failed = 0
    for model in models:
        print(model, flush=True)
        faults = find_faults(model)
        for fault in faults:
            print(f"  FAILED: {fault}", flush=True)
        failed += bool(faults)
    print(f"{len(models) - failed} of {len(models)} models pass")
    return int(failed > 0)
