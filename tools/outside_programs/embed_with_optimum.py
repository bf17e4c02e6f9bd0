"""Embeds sentences with Optimum's ORTModel: embed_with_optimum.py PROVIDER."""

import sys

from optimum.onnxruntime import ORTModelForFeatureExtraction
from transformers import AutoTokenizer

NAME = "Xenova/all-MiniLM-L6-v2"
SENTENCES = ["A short one.", "This sentence is somewhat longer than the first.", "Hello"]

tokenizer = AutoTokenizer.from_pretrained(NAME)
# Binding, and results as torch tensors, would need PyTorch's own CUDA build.
model = ORTModelForFeatureExtraction.from_pretrained(
    NAME, subfolder="onnx", file_name="model.onnx", provider=sys.argv[1], use_io_binding=False
)
for sentence in SENTENCES * 5:
    states = model(**tokenizer(sentence, return_tensors="np")).last_hidden_state
    print(tuple(states.shape), round(float(states.sum()), 2))
