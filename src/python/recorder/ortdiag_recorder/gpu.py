"""The GPU and CUPTI, reached through the libraries that the CUDA provider has loaded."""

from __future__ import annotations

import contextlib
import ctypes
import os
import sys
import threading
from pathlib import Path
from typing import Any

PROVIDER = "libonnxruntime_providers_cuda.so"
# CUDA's struct of properties changes with each release, but the name is always its first field.
PROPERTIES_BYTES = 8192


class CannotTrace(Exception):
    pass


class Gpu:
    def __init__(self, capi_folder: Path, settings: dict[str, Any]) -> None:
        # A library's handle also finds the symbols of those that it needs.
        self.provider = ctypes.CDLL(str(capi_folder / PROVIDER), os.RTLD_NOLOAD)
        self.settings = settings
        self.tracer: Any = None
        # CUPTI serves one trace at a time.
        self.lock = threading.Lock()

    def name(self, device: int) -> str:
        properties = ctypes.create_string_buffer(PROPERTIES_BYTES)
        self.provider.cudaGetDeviceProperties(properties, device)
        return properties.value.decode(errors="replace")

    def cuda_version(self) -> int:
        version = ctypes.c_int()
        self.provider.cudaRuntimeGetVersion(ctypes.byref(version))
        return version.value

    def load_cupti(self) -> None:
        major = self.cuda_version() // 1000
        pip_folders = [path for folder in sys.path for path in Path(folder).glob("nvidia/*/lib")]
        # The bare name comes first, since it finds a CUPTI that PyTorch has loaded.
        folders = [Path(), *pip_folders, *map(Path, self.settings["library_folders"])]
        for folder in folders:
            with contextlib.suppress(OSError):
                ctypes.CDLL(str(folder / f"libcupti.so.{major}"), ctypes.RTLD_GLOBAL)
                return
        package = "nvidia-cuda-cupti-cu12" if major == 12 else f"'nvidia-cuda-cupti=={major}.*'"
        raise CannotTrace(f"CUPTI is not installed; `pip install {package}`")

    def load_tracer(self) -> None:
        if self.tracer:
            return
        if hasattr(self.provider, "cuptiActivityEnable"):
            raise CannotTrace("this build of ONNX Runtime takes CUPTI for its own profiler")
        if not Path(self.settings["trace_library"]).exists():
            raise CannotTrace("this ortdiag was built without CUDA")
        self.load_cupti()
        try:
            tracer = ctypes.CDLL(self.settings["trace_library"])
        except OSError as error:
            raise CannotTrace(f"the trace library does not load: {error}") from None
        tracer.ortdiag_start_trace.restype = ctypes.c_char_p
        tracer.ortdiag_finish_trace.restype = ctypes.c_char_p
        self.tracer = tracer

    def start_trace(self) -> bool:
        """False if another thread's run is being traced."""
        if not self.lock.acquire(blocking=False):
            return False
        error = self.tracer.ortdiag_start_trace()
        if error:
            self.lock.release()
            raise CannotTrace(f"CUPTI does not start: {error.decode(errors='replace')}")
        return True

    def finish_trace(self, file: Path) -> None:
        error = self.tracer.ortdiag_finish_trace(os.fsencode(file))
        self.lock.release()
        if error:
            raise CannotTrace(error.decode(errors="replace"))
