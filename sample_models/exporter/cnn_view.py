"""A classifier that flattens with `view`."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from exporter.from_torch import export
from exporter.model import BATCHES, Input, Model


class ViewCNN(nn.Module):
    def __init__(self, widths: Sequence[int], hidden: int, classes: int) -> None:
        super().__init__()
        self.backbone = nn.Sequential()
        for a, b in pairwise([3, *widths]):
            self.backbone.extend([nn.Conv2d(a, b, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)])
        self.classifier = nn.Sequential(
            nn.Linear(7 * 7 * widths[-1], hidden),
            nn.ReLU(),
            nn.Linear(hidden, classes),
            nn.Softmax(1),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.backbone(x)
        return self.classifier(x.view(x.size(0), -1))


def cnn_view(full_size: bool) -> Model:
    net = ViewCNN([32, 64, 128, 256], 4096, 1000) if full_size else ViewCNN([4, 8, 12, 16], 32, 10)
    sizes = [{"batch": 32}, {"batch": 1}] if full_size else BATCHES
    return export(
        net, [Input("input1", ["batch", 3, 112, 112])], ["output1"], sizes, opset=11, gain=1.2
    )
