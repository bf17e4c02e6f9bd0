import pytest
import small_models
from schemas import output, refusal, valid


@pytest.fixture
def pipeline(ortdiag):
    small_models.chain(ortdiag.folder, "pipe/small/model.onnx")
    small_models.perceptron(ortdiag.folder, "pipe/encoder/model.onnx")
    small_models.decoder(ortdiag.folder, "pipe/decoder.onnx")
    (ortdiag.folder / "pipe/._decoder.onnx").write_text("what macOS leaves")


def rows_of(text):
    return [line.split()[0] for line in text.splitlines()[1:4]]


def test_a_folder_gives_a_table_worst_first_and_a_report_each(ortdiag, pipeline):
    text = output(ortdiag, "diagnose", "pipe", "--json=out", "--html=out", "--dim=past=7")
    assert rows_of(text) == ["encoder/model.onnx", "small/model.onnx", "decoder.onnx"]
    assert "once. Then decoder.onnx takes" in text
    assert "ortdiag rewrite pipe/encoder/model.onnx" in text
    assert len(list((ortdiag.folder / "out").iterdir())) == 6
    report = valid((ortdiag.folder / "out/decoder.json").read_text())
    assert report["generation"]["decode"]["past_tokens"] == 7


def test_a_broken_model_does_not_stop_the_others(ortdiag, pipeline):
    (ortdiag.folder / "pipe/broken.onnx").write_text("")
    result = ortdiag.run("diagnose", "pipe")
    assert result.returncode == 2
    assert result.stderr.startswith("ortdiag: broken.onnx: ")
    assert len(set(rows_of(result.stdout))) == 3


def test_mistakes_with_several_models_are_named(ortdiag, pipeline):
    (ortdiag.folder / "empty").mkdir()
    assert "no .onnx file" in refusal(ortdiag, "diagnose", "empty")
    assert "give a folder" in refusal(ortdiag, "diagnose", "pipe", "--json=-")
    assert "give a folder" in refusal(ortdiag, "diagnose", "pipe", "--json=pipe/decoder.onnx")
    assert "'pats'" in refusal(ortdiag, "diagnose", "pipe", "--dim=pats=7")


def test_a_gate_names_the_model_that_fails_it(ortdiag):
    good = small_models.chain(ortdiag.folder, "good.onnx")
    bad = small_models.chain(ortdiag.folder, "bad.onnx", last="Atanh")
    result = ortdiag.run("diagnose", good, bad, "--limit=fallbacks=0")
    assert result.returncode == 1
    assert result.stderr == "ortdiag: bad.onnx: --limit fallbacks=0: found 1 CPU fallback\n"
