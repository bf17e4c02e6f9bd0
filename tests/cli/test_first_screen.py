"""What users read first. ORTDIAG_UPDATE_DOCS=1 renews the snapshots."""

import os
import shutil
from pathlib import Path

import pytest
import small_models
from schemas import output

SNAPSHOTS = Path(__file__).parent / "snapshots"
# Each sample, its flags, and the answer to its complaint.
SAMPLES = {
    "cnn_view": (["--dim=batch=32"], "Shape arithmetic on the CPU, which is harmless"),
    "reid_tf_style": (["--dim=batch=32"], "A busy CPU here is only waiting"),
    "unet3d_groupnorm": ([], "GroupNorm"),
    "denoiser_unet": (["--dim=height=1080,width=1920"], "Resize "),
}


def check_snapshot(name, text):
    file = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("ORTDIAG_UPDATE_DOCS"):
        file.write_text(text)
    assert text == file.read_text()


@pytest.mark.parametrize("name", SAMPLES)
def test_a_samples_first_screen_answers_its_complaint(ortdiag, samples, name):
    flags, answer = SAMPLES[name]
    shutil.copy(samples / f"{name}.onnx", ortdiag.folder)
    text = output(ortdiag, "diagnose", f"{name}.onnx", "--gpu=rtx3060", *flags)
    assert answer in " ".join(text.split())
    assert len(text.splitlines()) <= 30
    check_snapshot(name, text)


def test_a_decoders_first_screen(ortdiag):
    model = small_models.decoder(ortdiag.folder)
    check_snapshot("decoder", output(ortdiag, "diagnose", model, "--gpu=rtx3060"))


def test_the_readme_shows_true_output(ortdiag, samples):
    """It may leave lines out."""
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    console = readme.split("```console\n")[1].split("```")[0]
    examples = console.split("$ ortdiag ")[1:]
    assert len(examples) == 2
    for example in examples:
        command, *shown = example.splitlines()
        words = command.split()
        shutil.copy(samples / words[1], ortdiag.folder)
        printed = iter(output(ortdiag, *words).splitlines())
        assert [line for line in shown if line != "..." and line not in printed] == []


def test_repeats_fold_into_one_line_and_verbose_has_the_tables(ortdiag):
    layers = "".join(
        f" a{i} = Atanh(t{i})  b{i} = Neg(a{i})  c{i} = Asinh(b{i})  t{i + 1} = Neg(c{i})"
        for i in range(40)
    )
    model = ortdiag.write_model(f"g (float[256, 256] t0) => (t40) {{{layers} }}")
    lines = output(ortdiag, "diagnose", model).splitlines()
    assert len(lines) <= 30
    (line,) = (line for line in lines if "cpu-fallback" in line)
    assert "40 Atanh and 40 Asinh" in line or "40 Asinh and 40 Atanh" in line
    assert "Op types" not in "".join(lines)
    assert "Op types" in output(ortdiag, "diagnose", model, "--verbose")
