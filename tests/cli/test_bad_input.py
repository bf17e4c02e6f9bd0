import ctypes.util

import numpy as np
import pytest

GRAPH = "g (float[batch, 4] x, float[other, 4] w) => (y) { y = Add(x, w) }"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"hello, this is text\n", "is not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\x03\x04" + bytes(40), "PyTorch checkpoint"),
        (b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19.", "Python pickle"),
        (b"\n<!DOCTYPE html><html>Sign in</html>", "HTML page"),
        (b"\x14\0\0\0ORTM" + bytes(40), "ORT format"),
        (b"\x02" + bytes(7) + b"{}", "safetensors"),
        (b"\x1f\x8b\x08" + bytes(40), "unpack it"),
        (b'<ir_version: 10, opset_import: ["": 18]> g () => () {}', "ends in .onnxtxt"),
    ],
)
def test_a_file_that_is_not_a_model(ortdiag, content, cause):
    (ortdiag.folder / "model.onnx").write_bytes(content)
    ortdiag.refuses(cause, "model.onnx")


def test_a_missing_or_truncated_model(ortdiag, samples):
    ortdiag.refuses("No such file", "nowhere.onnx")
    ortdiag.refuses("no .onnx file", ".")
    (ortdiag.folder / "half.onnx").write_bytes((samples / "cnn_view.onnx").read_bytes()[:50_000])
    ortdiag.refuses("cut short", "half.onnx")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--shape=z=1x4"], "no input 'z'; choose from x and w"),
        (["--shape=x=1x5"], "axis 1 must be 4"),
        (["--shape=x=1xfour"], "write it like --shape"),
        (["--dim=batch=-1"], "write it like --dim"),
        (["--dim=batch=2", "--dim=other=3"], "Add node 'y'"),
        (["--dim=batch=2", "--dim=batch=3"], "given twice"),
        (["--dim=batch=1,2", "--dim=other=1,2"], "only one --dim"),
        (["--input=x=none.npy"], "No such file"),
        (["--gpu=voodoo2"], "choose the nearest of t4"),
        (["--runs=0"], "--runs"),
        (["--io=disk"], "host,device"),
        (["--json=a", "--trace=a"], "the same place"),
    ],
)
def test_flags_that_do_not_fit(ortdiag, flags, cause):
    ortdiag.refuses(cause, ortdiag.write_model(GRAPH), *flags)


def test_an_error_on_a_cpu_node_names_the_node_and_no_source_file(ortdiag):
    model = ortdiag.write_model("g (int32[A] a, int32[B] b) => (y) { y = BitwiseOr(a, b) }")
    result = ortdiag.run("profile", model, "--dim=A=2", "--dim=B=3")
    assert result.returncode == 2
    assert "BitwiseOr node 'y'" in result.stderr
    assert ".h:" not in result.stderr


def test_input_files_that_do_not_fit(ortdiag):
    model = ortdiag.write_model("g (int32[2] x) => (y) { y = Neg(x) }")
    for array, cause in [
        (np.ones(2), "save it as int32"),
        (np.array([1, 2**40]), "save it as int32"),
        (np.array(["a", "b"]), "array of numbers"),
        (np.ones(3, np.int32), "axis 0 must be 2"),
    ]:
        np.save(ortdiag.folder / "x.npy", array)
        ortdiag.refuses(cause, model, "--input=x=x.npy")


def test_an_output_never_replaces_an_input(ortdiag):
    model = ortdiag.write_model(GRAPH)
    before = (ortdiag.folder / model).read_bytes()
    (ortdiag.folder / "link").symlink_to(model)
    ortdiag.refuses("would replace an input", model, "--json=link")
    assert (ortdiag.folder / model).read_bytes() == before


def test_faults_of_the_machine_exit_3(ortdiag):
    model = ortdiag.write_model(GRAPH)
    ortdiag.refuses("missing or read-only", model, "--json=no/such/report.json", status=3)
    ortdiag.refuses("No space left", model, "--json=/dev/full", status=3)
    ortdiag.refuses("use a smaller shape", model, "--dim=batch=1000000000000", status=3)


@pytest.mark.skipif(
    ctypes.util.find_library("cuda") is not None, reason="this machine has an NVIDIA driver"
)
def test_without_a_gpu(ortdiag):
    model = ortdiag.write_model(GRAPH)
    ortdiag.refuses("no NVIDIA driver", model, "--device=cuda", status=3)
    assert (
        sum(line.startswith("No GPU") for line in ortdiag.run("profile", model).stdout.splitlines())
        == 1
    )
