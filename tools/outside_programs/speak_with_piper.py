"""Speaks sentences with piper-tts: speak_with_piper.py PROVIDER."""

import sys

from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCES = ["A short one.", "This sentence is somewhat longer than the first.", "Hello."]

hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
path = hf_hub_download("rhasspy/piper-voices", VOICE)
voice = PiperVoice.load(path, use_cuda=sys.argv[1] == "CUDAExecutionProvider")
without_noise = SynthesisConfig(noise_scale=0, noise_w_scale=0)
for sentence in SENTENCES * 3:
    print([len(chunk.audio_float_array) for chunk in voice.synthesize(sentence, without_noise)])
