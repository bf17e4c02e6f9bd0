"""count_calls.py ORACLE REQUEST: what one steady run asks of the mock GPU, before and after a change.

It runs in the Python of onnxruntime-gpu. The request has the `model`, its `inputs` and the change's `code`.
"""

import importlib
import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def main(oracle_folder: str, request: dict[str, Any]) -> None:
    sys.path.insert(0, oracle_folder)
    oracle = importlib.import_module("launches")
    device = oracle.MockDevice(1)
    ort = importlib.import_module("onnxruntime")

    def count(run: Callable[[], object]) -> dict[str, int]:
        for _ in range(3):
            run()
        with device.recording() as calls:
            run()
        totals = oracle.totals(calls)
        copies = totals.get("host_to_device", 0) + totals.get("device_to_host", 0)
        return {"launches": totals.get("launches", 0), "copies": copies}

    feeds = {
        each["name"]: np.ones(
            each["shape"], "float32" if each["dtype"] == "float" else each["dtype"]
        )
        for each in request["inputs"]
    }
    session = ort.InferenceSession(request["model"], providers=["CUDAExecutionProvider"])
    before = count(lambda: session.run(None, feeds))

    names: dict[str, Any] = {}
    exec(request["code"], names)
    if "step" in names:
        names["step"](feeds)
        fresh = {name: array for name, array in feeds.items() if not name.startswith("past")}

        def step() -> None:
            # A mask is as long as the cache, which grows by one token.
            for name, array in fresh.items():
                if "mask" in name and "encoder" not in name:
                    fresh[name] = np.pad(array, [(0, 0), (0, 1)], "edge")
            names["step"](fresh)

        after = count(step)
    elif "run" in names:
        after = count(lambda: names["run"](feeds if request["feeds_anew"] else {}))
    else:
        after = count(lambda: names["session"].run_with_iobinding(names["binding"]))
    print(json.dumps({"before": before, "after": after}))


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]))
