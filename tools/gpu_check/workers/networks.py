"""PyTorch modules that the samples' exporter does not have."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, preactivate: bool) -> None:
        super().__init__()
        self.before = nn.Sequential()
        if preactivate:
            self.before.extend([nn.BatchNorm2d(inputs), nn.ELU()])
        self.first = nn.Conv2d(inputs, outputs, 3, stride=outputs // inputs, padding=1)
        self.second = nn.Conv2d(outputs, outputs, 3, padding=1)
        self.shortcut = nn.Sequential()
        if outputs != inputs:
            self.shortcut.append(nn.Conv2d(inputs, outputs, 1, stride=2))

    def forward(self, x: Tensor) -> Tensor:
        return self.shortcut(x) + self.second(F.elu(self.first(self.before(x))))


class Reid(nn.Module):
    """The layers of the full-size reid_tf_style, and its loop without the wait on each iteration."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(3, 32, 3, padding=1),
            nn.ELU(),
            nn.Conv2d(32, 32, 3, padding=1),
            nn.ELU(),
            nn.MaxPool2d(3, 2),
            nn.ZeroPad2d((0, 1, 0, 1)),
        )
        for index, (inputs, outputs) in enumerate(pairwise([32, 32, 32, 64, 64, 128, 128])):
            self.body.append(Residual(inputs, outputs, preactivate=index > 0))
        self.head = nn.Sequential(
            nn.Linear(16 * 8 * 128, 128, bias=False),
            nn.BatchNorm1d(128),
            nn.ELU(),
            nn.BatchNorm1d(128),
        )

    def forward(self, images: Tensor) -> Tensor:
        x = torch.stack([image.flip(2) for image in images.float()]) / 255
        x = self.body(x.permute(0, 3, 1, 2).contiguous())
        return F.normalize(self.head(x.permute(0, 2, 3, 1).flatten(1)))


class HiddenStates(nn.Module):
    """A transformers encoder with one tensor in and one out."""

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Tensor) -> Tensor:
        return self.encoder(input_ids=input_ids).last_hidden_state
