"""An ordinary spelling means what it looks like, and an ambiguous one is refused."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from schemas import refusal, valid

GRAPH = "g (float[batch, 4] x) => (y) { y = Relu(x) }"


def diagnosed(ortdiag, *flags):
    result = ortdiag.run("diagnose", ortdiag.write_model(GRAPH), "--json=-", *flags)
    assert result.returncode == 0, result.stderr
    return valid(result.stdout)


@pytest.mark.parametrize(
    "flag",
    [
        "--shape=x=8x4",
        "--shape=x:[8,4]",
        "--shape=x=(8, 4)",
        "--shape=x:8,4",
        "--dim=batch=8",
        "--dim=batch:8",
        "--dim=batch=008",
        "--input=arrays.npz",
    ],
)
def test_each_spelling_of_a_size_gives_the_same_input(ortdiag, flag):
    np.savez(ortdiag.folder / "arrays.npz", x=np.ones((8, 4), np.float32))
    assert diagnosed(ortdiag, flag)["inputs"][0]["shape"] == [8, 4]


@pytest.mark.parametrize("sizes", ["1 8 32", "1, 8, 32"])
def test_sizes_with_spaces_are_a_sweep(ortdiag, sizes):
    points = diagnosed(ortdiag, f"--dim=batch={sizes}")["sweep"]["points"]
    assert [point["length"] for point in points] == [1, 8, 32]


def test_a_leading_zero_is_not_octal(ortdiag):
    result = ortdiag.run("profile", ortdiag.write_model(GRAPH), "--runs=010", "--json=-")
    assert valid(result.stdout)["timing"]["runs"] == 10


@pytest.mark.parametrize("card", ["rtx4090", "RTX 4090", "NVIDIA GeForce RTX 4090"])
def test_each_spelling_of_a_card(ortdiag, card):
    result = ortdiag.run("diagnose", ortdiag.write_model(GRAPH), f"--gpu={card}")
    assert "RTX 4090" in result.stdout


@pytest.mark.parametrize("level", ["extended", "ORT_ENABLE_EXTENDED"])
def test_each_spelling_of_a_level(ortdiag, level):
    result = ortdiag.run("diagnose", ortdiag.write_model(GRAPH), f"--level={level}")
    assert "level extended" in result.stdout


@pytest.mark.parametrize(
    "words",
    [
        ["diagnose", "model.onnxtxt"],
        ["profile", "model.onnxtxt"],
        ["rewrite", "model.onnxtxt", "--dry-run"],
        ["compare", "model.onnxtxt", "model.onnxtxt"],
        ["rewrite", "--list-passes"],
        ["explain", "cpu-fallback"],
        ["doctor"],
        ["--help"],
        ["--version"],
    ],
    ids=" ".join,
)
def test_a_full_disk_under_standard_output_exits_3(ortdiag, words):
    ortdiag.write_model(GRAPH)
    with Path("/dev/full").open("w") as full:
        result = ortdiag.run(*words, capture_output=False, stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 3
    assert "cannot write to standard output" in result.stderr


def test_bad_input_exits_2_even_if_that_cannot_be_said(ortdiag):
    with Path("/dev/full").open("w") as full:
        result = ortdiag.run("diagnose", "nowhere.onnx", capture_output=False, stderr=full)
    assert result.returncode == 2


# ONNX and ONNX Runtime number these three differently.
@pytest.mark.parametrize(("name", "number"), [("float8e8m0", 24), ("uint2", 25), ("int2", 26)])
def test_a_narrow_type_keeps_its_name(ortdiag, name, number):
    graph = f"g (float[4] x) => (y) {{ n = Cast<to = {number}>(x) y = Cast<to = 1>(n) }}"
    model = ortdiag.folder / "model.onnxtxt"
    model.write_text(f'<ir_version: 11, opset_import: ["": 25]> {graph}')
    result = ortdiag.run("diagnose", model, "--level=none", "--verbose")
    assert set(re.findall(r"\b(float8e8m0|u?int2)\b", result.stdout)) == {name}


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("diagnoze model.onnxtxt", "did you mean `diagnose`?"),
        ("optimize model.onnxtxt", "choose from diagnose, profile, rewrite"),
        ("diagnose model.onnxtxt --dims=batch=1", "did you mean `--dim`?"),
        ("rewrite model.onnxtxt --fp-16", "did you mean `--fp16`?"),
        ("rewrite model.onnxtxt --quantize", "see --help"),
        ("explain cpu_fallback", "did you mean `cpu-fallback`?"),
        ("diagnose model.onnxtxt --dim batch=1 other=2", "repeat the flag"),
    ],
)
def test_a_misspelling_gets_a_hint(ortdiag, words, hint):
    ortdiag.write_model(GRAPH)
    assert hint in refusal(ortdiag, *words.split())
