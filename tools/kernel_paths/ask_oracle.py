"""ask_oracle.py ORACLE FOLDER: the launch oracle's answer for each model in the folder, a line each.

It runs in the Python of one release of onnxruntime-gpu. The oracle's own command would load that anew for each model.
"""

import argparse
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any


def answer(oracle: Any, model: Path) -> dict[str, Any]:
    defaults: dict[str, list[str]] = {
        "shape": [],
        "then": [],
        "value": [],
        "option": [],
        "config": [],
    }
    request = argparse.Namespace(model=model, io="host", readback=1, **defaults)
    result: dict[str, Any] = {"model": model.name}
    with tempfile.TemporaryDirectory() as folder:
        try:
            oracle.observe(request, folder, result)
        except Exception as failure:
            result["error"] = str(failure)
    return result


def main(oracle_folder: str, models: str) -> None:
    sys.path.insert(0, oracle_folder)
    oracle = importlib.import_module("launches")
    oracle.MockDevice(1)
    importlib.import_module("onnxruntime").get_available_providers()
    for model in sorted(Path(models).iterdir()):
        # A kernel may crash, or leave an error behind for the next one.
        if os.fork() == 0:
            print(json.dumps(answer(oracle, model)), flush=True)
            os._exit(0)
        if os.wait()[1] != 0:
            print(
                json.dumps({"model": model.name, "error": "it crashed", "stage": "run"}), flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
