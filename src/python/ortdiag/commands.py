"""The program's commands as functions.

A model is a path, a ModelProto or bytes. `inputs` is a dict of NumPy arrays, one array, or the path
of a .npz file. Any flag is a keyword: `dim={"batch": 8}`, `gpu="t4"`, `fp16=True`.
"""

from __future__ import annotations

from .results import Comparison, Report, Rewrite, Tuning

TYPE_CHECKING = False
if TYPE_CHECKING:
    from os import PathLike
    from typing import Any, Protocol, Union

    from .call import Call

    class ModelProto(Protocol):
        def SerializeToString(self) -> bytes: ...

    Model = Union[str, PathLike[str], bytes, ModelProto]


def _start(command: str, options: dict[str, Any]) -> Call:
    from .call import Call

    return Call(command, options)


def _report(command: str, model: Model, inputs: Any, options: dict[str, Any]) -> Report:
    with _start(command, options) as call:
        call.add_model(model)
        call.add_inputs(inputs)
        return call.run(Report, has_page=True)


def diagnose(model: Model, inputs: Any = None, **options: Any) -> Report:
    """Says what stays on the CPU, what is copied and what to change, without running the model."""
    return _report("diagnose", model, inputs, options)


def profile(model: Model, inputs: Any = None, **options: Any) -> Report:
    """The same as `diagnose`, from real runs."""
    return _report("profile", model, inputs, options)


def rewrite(model: Model, inputs: Any = None, **options: Any) -> Rewrite:
    """Writes an equivalent, faster model, to `output=` or beside the old one."""
    with _start("rewrite", options) as call:
        call.add_model(model)
        call.add_inputs(inputs)
        result = call.run(Rewrite)
        if not options.get("output"):
            result.model_bytes = call.read_output(result.output)
        if result.model_bytes:
            result.text = result.text.replace(f"Wrote {result.output}", "Made model_bytes", 1)
        return result


def compare(
    a: Model | Report, b: Model | Report | None = None, inputs: Any = None, **options: Any
) -> Comparison:
    """Two models or reports, or one model under two settings."""
    with _start("compare", options) as call:
        call.add_model(a, "a")
        if b is not None:
            call.add_model(b, "b")
        call.add_inputs(inputs)
        return call.run(Comparison)


def tune(model: Model, inputs: Any = None, **options: Any) -> Tuning:
    """Measures the changes, and writes the best model and the Python that opens it."""
    from pathlib import Path

    with _start("tune", options) as call:
        call.add_model(model)
        call.add_inputs(inputs)
        result = call.run(Tuning)
        script = None
        if not options.get("output"):
            result.model_bytes = call.read_output(result.output)
            script = call.read_output(result.script)
        result.code = call.without_folder((script or Path(result.script).read_bytes()).decode())
        return result
