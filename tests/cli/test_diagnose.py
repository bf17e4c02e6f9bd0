import json
import re
import textwrap
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest

ISLAND = "g (float[N, 6] x) => (y) { a = Neg(x) b = Atan(a) y = Neg(b) }"
CLEAN = "g (float[6] x) => (y) { y = Neg(x) }"


def diagnose(ortdiag, graph, *flags):
    result = ortdiag.run("diagnose", ortdiag.write_model(graph), "--json=-", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_nothing_is_measured(ortdiag):
    report = diagnose(ortdiag, ISLAND, "--dim=N=10")
    assert report["timing"] is None
    assert {node["time_us"] for node in report["nodes"]} == {None}
    assert {copy["bytes"] for copy in report["copies"]} == {240}
    assert {finding["cost_basis"] for finding in report["findings"]} <= {"estimated", None}


def test_the_whole_report_has_the_verdict_the_island_and_the_cause(ortdiag):
    text = ortdiag.run("diagnose", ortdiag.write_model(ISLAND), "--verbose").stdout
    for part in ("Placement costs", "Atan at 'b', with 2 copies", "caused by 'b'"):
        assert part in text
    assert '"2 Memcpy nodes are added' in text


def test_an_input_of_unknown_rank_leaves_sizes_null(ortdiag):
    graph = "g (float[] x) => (y) { y = Neg(x) }"
    report = diagnose(ortdiag, graph)
    assert report["inputs"][0]["shape"] is None
    assert [copy["bytes"] for copy in report["copies"]] == [None, None]
    assert report["nodes"][0]["flops"] is None
    assert "--shape" in report["notes"][-1]
    assert diagnose(ortdiag, graph, "--shape=x=2x3")["copies"][0]["bytes"] == 24


def test_a_small_input_file_steers_shapes(ortdiag):
    np.save(ortdiag.folder / "n.npy", np.array([3, 5]))
    report = diagnose(
        ortdiag, "g (int64[2] n) => (y) { y = ConstantOfShape(n) }", "--input=n=n.npy"
    )
    assert [(copy["tensor"], copy["bytes"]) for copy in report["copies"]] == [("y", 60)]


def test_a_release_with_no_table_is_warned_of(ortdiag):
    result = ortdiag.run("diagnose", ortdiag.write_model(CLEAN), "--ort=1.4", "--json=-")
    assert "no kernel table for ONNX Runtime 1.4" in result.stderr
    assert diagnose(ortdiag, CLEAN, "--ort=1.30.0")["notes"] == []


def test_profile_diagnoses_a_model_that_it_cannot_run(ortdiag):
    (ortdiag.folder / "custom.onnxtxt").write_text(
        '<ir_version: 10, opset_import: ["": 18, "mine": 1]> g (float[6] x) => (float[6] y) { y = mine.Op(x) }'
    )
    report = ortdiag.report("custom.onnxtxt")
    assert report["timing"] is None
    assert "was not run" in report["notes"][0]
    assert report["nodes"][0]["reason"] == "custom-op"


def test_profile_diagnoses_a_model_whose_opset_is_too_new_to_run(ortdiag):
    (ortdiag.folder / "new.onnxtxt").write_text(
        '<ir_version: 13, opset_import: ["": 27]> g (float[6] x) => (float[6] y) { y = Relu(x) }'
    )
    report = ortdiag.report("new.onnxtxt")
    assert report["timing"] is None
    assert "was not run, since it has opset 27" in report["notes"][0]


@pytest.mark.parametrize("command", [["diagnose"], ["profile", "--device=cpu", "--runs=1"]])
@pytest.mark.parametrize(
    ("graph", "flags", "status"),
    [
        (ISLAND, ["--fail-on=warning"], 1),
        (ISLAND, ["--fail-on=error"], 0),
        (ISLAND, ["--fail-on=error,cuda-graph-blocked"], 1),
        (ISLAND, ["--fail-on=warning", "--ignore=cpu-fallback"], 0),
        (CLEAN, ["--fail-on=warning"], 0),
        (CLEAN, ["--fail-on=cpu-falback"], 2),
        (CLEAN, ["--ignore=warning"], 2),
    ],
)
def test_the_gate(ortdiag, command, graph, flags, status):
    result = ortdiag.run(*command, *flags, ortdiag.write_model(graph))
    assert result.returncode == status
    assert ("--fail-on" in result.stderr or "--ignore" in result.stderr) == (status != 0)
    assert bool(result.stdout) == (status != 2)


def test_a_budget_must_be_a_number(ortdiag):
    ortdiag.refuses("--budget", ortdiag.write_model(CLEAN), "--budget=nan")


@pytest.mark.parametrize(
    ("query", "code"),
    [
        (["cpu-fallback"], "cpu-fallback"),
        (["no-kernel-for-type"], "no-kernel-for-type"),
        (["%5 : Long(device=cpu) = onnx::Gather[axis=0](%3, %4)"], "device=cpu"),
        (["Force", "fallback", "to", "CPU"], "force-fallback"),
        (
            ["12 Memcpy nodes are added to the graph main_graph for CUDAExecutionProvider."],
            "memcpy-nodes-added",
        ),
        (
            ["Some nodes were not assigned to the preferred execution providers"],
            "nodes-not-assigned",
        ),
        (
            ["CUDA kernel not found in registries for Op type: Resize node name: up"],
            "kernel-not-found",
        ),
        (["OP Conv(conv1) running in Fallback mode. May be extremely slow."], "conv-fallback-mode"),
    ],
)
def test_explain_takes_a_code_or_a_line_from_a_log(ortdiag, query, code):
    assert ortdiag.run("explain", *query).stdout.startswith(f"{code}: ")
    assert code in ortdiag.run("explain").stdout


def test_explain_refuses_what_it_does_not_know(ortdiag):
    assert ortdiag.run("explain", "nonsense").returncode == 2


def test_every_flag_that_the_docs_give_a_command_exists(ortdiag):
    root = Path(__file__).parents[2]
    text = "\n".join(page.read_text() for page in [root / "README.md", *root.glob("docs/*.md")])
    uses = re.findall(
        r"ortdiag (diagnose|profile|rewrite|compare|import|report|doctor|tune) ([^`#\n]*)", text
    )
    assert len(uses) > 20
    helps = {command: ortdiag.run(command, "--help").stdout for command in dict(uses)}
    assert [
        (c, flag)
        for c, rest in uses
        for flag in re.findall(r"--[\w-]+", rest)
        if flag not in helps[c]
    ] == []


@pytest.mark.parametrize("flag", ["--dim=n=2,m=3", "--shape='x':2x3"])
def test_flags_take_lists_and_trtexecs_quotes(ortdiag, flag):
    assert diagnose(ortdiag, "g (float[n, m] x) => (y) { y = Neg(x) }", flag)["inputs"][0][
        "shape"
    ] == [2, 3]


def test_a_dimension_cannot_be_both_set_and_swept(ortdiag):
    ortdiag.refuses("given twice", ortdiag.write_model(ISLAND), "--dim=N=8", "--dim=N=1,2")


def test_the_code_for_a_key_value_cache_runs(ortdiag):
    decoder = """g (float[1, 1, n, 2] x, float[1, 1, p, 2] past) => (float y, float[1, 1, t, 2] present) {
      new = Neg(x)  present = Concat<axis = 2>(past, new)  y = ReduceSum<keepdims = 0>(present) }"""
    remedy = next(
        item for item in diagnose(ortdiag, decoder)["findings"] if item["code"] == "kv-cache-copies"
    )["remedy"]
    model = onnx.parser.parse_model((ortdiag.folder / "model.onnxtxt").read_text())
    names = {"session": ort.InferenceSession(model.SerializeToString())}
    exec(textwrap.dedent(remedy.split("\n", 1)[1]).replace('"cuda"', '"cpu"'), names)
    ones = np.ones((1, 1, 1, 2), np.float32)
    sums = [
        names["step"](feeds)["y"]
        for feeds in ({"x": ones, "past": 5 * ones}, {"x": ones}, {"x": ones})
    ]
    assert sums == [8, 6, 4]


def test_a_custom_operator_may_omit_an_input(ortdiag):
    graph = 'g (float[4] x) => (float[4] y) { a = Neg(x)  y = lab.Mix(a, "", a) }'
    (ortdiag.folder / "m.onnxtxt").write_text(
        '<ir_version: 10, opset_import: ["": 18, "lab": 1]>' + graph
    )
    assert [node["reason"] for node in ortdiag.report("m.onnxtxt")["nodes"]] == [None, "custom-op"]
