"""The first change for each mistake, on the CPU wheel and with the real CUDA provider on the mock."""

import json
import subprocess

import pytest
import recordings
import small_models
from on_mock import MOCK_GPU, needs_tracing
from recordings import FOLDER, MISTAKES, findings_of, model_report, record
from schemas import output

CODES = [
    "no-cuda-provider",
    "repeated-sessions",
    "changing-shapes",
    "output-fed-back",
    "harmful-option",
    "outside-onnxruntime",
]

ON_CUDA = """
    session = ort.InferenceSession("m.onnx", providers=CUDA)
    for _ in range(12):
        session.run(None, image())
"""


@pytest.fixture(autouse=True)
def model(ortdiag):
    return small_models.convolution(ortdiag.folder)


def record_mistake(ortdiag, *words, **options):
    result = recordings.run(ortdiag, MISTAKES, *words, **options)
    assert result.returncode == 0, result.stderr
    return recordings.read(ortdiag)


@pytest.mark.parametrize("code", CODES)
def test_a_mistake_on_cuda_is_the_first_change(ortdiag, code):
    assert record_mistake(ortdiag, code, on_mock=True)["changes"][0]["finding"] == code


@pytest.mark.parametrize("code", CODES)
def test_a_mistake_on_the_cpu_wheel_is_the_first_change(ortdiag, code):
    assert record_mistake(ortdiag, code, "CPUExecutionProvider")["changes"][0]["finding"] == code


def test_a_sound_program_has_no_finding(ortdiag):
    assert record_mistake(ortdiag, "none", on_mock=True)["findings"] == []


@pytest.mark.parametrize(
    ("providers", "options", "reason"),
    [
        ("CUDA", {}, "has no CUDA provider"),
        ("CPU + CUDA", {"on_mock": True}, "comes before it"),
        ("CUDA", {"on_mock": True, "MOCK_FAULT": "no-device"}, "CUDA failure 100"),
        ("[(CUDA[0], {'no_such_option': 1})]", {"on_mock": True}, "no_such_option"),
    ],
)
def test_a_provider_that_was_not_got_has_its_reason(ortdiag, providers, options, reason):
    recording = record(ortdiag, ON_CUDA.replace("CUDA", providers), **options)
    finding = findings_of(recording)["no-cuda-provider"]
    assert finding["severity"] == "error"
    assert reason in finding["message"]
    assert recording["changes"][0]["finding"] == "no-cuda-provider"
    [session] = recording["sessions"]
    assert "CUDAExecutionProvider" in session["providers_asked"]
    assert reason in model_report(ortdiag, session)["onnxruntime"]["provider_failure"]


def test_a_pool_of_sessions_and_a_copied_output_are_no_mistakes(ortdiag):
    small_models.chain(ortdiag.folder, "chain.onnx")
    recording = record(
        ortdiag,
        """
        x = np.ones([2, 4], np.float32)
        for session in [ort.InferenceSession("chain.onnx", providers=CPU) for _ in range(4)]:
            for _ in range(10):
                x = session.run(None, {"t0": x})[0] + 1
        """,
    )
    assert list(findings_of(recording)) == ["no-cuda-provider"]


def test_the_cost_of_a_change_of_shape_comes_from_the_program_if_it_repeats_them(ortdiag):
    program = ON_CUDA.replace("_ in range(12)", "step in range(60)").replace(
        "image()", "image(8 + step // 5 % 2)"
    )
    finding = findings_of(record(ortdiag, program, on_mock=True))["changing-shapes"]
    assert "in 11 of 59 runs" in finding["message"]
    assert "measured in the program" in finding["message"]


@needs_tracing
def test_kernels_and_copies_are_tied_to_nodes_as_profile_ties_them(ortdiag):
    small_models.chain(ortdiag.folder, "chain.onnx")
    recording = record(
        ortdiag,
        """
        first, second = (ort.InferenceSession(name, providers=CUDA) for name in ("m.onnx", "chain.onnx"))
        for _ in range(12):
            first.run(None, image())
            second.run(None, {"t0": np.ones([2, 4], np.float32)})
        """,
        on_mock=True,
    )
    for session, shape in zip(recording["sessions"], ["x=1x3x8x8", "t0=2x4"], strict=True):
        flags = ["--engine=onnxruntime", "--runs=8", f"--shape={shape}", "--json=-"]
        command = [MOCK_GPU, recordings.command()[0], "profile", session["name"], *flags]
        profiled = json.loads(subprocess.check_output(command, cwd=ortdiag.folder))
        recorded = model_report(ortdiag, session)
        assert (recorded["timing"]["tracer"], recorded["estimate"]) == ("cupti", None)
        for key, fields in [
            ("nodes", ["op_type", "launches", "waits"]),
            ("copies", ["tensor", "bytes"]),
        ]:
            ours, theirs = (
                [[item[field] for field in fields] for item in each[key]]
                for each in (recorded, profiled)
            )
            assert ours == theirs
    events = json.loads((ortdiag.folder / FOLDER / "trace.json").read_text())["traceEvents"]
    assert {"first", "cuda-node", "kernel", "transfer"} <= {event.get("cat") for event in events}


