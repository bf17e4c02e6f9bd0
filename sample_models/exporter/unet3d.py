"""A 3D U-Net with GroupNorm, in two precisions."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from exporter.from_torch import export
from exporter.model import Input, Model


class UNet3D(nn.Module):
    """GroupNorm-Conv-ReLU pairs; the decoder resizes to the skip's size and concatenates."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(
            self.stage(a, max(a, b // 2, 8), b) for a, b in pairwise([1, *widths])
        )
        self.decoders = nn.ModuleList(self.stage(a + b, b, b) for a, b in pairwise(widths[::-1]))
        self.head = nn.Conv3d(widths[0], 2, 1)

    @staticmethod
    def stage(*widths: int) -> nn.Sequential:
        layers: list[nn.Module] = []
        for a, b in pairwise(widths):
            layers += [
                nn.GroupNorm(min(a, 8), a),
                nn.Conv3d(a, b, 3, padding=1, bias=False),
                nn.ReLU(),
            ]
        return nn.Sequential(*layers)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for encoder in self.encoders:
            skips.append(encoder(F.max_pool3d(skips[-1], 2) if skips else x))
        x = skips.pop()
        for decoder in self.decoders:
            skip = skips.pop()
            x = decoder(torch.cat([skip, F.interpolate(x, size=skip.shape[2:], mode="nearest")], 1))
        return self.head(x).sigmoid()


def unet3d(dtype: str, full_size: bool) -> Model:
    widths, side = ([64, 128, 256, 512], 96) if full_size else ([8, 16, 16, 32], 16)
    volume = Input("input", ["batch", 1, side, side, side], dtype)
    sizes = [{"batch": 1}, {"batch": 2}]
    # An empty batch traces the same graph without running the full-size convolutions.
    return export(
        UNet3D(widths), [volume], ["output"], sizes, opset=14, trace_at={"batch": 0}, gain=1.4
    )


def unet3d_groupnorm(full_size: bool) -> Model:
    return unet3d("float16", full_size)


def unet3d_groupnorm_fp32(full_size: bool) -> Model:
    return unet3d("float32", full_size)
