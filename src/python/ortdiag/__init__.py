"""Finds out why an ONNX model is slow on ONNX Runtime's CUDA provider. See docs/python.md."""

from .block import record
from .commands import compare, diagnose, profile, rewrite, tune
from .errors import CheckFailed, Error, InputError, MachineError
from .results import Comparison, Recording, Report, Rewrite, Tuning

__all__ = [
    "CheckFailed",
    "Comparison",
    "Error",
    "InputError",
    "MachineError",
    "Recording",
    "Report",
    "Rewrite",
    "Tuning",
    "compare",
    "diagnose",
    "profile",
    "record",
    "rewrite",
    "tune",
]