@needs_tracing
@pytest.mark.parametrize(
    ("fault", "words"), [("absent", "CUPTI is not installed"), ("taken", "another profiler")]
)
def test_without_cupti_the_latency_is_still_measured(ortdiag, fault, words):
    report = model_report(
        ortdiag, record(ortdiag, ON_CUDA, on_mock=True, MOCK_CUPTI=fault)["sessions"][0]
    )
    assert report["timing"]["median_us"] > 0
    assert report["estimate"]
    assert words in report["notes"][0]


def test_the_programs_own_profiling_is_untouched(ortdiag):
    recording = record(
        ortdiag,
        """
        import json
        options = ort.SessionOptions()
        plain = ort.InferenceSession("m.onnx", options, CUDA)
        assert not options.enable_profiling and not plain.get_session_options().enable_profiling
        assert options.profile_file_prefix == ort.SessionOptions().profile_file_prefix
        assert plain.end_profiling() == ""
        options.enable_profiling = True
        session = ort.InferenceSession("m.onnx", options, CUDA)
        for _ in range(20):
            session.run(None, image())
        assert [event["name"] for event in json.load(open(session.end_profiling()))].count("model_run") == 20
        """,
        on_mock=True,
    )
    assert "enable_profiling=True" in findings_of(recording)["harmful-option"]["message"]


def test_the_code_for_a_fed_back_output_cures_it(ortdiag):
    record_mistake(ortdiag, "output-fed-back", on_mock=True)
    code = output(ortdiag, "report", FOLDER, "--code=1")
    loop = """
x = np.ones((1, 512), np.float32)
step({"x": x, "state": np.zeros((2048, 512), np.float32)})
for _ in range(12):
    assert list(step({"x": x})) == ["y"]
"""
    cured = record(
        ortdiag,
        'session = ort.InferenceSession("model.onnx", providers=CUDA)\n' + code + loop,
        on_mock=True,
    )
    assert "output-fed-back" not in findings_of(cured)
    state = cured["sessions"][0]["runs"][-1]["inputs"][0]
    assert (state["name"], state["device"]) == ("state", "cuda")


def test_the_code_for_an_output_that_feeds_another_session_runs(ortdiag):
    small_models.chain(ortdiag.folder, "first.onnx")
    small_models.chain(ortdiag.folder, "second.onnx")
    start = """
first, second = (ort.InferenceSession(name, providers=CUDA) for name in ("first.onnx", "second.onnx"))
feeds = {"t0": np.ones([100_000, 4], np.float32)}
"""
    loop = 'for _ in range(12):\n    second.run(None, {"t0": first.run(None, feeds)[0]})'
    changes = record(ortdiag, start + loop, on_mock=True)["changes"]
    [code] = [change["code"] for change in changes if change["finding"] == "output-fed-back"]
    check = "assert run_both(first, feeds, second, {})[0].shape == (100_000, 4)"
    assert "output-fed-back" not in findings_of(record(ortdiag, start + code + check, on_mock=True))


@pytest.mark.parametrize(("edit", "is_found"), [("pass", True), ("x += 1", False)])
def test_an_output_that_is_changed_in_place_is_not_fed_back(ortdiag, edit, is_found):
    program = f"""
        import onnx
        onnx.save(onnx.parser.parse_model(
            '<ir_version: 8, opset_import: ["": 17]> g (float[64] x) => (float[64] y) {{ y = Tanh(x) }}'
        ), "tanh.onnx")
        session = ort.InferenceSession("tanh.onnx")
        x = np.ones(64, np.float32)
        for _ in range(8):
            [x] = session.run(None, {{"x": x}})
            {edit}
    """
    assert ("output-fed-back" in findings_of(record(ortdiag, program))) == is_found


def test_the_time_before_a_new_session_is_no_wait_between_runs(ortdiag):
    program = """
        import time
        for _ in range(8):
            ort.InferenceSession("m.onnx").run(None, image())
            time.sleep(0.05)  # It stands for a slow destructor.
    """
    assert record(ortdiag, program)["changes"][0]["finding"] == "repeated-sessions"
