"""What a program has bound to an IOBinding, which ONNX Runtime cannot be asked."""

from __future__ import annotations

from typing import Any

from .tensors import layout_of


class BoundTensors:
    """Each bind_ and clear_ method has the name and the arguments of the IOBinding method that it follows."""

    def __init__(self, keeps_values: bool) -> None:
        self.keeps_values = keeps_values
        self.inputs: dict[str, tuple[Any, str]] = {}
        self.values: dict[str, Any] = {}
        self.outputs_on_gpu: set[str] = set()

    def outline(self) -> Any:
        return self.inputs.copy(), bool(self.outputs_on_gpu)

    def bind_cpu_input(self, name: str, arr_on_cpu: Any) -> None:
        self.bind_ortvalue_input(name, arr_on_cpu)

    def bind_ortvalue_input(self, name: str, ortvalue: Any) -> None:
        self.inputs[name] = layout_of(ortvalue)
        if self.keeps_values:
            self.values[name] = ortvalue

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: Any,
        shape: Any,
        buffer_ptr: int,
    ) -> None:
        self.inputs[name] = (tuple(map(int, shape)), device_type)
        if self.keeps_values:
            self.values[name] = None  # A bare address is not read.

    def bind_output(self, name: str, device_type: str = "cpu", *_: Any, **__: Any) -> None:
        if device_type == "cpu":
            self.outputs_on_gpu.discard(name)
        else:
            self.outputs_on_gpu.add(name)

    def bind_ortvalue_output(self, name: str, ortvalue: Any) -> None:
        self.bind_output(name, ortvalue.device_name())

    def clear_binding_inputs(self) -> None:
        self.inputs.clear()
        self.values.clear()

    def clear_binding_outputs(self) -> None:
        self.outputs_on_gpu.clear()


FOLLOWED_METHODS = [name for name in vars(BoundTensors) if name.startswith(("bind_", "clear_"))]
