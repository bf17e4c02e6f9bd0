import gzip
import json
import random
import statistics
from collections import defaultdict

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from schemas import output, refusal, saved_again, valid
from synthetic_profiles import CPU, CUDA, ISLAND, event, island_run, island_runs, node

LOOP = """g (float[64, 64] x) => (float[64, 64] y) <int64 iterations = {5}, bool go = {1}> {
  y = Loop(iterations, go, x) <body = body (int64 i, bool c, float[64, 64] s) => (bool d, float[64, 64] t) {
    d = Identity(c)  m = MatMul(s, s)  t = Tanh(m)
  }>
}"""


def real_profile(ortdiag, node_name=""):
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 18]>' + LOOP)
    model.graph.node[0].name = node_name
    onnx.save(model, ortdiag.folder / "model.onnx")
    options = ort.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(ortdiag.folder / "profile")
    session = ort.InferenceSession(ortdiag.folder / "model.onnx", options)
    for _ in range(6):
        session.run(None, {"x": np.ones((64, 64), np.float32)})
    return ortdiag.folder / session.end_profiling()


def imported(ortdiag, events, *flags):
    (ortdiag.folder / "events.json").write_text(json.dumps(events))
    return valid(output(ortdiag, "import", "events.json", "--json=-", *flags))


def times(items, key):
    return {item[key]: item["time_us"] for item in items}


def findings(report):
    return {finding["code"]: finding for finding in report["findings"]}


def test_totals_equal_an_independent_sum_and_count_a_loops_body_once(ortdiag):
    profile = real_profile(ortdiag)
    events = json.loads(profile.read_text())
    first, *runs = (item for item in events if item["name"] == "model_run")
    sums = defaultdict(float)
    for item in events:
        if item["cat"] == "Node" and item["ts"] >= runs[0]["ts"]:
            sums[item["args"]["op_name"]] += item["dur"] / len(runs)
    whole_loop = sums.pop("Loop")

    report = valid(output(ortdiag, "import", profile, "--json=-"))
    timing = report["timing"]
    assert (timing["engine"], timing["runs"], timing["first_run_us"]) == (
        "onnxruntime",
        5,
        first["dur"],
    )
    assert timing["median_us"] == statistics.median(run["dur"] for run in runs)
    assert timing["split"]["total_us"] == pytest.approx(statistics.mean(run["dur"] for run in runs))
    assert timing["split"]["cpu_nodes_us"] == pytest.approx(whole_loop)
    assert times(report["nodes"], "op_type") == pytest.approx(
        sums | {"Loop": whole_loop - sum(sums.values())}
    )
    product = next(item for item in report["nodes"] if item["op_type"] == "MatMul")
    assert (product["calls"], product["parent"], product["flops"]) == (5, "Loop_0", 5 * 2 * 64**3)
    assert list(findings(report)) == ["no-cuda-provider"]


def test_without_kernel_events_cuda_times_are_called_launch_times(ortdiag):
    report = imported(ortdiag, island_runs())
    assert any("launch time" in note for note in report["notes"])
    assert times(report["nodes"], "op_type") == {"Neg": 5, "Atan": 12, "Abs": 7}
    assert times(report["copies"], "direction") == {"device_to_host": 24, "host_to_device": 4}
    assert [(copy["kind"], copy["bytes"]) for copy in report["copies"]] == [("internal", 64)] * 2
    assert [item["reason"] for item in report["nodes"]] == [None] * 3
    assert (
        findings(report)["cpu-fallback"]["nodes"],
        findings(report)["cpu-fallback"]["cost_us"],
    ) == (["Atan_1"], 40)
    assert "upper bound" in findings(report)["cpu-fallback"]["message"]
    assert "24.0 us includes waiting for earlier GPU work" in report["verdict"]
    assert "GPU compute" not in output(ortdiag, "import", "events.json")


