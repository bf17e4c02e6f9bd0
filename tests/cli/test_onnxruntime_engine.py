"""`profile --engine onnxruntime` and its report."""

import json

import numpy as np
import on_mock
import onnx
import pytest
from on_mock import LOOP, MIXED, codes_of, nodes_of
from schemas import output, valid

pytestmark = on_mock.needs_tracing

UPSCALE = """
upscale (float[1, 32, 64, 64, 64] x) => (float[1, 32, 128, 128, 128] y) <float[5] s = {1, 1, 2, 2, 2}> {
    [up] u = Resize<mode = "nearest">(x, , s)
    [act] y = Tanh(u)
}"""
CHAIN = """
chain (float[batch, 64] x) => (float[batch, 64] y) { [a] t = Tanh(x)  [b] y = Neg(t) }"""


def efforts(document):
    return {name: (node["launches"], node["waits"]) for name, node in nodes_of(document).items()}


def test_the_report_has_the_real_placement_and_each_nodes_kernels(ortdiag):
    report = on_mock.report(ortdiag, MIXED)
    nodes = nodes_of(report)
    assert report["timing"]["engine"] == "onnxruntime-cupti"
    assert report["onnxruntime"]["library"] == "1.30.0"
    assert (nodes["det"]["provider"], nodes["det"]["reason"]) == (
        "CPUExecutionProvider",
        "no-kernel",
    )
    assert ["OP_Tanh" in kernel["name"] for kernel in nodes["tanh"]["kernels"]] == [True]
    assert efforts(report)["tanh"] == (1, 0)
    assert nodes["find"]["waits"] == 1
    planning = sum(node["planning_us"] for node in nodes.values())
    assert 0 < planning <= report["timing"]["first_run_us"]
    assert report["memory"]["peak_bytes"] > 0
    assert "cpu-fallback" in codes_of(report)

    copies = {(copy["tensor"], copy["kind"]): copy["bytes"] for copy in report["copies"]}
    assert copies["x", "input"] == 1024
    assert copies["w", "input"] == 576
    assert copies["t", "internal"] == 1024
    assert copies["out", "output"] == 16


def test_the_first_screen_disowns_the_mocks_times_and_offers_the_other_engine(ortdiag):
    text = on_mock.profile(ortdiag, MIXED, "--html=page.html", "--trace=trace.json").stdout
    assert "times mean nothing" in text.splitlines()[1]
    assert "`--engine builtin`" in text
    assert output(ortdiag, "report", "page.html", "--verbose") == text
    events = json.loads((ortdiag.folder / "trace.json").read_text())["traceEvents"]
    assert any("OP_Tanh" in json.dumps(event) for event in events)


def test_a_saved_report_opens_whole(ortdiag):
    saved = on_mock.report(ortdiag, MIXED, "--provider-option=use_tf32=0")
    (ortdiag.folder / "saved.json").write_text(json.dumps(saved))
    assert valid(output(ortdiag, "report", "saved.json", "--json=-")) == saved


@pytest.mark.parametrize("delivery", ["", "late", "shuffled", "threads", "skewed", "late,threads"])
def test_records_reach_their_nodes_however_they_come(ortdiag, delivery):
    times = "OP_Sigmoid=700;OP_Tanh=300;OP_Neg=50"
    report = on_mock.report(ortdiag, LOOP, MOCK_CUPTI=delivery, MOCK_KERNEL_US=times)
    nodes = nodes_of(report)
    assert report["timing"]["untrusted_trace"] is None
    assert (nodes["step"]["parent"], nodes["step"]["calls"]) == ("loop", 5)
    launches = [nodes[name]["launches"] for name in ["first", "step", "turn", "last"]]
    assert launches == [1, 5, 5, 1]
    measured = [nodes[name]["time_us"] for name in ["first", "step", "turn"]]
    assert measured == pytest.approx([700, 1500, 250], rel=0.02)


@pytest.mark.parametrize(
    ("delivery", "warning"),
    [
        ("dropped", "CUPTI dropped"),
        ("lost", "CUPTI dropped"),
        ("absent", "pip install 'nvidia-cuda-cupti==13.*'"),
        ("taken", "CUPTI does not start"),
    ],
)
def test_without_a_whole_trace_only_latency_and_placement_are_measured(ortdiag, delivery, warning):
    report = on_mock.report(ortdiag, MIXED, MOCK_CUPTI=delivery)
    assert any(note.startswith("Warning") and warning in note for note in report["notes"])
    assert report["timing"]["median_us"] > 0
    assert nodes_of(report)["det"]["device"] == "cpu"
    assert {(node["time_us"], node["launches"]) for node in report["nodes"]} == {(None, None)}
    assert {copy["kind"] for copy in report["copies"]} >= {"input", "internal", "output"}
    assert {finding["cost_basis"] for finding in report["findings"]} <= {"estimated", None}


