import json
import os
import resource
import signal
import subprocess
import time

import numpy as np
import pytest

# It counts x down to zero, which a generated x never reaches.
COUNTDOWN = """g (float x) => (float y) <bool yes = {1}, float zero = {0}, float three = {3}> {
    [countdown] y = Loop("", yes, x) <body = b (int64 i, bool go, float v) => (bool again, float w) {
        w = Sub(v, three) done = Equal(w, zero) again = Not(done) }> }"""


def test_a_loop_that_never_ends_is_stopped(ortdiag, monkeypatch):
    monkeypatch.setenv("ORTDIAG_LOOP_SECONDS", "0.3")
    model = ortdiag.write_model(COUNTDOWN)
    result = ortdiag.run("profile", model)
    assert result.returncode == 2
    assert (
        "limit of 0.3 s, since Loop 'countdown' may never end on these inputs; give real ones with --input"
        in result.stderr
    )

    assert (
        "Loop 'countdown' may never end" in ortdiag.run("rewrite", model, "-o", "out.onnx").stderr
    )
    assert not (ortdiag.folder / "out.onnx").exists()

    monkeypatch.delenv("ORTDIAG_LOOP_SECONDS")
    np.save(ortdiag.folder / "x.npy", np.float32(9))
    assert "CPU nodes" in ortdiag.profile(model, "--input=x=x.npy")


def test_a_small_input_with_a_huge_intermediate_is_refused_with_the_size(ortdiag):
    model = ortdiag.write_model(
        "g (float[n, 1] x) => (y) { t = Transpose(x) square = Mul(x, t) y = ReduceSum(square) }"
    )
    ortdiag.refuses(
        "'square' takes 400 TB at the shape 10000000x10000000", model, "--dim=n=10000000", status=3
    )
    assert ortdiag.run("diagnose", model, "--dim=n=10000000").returncode == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_kill_leaves_no_temporary_folder(ortdiag, how):
    scratch = ortdiag.folder / "tmp"
    scratch.mkdir()
    command = [os.environ["ORTDIAG"], "profile", ortdiag.write_model(COUNTDOWN)]
    process = subprocess.Popen(
        command,
        cwd=ortdiag.folder,
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not list(scratch.glob("*/profile*")):
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, how)  # As a terminal does.
    process.communicate()
    assert process.returncode == -how
    assert not list(scratch.iterdir())


def test_a_full_disk_leaves_the_old_output_whole(ortdiag):
    model = ortdiag.write_model("g (float[2] x) => (y) { y = Neg(x) }")
    (ortdiag.folder / "report.json").write_text("old")
    result = ortdiag.run(
        "diagnose",
        model,
        "--json=report.json",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400)),
    )
    assert result.returncode == 3
    assert "cannot write report.json" in result.stderr
    assert (ortdiag.folder / "report.json").read_text() == "old"
    assert sorted(path.name for path in ortdiag.folder.iterdir()) == [model, "report.json"]


def test_an_initializer_that_is_also_an_input_can_be_replaced(ortdiag):
    model = ortdiag.write_model(
        "g (float[12] x, int64[2] to) => (y) <int64[2] to = {3, 4}> { y = Reshape(x, to) }"
    )
    np.save(ortdiag.folder / "to.npy", np.array([2, 6]))
    assert ortdiag.report(model)["nodes"][-1]["output_shape"] == [3, 4]
    assert ortdiag.report(model, "--input=to=to.npy")["nodes"][-1]["output_shape"] == [2, 6]


def test_a_loop_as_long_as_an_input_is_never_stopped(ortdiag, monkeypatch):
    monkeypatch.setenv("ORTDIAG_LOOP_SECONDS", "0.001")
    model = ortdiag.write_model("""g (float[time] x, float[300, 300] h0) => (y) { n = Size(x)
      y = Loop(n, "", h0) <body = b (int64 i, bool c, float[300, 300] h) => (bool d, float[300, 300] next) {
        d = Identity(c)  m = MatMul(h, h)  next = Tanh(m) }> }""")
    assert ortdiag.report(model)["timing"]["runs"] == 1


def chain(length):
    nodes = " ".join(f"t{i + 1} = Neg(t{i})" for i in range(length))
    return f"g (float[n] t0) => (float[n] t{length}) {{ {nodes} }}"


def test_a_graph_too_large_to_open_is_diagnosed_and_says_how_to_run_it(ortdiag):
    report = json.loads(
        ortdiag.profile(ortdiag.write_model(chain(50_001)), "--json=-", "--level=none")
    )
    assert (report["timing"], len(report["nodes"])) == (None, 50_001)
    assert "--budget 3600" in report["notes"][0]


def test_a_large_graph_is_verified(ortdiag):
    summary = json.loads(
        ortdiag.run("rewrite", ortdiag.write_model(chain(3001)), "--json=-").stdout
    )
    assert summary["verification"]["status"] == "match"
