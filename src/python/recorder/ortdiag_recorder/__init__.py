"""Notes what a program asks of ONNX Runtime, for `ortdiag record`. It runs in Python 3.8 or later.

Every Python that the program starts runs this file, so it imports little until ONNX Runtime is used.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

SETTINGS_VARIABLE = "ORTDIAG_RECORD"
SESSION_MODULE = "onnxruntime.capi.onnxruntime_inference_collection"


class ImportWatcher:
    """Calls a function with the module that defines InferenceSession, once that is imported."""

    def __init__(self, on_import: Callable[[ModuleType], None]) -> None:
        self.on_import = on_import

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != SESSION_MODULE:
            return None
        import importlib.util

        # The other finders know where the module is.
        sys.meta_path.remove(self)
        spec: Any = importlib.util.find_spec(name)
        execute = spec.loader.exec_module

        def execute_and_tell(module: ModuleType) -> None:
            execute(module)
            self.on_import(module)

        spec.loader.exec_module = execute_and_tell
        return spec


class Recording:
    """Lasts from its creation until `stop`, or until the process ends."""

    def __init__(self, settings: str) -> None:
        self.settings = settings
        self.hooks: Any = None
        self.watcher = ImportWatcher(self.attach)
        if SESSION_MODULE in sys.modules:
            self.attach(sys.modules[SESSION_MODULE])
        else:
            sys.meta_path.insert(0, self.watcher)

    def attach(self, module: ModuleType) -> None:
        try:
            from .hooks import Hooks

            self.hooks = Hooks(module, self.settings)
        except Exception as error:
            # The program goes on, and no report can tell of this fault.
            print(f"ortdiag: process {os.getpid()} is not recorded: {error!r}", file=sys.stderr)

    def stop(self) -> None:
        if self.watcher in sys.meta_path:
            sys.meta_path.remove(self.watcher)
        if self.hooks:
            self.hooks.remove()


def record_from_first_import() -> None:
    if SETTINGS_VARIABLE in os.environ:
        Recording(os.environ[SETTINGS_VARIABLE])
