"""Make one model with seeded random weights: its ONNX file, its PyTorch module and its inputs."""

import argparse
import json
import warnings
from pathlib import Path

import export_samples
import numpy as np
import onnx
import torch
from exporter.from_torch import export
from exporter.model import Input, Model, sample

from gpu_check.workers.networks import HiddenStates, Reid

BATCH = 8


def resnet50(full_size: bool) -> Model:
    # It is imported here so that only this model needs it.
    from torchvision.models.resnet import Bottleneck, ResNet

    net = ResNet(Bottleneck, [3, 4, 6, 3] if full_size else [1, 1, 1, 1])
    side = 224 if full_size else 32
    images = Input("images", [BATCH, 3, side, side])
    return export(net, [images], ["scores"], [{}], opset=17)


def bert_base(full_size: bool) -> Model:
    # It is imported here so that only this model needs it.
    from transformers import BertConfig, BertModel

    small = {"hidden_size": 48, "intermediate_size": 96, "num_hidden_layers": 1}
    config = BertConfig() if full_size else BertConfig(**small)
    net = HiddenStates(BertModel(config, add_pooling_layer=False))
    tokens = Input("input_ids", [BATCH, 128], "int64", (0, config.vocab_size - 1))
    return export(net, [tokens], ["hidden"], [{}], opset=17)


BUILDERS = export_samples.REGISTRY | {"resnet50": resnet50, "bert_base": bert_base}
# For a model that was not exported from PyTorch.
LOOK_ALIKES = {"reid_tf_style": Reid}


def write_inputs(model: Model, folder: Path) -> None:
    """Every engine gets the same values."""
    described = {}
    feeds = sample(model.inputs, model.sizes[0])
    for index, (name, array) in enumerate(feeds.items()):
        file = folder / f"input_{index}.npy"
        np.save(file, array)
        described[name] = str(file)
    (folder / "inputs.json").write_text(json.dumps(described))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=BUILDERS)
    parser.add_argument("size", choices=["small", "full"])
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    # Several of these run at once.
    torch.set_num_threads(2)
    torch.manual_seed(0)
    model = BUILDERS[args.name](args.size == "full")
    module = model.original
    if module is None:
        module = LOOK_ALIKES[args.name]()

    args.folder.mkdir(parents=True)
    onnx.save(model.proto, args.folder / f"{args.name}.onnx")
    torch.save(module, args.folder / "module.pt")
    write_inputs(model, args.folder)


if __name__ == "__main__":
    main()
