"""A render denoiser with dynamic height and width."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from exporter.from_torch import export
from exporter.model import Input, Model


class Denoiser(nn.Module):
    """A light render denoiser that upsamples twice by ConvTranspose and once by nearest Resize."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        a, _, c, d = widths
        self.encoders = nn.ModuleList(
            nn.Conv2d(i, o, 3, padding=1) for i, o in pairwise([4, *widths])
        )
        self.upsamplers = nn.ModuleList(
            [
                nn.ConvTranspose2d(d, d, 2, 2),
                nn.ConvTranspose2d(c, c, 2, 2),
                nn.Upsample(scale_factor=2),
            ]
        )
        self.decoders = nn.ModuleList(
            nn.Conv2d(i + o, o, 3, padding=1) for i, o in pairwise(widths[::-1])
        )
        self.head = nn.Conv2d(a, 4, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for encoder in self.encoders:
            skips.append(encoder(F.max_pool2d(skips[-1], 2) if skips else x).relu())
        x = skips.pop()
        for upsample, decoder in zip(self.upsamplers, self.decoders, strict=True):
            x = decoder(torch.cat([upsample(x), skips.pop()], 1)).relu()
        return self.head(x)


def denoiser_unet(full_size: bool) -> Model:
    net = Denoiser([32, 48, 64, 80] if full_size else [8, 12, 16, 24])
    frames = [(1080, 1920), (720, 1280)] if full_size else [(72, 128), (40, 56)]
    sizes = [{"height": height, "width": width} for height, width in frames]
    frame = Input("input", [1, 4, "height", "width"], "float16", (0, 1))
    return export(
        net, [frame], ["output"], sizes, opset=13, trace_at={"height": 72, "width": 128}, gain=1.4
    )