def test_kernel_events_give_gpu_times_in_any_order(ortdiag):
    events = island_runs(kernels=True)
    report = imported(ortdiag, events)
    assert report["notes"] == []
    assert times(report["nodes"], "op_type") == {"Neg": 20, "Atan": 12, "Abs": 25}
    assert [(copy["kind"], copy["time_us"]) for copy in report["copies"]] == [
        ("internal", 3),
        ("internal", 2),
        ("input", 6),
    ]
    split = report["timing"]["split"]
    assert [split[f"{part}_us"] for part in ("cuda_nodes", "cpu_nodes", "copies", "idle")] == [
        45,
        12,
        11,
        32,
    ]

    events.sort(key=lambda item: (item["cat"], -item["ts"]))
    shuffled = imported(ortdiag, {"traceEvents": events})
    assert all(shuffled[key] == report[key] for key in ("timing", "nodes", "copies", "findings"))


def test_runs_of_two_threads_are_kept_apart(ortdiag):
    report = imported(ortdiag, island_run(0) + island_run(200) + island_run(203, thread=2))
    assert times(report["nodes"], "op_type") == {"Neg": 5, "Atan": 12, "Abs": 7}
    assert [item["parent"] for item in report["nodes"]] == [None] * 3


def test_a_model_adds_reasons_tensors_and_islands(ortdiag):
    report = imported(ortdiag, island_runs(), "--model", ortdiag.write_model(ISLAND))
    assert [(item["name"], item["reason"]) for item in report["nodes"]] == [
        ("a", None),
        ("b", "no-kernel"),
        ("y", None),
    ]
    assert times(report["copies"], "tensor") == {"a": 24, "b": 4}
    assert report["islands"][0]["edges"] == [[0, 1], [1, 2]]
    assert findings(report)["cpu-fallback"]["cost_us"] == 40
    assert "placement-differs" not in findings(report)


def test_a_difference_from_the_predicted_placement_is_a_finding(ortdiag):
    events = [
        node("Abs_2", "Abs", CPU, item["ts"], item["dur"])
        if item["name"].startswith("Abs")
        else item
        for item in island_runs()
        if item["name"] != "Memcpy_kernel_time"
    ]
    finding = findings(imported(ortdiag, events, "--model", ortdiag.write_model(ISLAND)))[
        "placement-differs"
    ]
    assert (finding["severity"], finding["nodes"]) == ("warning", ["y"])
    assert (
        "1 Abs ran on the CPU in place of CUDA. 1 MemcpyFromHost did not run." in finding["message"]
    )


def test_a_profile_cut_anywhere_yields_its_complete_runs(ortdiag):
    text = real_profile(ortdiag).read_text()
    run_ends = [
        text.index("}}", at) + 2 for at in range(len(text)) if text.startswith('"model_run"', at)
    ]
    cuts = random.Random(0).sample(range(run_ends[0], run_ends[-1]), 12)
    for cut, tail in [
        *((cut, "") for cut in cuts),
        (run_ends[2], ""),
        (run_ends[2] + 40, "\0" * 4096),
    ]:
        (ortdiag.folder / "cut.json").write_text(text[:cut] + tail)
        report = json.loads(output(ortdiag, "import", "cut.json", "--json=-"))
        assert report["timing"]["runs"] + 1 == sum(end <= cut for end in run_ends)
        assert "cut short" in report["notes"][0]
    (ortdiag.folder / "cut.json").write_text(text[: run_ends[0] - 200])
    assert "before its first run ends" in refusal(ortdiag, "import", "cut.json")


def test_a_profile_saved_again_by_an_editor(ortdiag):
    profile = real_profile(ortdiag, "né")
    wanted = output(ortdiag, "import", profile, "--json=-")
    for form in saved_again(profile.read_text()):
        profile.write_bytes(form)
        assert output(ortdiag, "import", profile, "--json=-") == wanted


def test_a_name_that_onnxruntime_leaves_unescaped(ortdiag):
    name = 'a "quoted} \\ name\n</script>'
    report = valid(output(ortdiag, "import", real_profile(ortdiag, name), "--json=-"))
    assert (report["nodes"][0]["name"], report["timing"]["runs"]) == (name, 5)


def test_a_profile_longer_than_the_readers_window(ortdiag):
    padded = [
        item | {"padding": "x" * 90_000} for start in range(20) for item in island_run(200 * start)
    ]
    report = imported(ortdiag, padded)
    assert (report["timing"]["runs"], report["timing"]["split"]["cpu_nodes_us"]) == (19, 12)


