"""export.py FOLDER [NAME...]: exports models from the Hugging Face Hub with both of PyTorch's exporters.

It needs torch, transformers and onnxscript. Each model gets a .npz of real inputs beside it.
"""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import hf_hub_download

TEXTS = [
    "The quick brown fox jumps over the lazy dog near the river.",
    "Kernels are launched one by one.",
]


@dataclass
class Export:
    forward: Callable[..., Any]
    model: torch.nn.Module
    inputs: dict[str, torch.Tensor]
    open_axes: dict[str, dict[int, str]]
    outputs: list[str]


class Wrapper(torch.nn.Module):
    def __init__(self, export: Export) -> None:
        super().__init__()
        self.model, self.call = export.model.eval(), export.forward

    # PyTorch 2.9's dynamo exporter fails on *inputs.
    def forward(self, inputs: tuple[torch.Tensor, ...]) -> Any:
        return self.call(self.model, *inputs)


def tokens(name: str) -> dict[str, torch.Tensor]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    batch = tokenizer(TEXTS, padding=True, padding_side="right", return_tensors="pt")
    return {key: batch[key] for key in ("input_ids", "attention_mask")}


def encoder(name: str) -> Export:
    inputs = tokens(name)
    return Export(
        lambda model, ids, mask: model(input_ids=ids, attention_mask=mask).last_hidden_state,
        transformers.AutoModel.from_pretrained(name),
        inputs,
        {key: {0: "batch", 1: "sequence"} for key in inputs},
        ["hidden"],
    )


def decoder(name: str) -> Export:
    """With a cache of three tokens."""
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    inputs = tokens(name)
    with torch.no_grad():
        layers = model(inputs["input_ids"][:, :3], use_cache=True).past_key_values.layers
    inputs["input_ids"] = inputs["input_ids"][:, 3:]
    axes = {
        "input_ids": {0: "batch", 1: "sequence"},
        "attention_mask": {0: "batch", 1: "total_sequence"},
    }
    outputs = ["logits"]
    for index, layer in enumerate(layers):
        for part, tensor in (("key", layer.keys), ("value", layer.values)):
            inputs[f"past_key_values.{index}.{part}"] = tensor
            axes[f"past_key_values.{index}.{part}"] = {0: "batch", 2: "past_sequence"}
            outputs.append(f"present.{index}.{part}")

    def forward(model: Any, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Any:
        cache = transformers.DynamicCache(config=model.config)
        for layer, keys, values in zip(cache.layers, past[::2], past[1::2], strict=True):
            layer.keys, layer.values, layer.is_initialized = keys, values, True
        logits = model(input_ids=ids, attention_mask=mask, past_key_values=cache).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    return Export(forward, model, inputs, axes, outputs)


def t5(name: str) -> Export:
    inputs = tokens(name)
    inputs["decoder_input_ids"] = inputs["input_ids"][:, :5].clone()
    axes = {key: {0: "batch", 1: "sequence"} for key in inputs}
    axes["decoder_input_ids"] = {0: "batch", 1: "decoder_sequence"}
    return Export(
        lambda model, ids, mask, targets: (
            model(ids, mask, decoder_input_ids=targets, use_cache=False).logits
        ),
        transformers.T5ForConditionalGeneration.from_pretrained(name),
        inputs,
        axes,
        ["logits"],
    )


def of_signal(model: torch.nn.Module, name: str, shape: list[int], axes: dict[int, str]) -> Export:
    signal = torch.randn(shape, generator=torch.Generator().manual_seed(0)) / 2
    return Export(
        lambda model, x: model(x).last_hidden_state, model, {name: signal}, {name: axes}, ["hidden"]
    )


def image(name: str, **settings: Any) -> Export:
    model = transformers.AutoModel.from_pretrained(name, **settings)
    return of_signal(model, "pixel_values", [2, 3, 224, 224], {0: "batch"})


def whisper_encoder(name: str) -> Export:
    model = transformers.WhisperModel.from_pretrained(name).encoder
    return of_signal(model, "input_features", [2, 80, 3000], {0: "batch"})


def whisper_decoder(name: str) -> Export:
    model = transformers.WhisperModel.from_pretrained(name).decoder
    states = torch.randn(2, 50, model.config.d_model, generator=torch.Generator().manual_seed(0))
    return Export(
        lambda model, ids, states: (
            model(ids, encoder_hidden_states=states, use_cache=False).last_hidden_state
        ),
        model,
        {"input_ids": torch.tensor([[50258, 50259, 50359]] * 2), "encoder_hidden_states": states},
        {
            "input_ids": {0: "batch", 1: "sequence"},
            "encoder_hidden_states": {0: "batch", 1: "encoder_sequence"},
        },
        ["hidden"],
    )


def wav2vec2(name: str) -> Export:
    model = transformers.AutoModel.from_pretrained(name)
    return of_signal(model, "input_values", [2, 16000], {0: "batch", 1: "samples"})


MODELS: dict[str, Callable[[], Export]] = {
    "minilm": lambda: encoder("sentence-transformers/all-MiniLM-L6-v2"),
    "vit_4_layers": lambda: image("google/vit-base-patch16-224", num_hidden_layers=4),
    "whisper_encoder": lambda: whisper_encoder("openai/whisper-tiny"),
    "whisper_decoder": lambda: whisper_decoder("openai/whisper-tiny"),
    "distilgpt2": lambda: decoder("distilbert/distilgpt2"),
    "t5_small": lambda: t5("google-t5/t5-small"),
    "dinov2_small": lambda: image("facebook/dinov2-small"),
    "smollm2": lambda: decoder("HuggingFaceTB/SmolLM2-135M-Instruct"),
    "wav2vec2_base": lambda: wav2vec2("facebook/wav2vec2-base-960h"),
    "bert_base": lambda: encoder("google-bert/bert-base-uncased"),
    "vit_base": lambda: image("google/vit-base-patch16-224"),
}


def write(export: Export, path: Path, with_dynamo: bool) -> None:
    settings: dict[str, Any] = {"dynamic_axes": export.open_axes, "opset_version": 17}
    if with_dynamo:
        settings = {"dynamic_shapes": (tuple(export.open_axes.values()),), "opset_version": 18}
    with torch.no_grad():
        torch.onnx.export(
            Wrapper(export).eval(),
            (tuple(export.inputs.values()),),
            path,
            input_names=list(export.inputs),
            output_names=export.outputs,
            dynamo=with_dynamo,
            **settings,
        )


def main(folder: Path, names: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(
        hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), folder / "minilm.xenova.onnx"
    )
    for name in names or MODELS:
        export = MODELS[name]()
        arrays: dict[str, Any] = {key: tensor.numpy() for key, tensor in export.inputs.items()}
        np.savez(folder / f"{name}.npz", **arrays)
        for exporter in ("torchscript", "dynamo"):
            try:
                write(export, folder / f"{name}.{exporter}.onnx", exporter == "dynamo")
            except Exception as failure:  # Neither exporter takes every model.
                print(f"{exporter} cannot export {name}: {str(failure)[:300]}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
