"""A sample model, its inputs, and seeded values for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from torch import nn

Sizes = dict[str, int]
Feeds = dict[str, np.ndarray]

BATCHES: list[Sizes] = [{"batch": 2}, {"batch": 3}]


@dataclass(frozen=True)
class Input:
    """A graph input. A string dimension is dynamic, and both ends of `values` are included."""

    name: str
    dims: Sequence[int | str]
    dtype: str = "float32"
    values: tuple[float, float] = (-1.0, 1.0)

    def shape(self, sizes: Sizes) -> list[int]:
        return [sizes[dim] if isinstance(dim, str) else dim for dim in self.dims]

    def dynamic_axes(self) -> dict[int, str]:
        return {axis: dim for axis, dim in enumerate(self.dims) if isinstance(dim, str)}

    def sample(self, sizes: Sizes, rng: np.random.Generator) -> np.ndarray:
        low, high = self.values
        if np.issubdtype(self.dtype, np.integer):
            return np.asarray(
                rng.integers(int(low), int(high), self.shape(sizes), endpoint=True), self.dtype
            )
        return np.asarray(rng.uniform(low, high, self.shape(sizes)), self.dtype)


@dataclass(frozen=True)
class Model:
    proto: onnx.ModelProto
    exporter: str
    inputs: Sequence[Input]
    sizes: Sequence[Sizes]
    original: nn.Module | None = None


def sample(inputs: Sequence[Input], sizes: Sizes, seed: int = 0) -> Feeds:
    rng = np.random.default_rng(seed)
    return {spec.name: spec.sample(sizes, rng) for spec in inputs}