@pytest.mark.parametrize(
    ("cause", "content"),
    [
        ("end_profiling", b""),
        ("no model_run", b"[]"),
        ("not a profile", b"hello"),
        ("compressed", gzip.compress(b"[]")),
        ("UTF-16", "[]".encode("utf-16")),
        ("ortdiag report", b'{"schema_version": 1}'),
        ("event 2 is not valid JSON", b'[{}, {"cat": }, {}]'),
        ("event 1 is not valid JSON", b"[" + b'{"a":' * 5000 + b"1" + b"}" * 5000 + b"]"),
        ("does not end", b'[{"cat": "Node", "args": {, {"cat": "Node"}]'),
        ("goes on after", b"[] []"),
        ('no valid "dur"', json.dumps([event("Session", "model_run", 0, -1)]).encode()),
        (
            "DmlExecutionProvider",
            json.dumps([node("a", "Neg", "DmlExecutionProvider", 0, 1)]).encode(),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_file_is_refused_with_the_cause(ortdiag, cause, content):
    (ortdiag.folder / "other.json").write_bytes(content)
    assert cause in refusal(ortdiag, "import", "other.json")


def test_a_run_that_failed_partway_is_left_out(ortdiag):
    events = []
    for run, names in enumerate(["ab", "ab", "a", "a", "a"]):
        events += [
            node(name, "Neg", CUDA, 1000 * run + 100 * i, 90) for i, name in enumerate(names)
        ]
        events.append(event("Session", "model_run", 1000 * run, 100 * len(names)))
    (ortdiag.folder / "failed.json").write_text(json.dumps(events))
    report = json.loads(output(ortdiag, "import", "failed.json", "--json=-"))
    assert (report["timing"]["runs"], report["timing"]["median_us"]) == (1, 200)
    assert "not whole" in report["notes"][0]


def convolution_runs(shapes, planning=5000, before=10):
    """A Conv that takes longer whenever its shape is not the last run's."""
    events, start = [], 0
    for last, shape in zip([None, *shapes], shapes, strict=False):
        duration = 20 + planning * (shape != last)
        call = node("conv", "Conv", CUDA, start + before, duration)
        call["args"]["input_type_shape"] = [{"float": shape}]
        events += [call, event("Session", "model_run", start, before + duration + 30)]
        start += before + duration + 100
    return events


WIDE, TALL = [1, 3, 32, 64], [1, 3, 64, 32]


def test_replanning_is_measured_and_shapes_are_kept_apart(ortdiag):
    report = imported(ortdiag, convolution_runs([WIDE] * 6 + [TALL] * 2))
    assert findings(report)["cudnn-replanning"]["severity"] == "warning"
    assert "about 5.00 ms to each of those runs" in findings(report)["cudnn-replanning"]["message"]
    assert (report["timing"]["runs"], report["timing"]["p90_us"]) == (5, 60)
    groups = [(group["shape"], group["runs"]) for group in report["timing"]["shape_groups"]]
    assert groups == [("1x3x32x64", 5), ("1x3x64x32", 2)]
    (ortdiag.folder / "saved.json").write_text(json.dumps(report))
    assert valid(output(ortdiag, "report", "saved.json", "--json=-")) == report


def test_a_change_of_shape_that_costs_nothing_is_no_finding(ortdiag):
    report = imported(ortdiag, convolution_runs([WIDE, TALL] * 4, planning=0))
    assert "cudnn-replanning" not in findings(report)


def test_time_before_the_first_node_is_put_down_to_the_inputs(ortdiag):
    report = imported(ortdiag, convolution_runs([WIDE] * 4, before=8000))
    assert (report["timing"]["before_nodes_us"], report["timing"]["after_nodes_us"]) == (8000, 30)
    assert findings(report)["io-copies"]["cost_us"] == 8000
    assert "io-copies" not in findings(imported(ortdiag, convolution_runs([WIDE] * 4)))


def test_the_cuda_plugins_profile_reads_as_the_providers(ortdiag):
    events = [item for start in (0, 200, 400) for item in island_run(start, kernels=True)]
    renamed = (
        json.dumps(events)
        .replace(CUDA, "CudaPluginExecutionProvider")
        .replace("parent_name", "ort_event_name")
    )
    assert imported(ortdiag, json.loads(renamed)) == imported(ortdiag, events)
