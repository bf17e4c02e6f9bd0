"""Give a PyTorch module random weights and export it."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from exporter.model import Input, Model, Sizes, sample


@torch.no_grad()
def randomize(net: nn.Module, gain: float) -> None:
    """Give every weight a distinct value, scaled so that activations stay near unit size."""
    for layer in net.modules():
        for name, weight in layer.named_parameters(recurse=False):
            if isinstance(layer, nn.Embedding):
                weight.normal_(0, 0.5)
            elif isinstance(layer, nn.ConvTranspose1d | nn.ConvTranspose2d) and name == "weight":
                fan_in = weight[:, 0].numel() / math.prod(layer.stride)
                weight.normal_(0, gain / math.sqrt(fan_in))
            elif weight.dim() > 1:
                weight.normal_(0, gain / math.sqrt(weight[0].numel()))
            elif "bias" in name:
                weight.normal_(0, 0.1)
            else:
                weight.uniform_(0.6, 1.4)
        if isinstance(layer, nn.BatchNorm2d):
            layer.running_mean.normal_(0, 0.1)
            layer.running_var.uniform_(0.6, 1.4)


def export(
    net: nn.Module,
    inputs: Sequence[Input],
    outputs: Sequence[str],
    sizes: Sequence[Sizes],
    *,
    opset: int,
    dynamo: bool = False,
    script: bool = False,
    optimize: bool = True,
    trace_at: Sizes | None = None,
    gain: float = 1.0,
) -> Model:
    """Export `net` at `trace_at` or its first shape set, in half precision if any input is float16."""
    randomize(net.eval(), gain)
    if any(spec.dtype == "float16" for spec in inputs):
        net.half()
    example = tuple(map(torch.from_numpy, sample(inputs, trace_at or sizes[0]).values()))
    options: dict[str, Any] = {
        "input_names": [spec.name for spec in inputs],
        "output_names": list(outputs),
        "opset_version": opset,
        "dynamo": dynamo,
        "external_data": False,
        "verbose": False,
    }
    if dynamo:
        options["optimize"] = optimize
        options["dynamic_shapes"] = tuple(spec.dynamic_axes() or None for spec in inputs)
    else:
        options["dynamic_axes"] = {spec.name: spec.dynamic_axes() for spec in inputs}
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        path = Path(folder, "model.onnx")
        torch.onnx.export(torch.jit.script(net) if script else net, example, path, **options)
        return Model(onnx.load(path), "dynamo" if dynamo else "torchscript", inputs, sizes, net)
