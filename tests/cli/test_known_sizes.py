"""Sizes, releases and cards that need no flag."""

import json
import os

import on_mock
import pytest
import small_models
from schemas import output, valid


def diagnose(ortdiag, model, *flags):
    return valid(output(ortdiag, "diagnose", model, "--json=-", *flags))


def first_shape(ortdiag, model, *flags):
    return diagnose(ortdiag, model, *flags)["inputs"][0]["shape"]


@pytest.mark.parametrize(
    ("file", "settings", "size"),
    [
        ("config.json", {"image_size": 384}, [384, 384]),
        ("preprocessor_config.json", {"size": {"height": 300, "width": 400}}, [300, 400]),
        ("preprocessor_config.json", {"size": {"shortest_edge": 800}}, [800, 800]),
        ("preprocessor_config.json", {"size": 256, "crop_size": 240}, [240, 240]),
        ("config.json", {"image_size": -1, "size": "large", "crop_size": [None]}, [224, 224]),
        ("config.json", [384], [224, 224]),
    ],
)
@pytest.mark.parametrize("name", ["m.onnx", "onnx/m.onnx"])
def test_an_image_takes_its_configured_size(ortdiag, name, file, settings, size):
    (ortdiag.folder / file).write_text("\ufeff" + json.dumps(settings))
    model = small_models.convolution(ortdiag.folder, name)
    assert first_shape(ortdiag, model) == [1, 3, *size]


def test_metadata_comes_before_a_file_and_a_flag_before_both(ortdiag):
    (ortdiag.folder / "config.json").write_text('{"image_size": 384}')
    model = small_models.convolution(ortdiag.folder, metadata={"imgsz": "[480, 640]"})
    report = diagnose(ortdiag, model)
    assert report["inputs"][0]["shape"] == [1, 3, 480, 640]
    assert "Some defaults come from the model's metadata." in report["notes"]
    assert first_shape(ortdiag, model, "--dim=w=32") == [1, 3, 480, 32]
    assert ortdiag.report(model)["inputs"][0]["shape"] == [1, 3, 480, 640]


def test_a_broken_configuration_is_named(ortdiag):
    (ortdiag.folder / "config.json").write_text('{"image_size": 384')
    notes = diagnose(ortdiag, small_models.convolution(ortdiag.folder))["notes"]
    assert any(note.startswith("Warning: config.json is not JSON") for note in notes)


def test_a_spectrogram_takes_its_configured_frames(ortdiag):
    (ortdiag.folder / "config.json").write_text(
        '{"num_mel_bins": 80, "max_source_positions": 1500}'
    )
    graph = "g (float[batch, feature_size, encoder_sequence_length] input_features) => (y) { y = Neg(input_features) }"
    assert first_shape(ortdiag, small_models.save(ortdiag.folder, graph)) == [1, 80, 3000]


def test_a_decoder_is_shown_as_prefill_and_as_a_decode_step(ortdiag):
    model = small_models.decoder(ortdiag.folder)
    report = diagnose(ortdiag, model)
    generation = report["generation"]
    assert report["defaulted_dims"] == {"batch": 1, "past": 128, "sequence": 1}
    assert generation["decode"]["estimated_us"] == report["estimate"]["split"]["total_us"]
    assert generation["cache_bytes"] == 8 * 128 * 64 * 4
    prefill = diagnose(ortdiag, model, "--dim=past=0,sequence=128")
    assert generation["prefill"]["estimated_us"] == prefill["estimate"]["split"]["total_us"]

    longer = diagnose(ortdiag, model, "--dim=past=1000")["generation"]
    assert (longer["decode"]["past_tokens"], longer["cache_bytes"]) == (1000, 8 * 1000 * 64 * 4)
    assert (
        diagnose(ortdiag, small_models.decoder(ortdiag.folder, tokens="1"))["generation"]["prefill"]
        is None
    )


def test_a_merged_decoder_takes_the_branch_of_each_step(ortdiag):
    graph = """g (float[1, sequence, 8] x, float[1, past, 8] past_key, bool[1] use_cache_branch) => (present_key) {
      present_key = If(use_cache_branch) <
        then_branch = t () => (float[1, a, 8] joined) { [append] joined = Concat<axis = 1>(past_key, x) },
        else_branch = e () => (float[1, b, 8] fresh) { [begin] n = Tanh(x)  m = Tanh(n)  fresh = Tanh(m) }> }"""
    model = small_models.save(ortdiag.folder, graph)
    for flags, calls in (([], (1, 0)), (["--dim=past=0,sequence=9"], (0, 1))):
        for report in (diagnose(ortdiag, model, *flags), ortdiag.report(model, *flags)):
            nodes = on_mock.nodes_of(report)
            assert (nodes["append"]["calls"], nodes["begin"]["calls"]) == calls


def test_the_installed_release_is_the_active_pythons(ortdiag):
    model = small_models.chain(ortdiag.folder)
    result = on_mock.run(ortdiag, "diagnose", model, "--ort=installed", "--json=-")
    assert valid(result.stdout)["onnxruntime"]["release"] == "1.30"
    without = ortdiag.run(
        "diagnose", model, "--ort=installed", env=os.environ | {"PATH": "/nowhere"}
    )
    assert (without.returncode, without.stdout) == (3, "")


@pytest.mark.parametrize(
    ("answer", "card"),
    [
        ("echo NVIDIA GeForce RTX 4090", "RTX 4090"),
        ("echo Voodoo 2", "RTX 3060"),
        ("exit 9", "RTX 3060"),
    ],
)
def test_the_estimate_is_for_the_card_that_is_present(ortdiag, monkeypatch, answer, card):
    script = ortdiag.folder / "nvidia-smi"
    script.write_text(f"#!/bin/sh\n{answer}\n")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{ortdiag.folder}:{os.environ['PATH']}")
    model = small_models.chain(ortdiag.folder)
    report = diagnose(ortdiag, model)
    assert report["estimate"]["gpu"] == card
    assert any("Voodoo 2" in note for note in report["notes"]) == ("Voodoo" in answer)
    assert "T4" in diagnose(ortdiag, model, "--gpu=t4")["estimate"]["gpu"]


def test_a_sweep_and_a_rewrite_take_a_decoder_at_the_same_step(ortdiag):
    model = small_models.decoder(ortdiag.folder)
    time = diagnose(ortdiag, model)["estimate"]["split"]["total_us"]
    assert diagnose(ortdiag, model, "--dim=batch=1,2")["sweep"]["points"][0]["estimated_us"] == time
    summary = json.loads(output(ortdiag, "rewrite", model, "--dry-run", "--json=-"))
    assert summary["before"]["estimated_us"] == pytest.approx(time, abs=0.01)