def test_a_kernel_far_over_its_roofline_is_named(ortdiag):
    report = on_mock.report(ortdiag, UPSCALE, "--io=device", MOCK_KERNEL_US="Resize=29000")
    (finding,) = [each for each in report["findings"] if each["code"] == "slow-kernel"]
    assert (finding["nodes"], finding["severity"]) == (["up"], "warning")
    assert "_ResizeNearest" in finding["message"]
    assert "H100" in finding["message"]
    assert "a slow kernel for Resize" in report["verdict"]


@pytest.mark.parametrize(
    "times", ["Resize=100;OP_Tanh=200", "Resize=700;OP_Tanh=20000"], ids=["fast", "small share"]
)
def test_a_kernel_that_is_fast_or_does_not_matter_is_not(ortdiag, times):
    report = on_mock.report(ortdiag, UPSCALE, "--io=device", MOCK_KERNEL_US=times)
    slow = [each["nodes"] for each in report["findings"] if each["code"] == "slow-kernel"]
    assert ["up"] not in slow


def test_a_sweep_and_bound_inputs(ortdiag):
    report = on_mock.report(ortdiag, CHAIN, "--dim=batch=1,4", "--io=device")
    assert [point["length"] for point in report["sweep"]["points"]] == [1, 4]
    assert nodes_of(report)["b"]["output_shape"] == [4, 64]
    assert report["copies"] == []


def test_a_cuda_graph_is_bound_and_its_nodes_are_still_timed(ortdiag):
    report = on_mock.report(ortdiag, CHAIN, "--provider-option=enable_cuda_graph=1")
    assert report["timing"]["io"] == "device"
    assert report["timing"]["provider_options"] == {"enable_cuda_graph": "1"}
    assert efforts(report) == {"a": (1, 0), "b": (1, 0)}


def test_provider_options_reach_the_provider(ortdiag):
    graph = """pool (float[1, 4, 8, 8] x) => (float[1, 4, 4, 4] y) {
        y = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(x) }"""
    report = on_mock.report(ortdiag, graph, "--provider-option=prefer_nhwc=1")
    assert [node["op_type"] for node in report["nodes"]] == [
        "Transpose",
        "AveragePool",
        "Transpose",
    ]


def test_the_self_check_sees_that_the_mock_computes_nothing(ortdiag):
    result = on_mock.profile(ortdiag, CHAIN, "--check", "--json=-")
    assert (result.returncode, valid(result.stdout)["self_check"]["status"]) == (1, "mismatch")


def test_the_self_check_passes_what_the_cpu_computes(ortdiag):
    graph = "det (float[3, 4, 4] x) => (float[3] y) { y = Det(x) }"
    assert on_mock.report(ortdiag, graph, "--check")["self_check"]["status"] == "match"


@pytest.mark.parametrize("is_external", [False, True])
def test_large_weights_are_found_where_they_are(ortdiag, is_external):
    model = onnx.parser.parse_model(
        """<ir_version: 10, opset_import: ["": 18]>
        big (float[1, 256] x) => (float[1, 256] y) { [product] y = MatMul(x, w) }"""
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((256, 256), "f"), "w"))
    (ortdiag.folder / "a folder").mkdir()
    onnx.save(model, ortdiag.folder / "a folder/m.onnx", save_as_external_data=is_external)
    result = on_mock.run(ortdiag, "profile", "a folder/m.onnx", "--engine=onnxruntime", "--json=-")
    assert efforts(valid(result.stdout)) == {"product": (1, 0)}


def test_names_that_would_break_the_profile_stay_whole(ortdiag):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]>{CHAIN}')
    names = ['say "hi"\\', "line\nbreak"]
    for node, name in zip(model.graph.node, names, strict=True):
        node.name = name
    onnx.save(model, ortdiag.folder / "m.onnx")
    result = on_mock.run(ortdiag, "profile", "m.onnx", "--engine=onnxruntime", "--json=-")
    assert efforts(valid(result.stdout)) == dict.fromkeys(names, (1, 0))
