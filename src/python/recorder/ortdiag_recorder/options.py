"""A session's providers and options, as text."""

from __future__ import annotations

import contextlib
import os
from typing import Any

CUDA = "CUDAExecutionProvider"
# These change how CUDA behaves.
VARIABLES = ["CUDA_VISIBLE_DEVICES", "CUDA_LAUNCH_BLOCKING"]

# ONNX Runtime cannot list an object's configuration entries, so the keys are noted as they are set.
config_keys: set[str] = set()


def to_text(value: Any) -> str:
    return str(getattr(value, "name", value))


def read_options(options: Any) -> dict[str, str]:
    """Those of a SessionOptions or a RunOptions."""
    properties = [
        name for name, kind in vars(native_type(options)).items() if isinstance(kind, property)
    ]
    values = {name: to_text(getattr(options, name)) for name in properties}
    for getter in ("get_session_config_entry", "get_run_config_entry"):
        for key in sorted(config_keys) if hasattr(options, getter) else []:
            # It raises for a key that this object lacks.
            with contextlib.suppress(RuntimeError):
                values[key] = getattr(options, getter)(key)
    return values


def native_type(options: Any) -> type:
    """The program may have a subclass."""
    return next(kind for kind in type(options).__mro__ if kind.__module__.startswith("onnxruntime"))


def read_request(providers: Any, provider_options: Any) -> dict[str, Any]:
    """What the program asked for. A provider's options come with its name, or in a second list."""
    names = []
    cuda_options = {}
    for index, provider in enumerate(providers or []):
        name, given = provider if isinstance(provider, tuple) else (provider, {})
        if provider_options:
            given = provider_options[index]
        names.append(name)
        if name == CUDA:
            cuda_options = {str(key): str(value) for key, value in given.items()}
    return {"asked": names, "cuda_options": cuda_options}


def read_session(session: Any) -> dict[str, Any]:
    """What it got."""
    return {
        "providers": session.get_providers(),
        "provider_options": session.get_provider_options(),
        "session_options": read_options(session.get_session_options()),
        "environment": {name: os.environ[name] for name in VARIABLES if name in os.environ},
    }
