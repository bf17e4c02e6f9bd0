"""What `ortdiag record` notes of a program, and that the program does not notice it."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest
import recordings
import small_models
from recordings import FOLDER, PYTHON, model_report, record, runs_of, write_program
from schemas import output, refusal

ONE_SESSION = """
    session = ort.InferenceSession("m.onnx", providers=CPU)
    for _ in range(5):
        session.run(None, image())
"""


@pytest.fixture(autouse=True)
def model(ortdiag):
    return small_models.convolution(ortdiag.folder)


def test_a_session_is_noted_with_its_options_shapes_and_binding(ortdiag):
    recording = record(
        ortdiag,
        """
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = ort.InferenceSession("m.onnx", options, CPU)
        for width in (8, 8, 8, 16):
            session.run(output_names=["y"], input_feed=image(width))
        value = ort.OrtValue.ortvalue_from_numpy(image(12)["x"])
        session.run_with_ort_values(None, {"x": value})
        binding = session.io_binding()
        binding.bind_input("x", "cpu", 0, np.float32, [1, 3, 8, 12], value.data_ptr())
        binding.bind_output("y")
        session.run_with_iobinding(binding)
        """,
    )
    [session] = recording["sessions"]
    assert session["model_path"] == str(ortdiag.folder / "m.onnx")
    assert session["providers_asked"] == session["providers"] == ["CPUExecutionProvider"]
    assert session["session_options"]["intra_op_num_threads"] == "1"
    assert session["session_options"]["session.intra_op.allow_spinning"] == "0"
    runs = [
        (each["method"], each["inputs"][0]["shape"][3], runs_of(each)) for each in session["runs"]
    ]
    assert runs == [
        ("run", 8, 3),
        ("run", 16, 1),
        ("run_with_ort_values", 12, 1),
        ("run_with_iobinding", 12, 1),
    ]
    assert sum(each["changes_of_shape"] for each in session["runs"]) == 2
    time = recording["time"]
    assert sum(part["time_us"] for part in time["parts"]) == pytest.approx(time["total_us"])


def test_the_estimate_is_at_the_programs_shapes(ortdiag):
    [session] = record(ortdiag, ONE_SESSION.replace("image()", "image(200)"))["sessions"]
    report = model_report(ortdiag, session)
    diagnosed = json.loads(output(ortdiag, "diagnose", "m.onnx", "--shape=x=1x3x8x200", "--json=-"))
    assert report["estimate"] == diagnosed["estimate"]
    assert (report["timing"]["engine"], report["timing"]["basis"], report["timing"]["runs"]) == (
        "recording",
        "cpu",
        4,
    )


def test_values_are_kept_only_if_asked_for(ortdiag):
    program = """
        session = ort.InferenceSession(open("m.onnx", "rb").read(), providers=CPU)
        session.run(None, {"x": np.full([1, 3, 8, 8], 7, np.float32)})
    """
    [session] = record(ortdiag, program)["sessions"]
    assert session["model_path"] is None
    assert [node["op_type"] for node in model_report(ortdiag, session)["nodes"]] == ["Conv", "Relu"]
    assert {file.suffix for file in (ortdiag.folder / FOLDER).iterdir()} == {".json", ".html"}

    [session] = record(ortdiag, program, flags=["--save-values"])["sessions"]
    values = f"{FOLDER}/{session['runs'][0]['values']}"
    assert (np.load(ortdiag.folder / values)["x"] == 7).all()
    assert "1x3x8x8" in output(
        ortdiag, "diagnose", f"{FOLDER}/{session['saved_model']}", "--input", values
    )


def test_a_temporary_model_still_gets_its_report(ortdiag):
    recording = record(
        ortdiag, ONE_SESSION + "    import os; os.remove('m.onnx')", TMPDIR=str(ortdiag.folder)
    )
    assert recording["sessions"][0]["report"]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_child_processes_are_recorded(ortdiag, start):
    recording = record(
        ortdiag,
        f"""
        import multiprocessing
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1
        session = ort.InferenceSession("m.onnx", options, CPU)
        def work():
            for _ in range(10):
                session.run(None, image())
        if __name__ == "__main__":
            work()
            children = [multiprocessing.get_context("{start}").Process(target=work) for _ in range(2)]
            [child.start() for child in children]
            [child.join() for child in children]
        """,
    )
    assert (recording["processes"], [runs_of(each) for each in recording["sessions"]]) == (3, [30])


def test_threads_and_asynchronous_runs_are_counted_once(ortdiag):
    recording = record(
        ortdiag,
        """
        import threading
        options = ort.SessionOptions()
        options.intra_op_num_threads = 2
        session = ort.InferenceSession("m.onnx", options, CPU)
        threads = [threading.Thread(target=lambda: [session.run(None, image()) for _ in range(500)]) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        done, feeds = threading.Event(), image()
        session.run_async(None, feeds, lambda outputs, data, error: done.set(), None)
        done.wait()
        """,
    )
    assert runs_of(recording["sessions"][0]) == 2001
    assert sum(part["time_us"] for part in recording["time"]["parts"]) == pytest.approx(
        recording["time"]["total_us"]
    )


def test_output_results_tracebacks_and_exit_status_are_the_programs_own(ortdiag):
    program = write_program(
        ortdiag,
        """
        import random, sys
        random.seed(1)
        session = ort.InferenceSession("m.onnx", providers=CPU)
        results = [session.run(None, image())[0].sum() for _ in range(200)]
        print(results[-1], random.random(), sys.argv, sys.path, sorted(vars(session)), input())
        session.run(None, {})
        """,
    )
    words = [program, "--help", "-o", "[a,b]", "", "--"]
    options = {"cwd": ortdiag.folder, "capture_output": True, "text": True, "input": "typed"}
    plain = subprocess.run([PYTHON, *words], **options)
    recorded = subprocess.run(recordings.command(*words), **options)
    assert (recorded.returncode, recorded.stdout) == (plain.returncode, plain.stdout)
    assert "ValueError" in plain.stderr
    assert recorded.stderr.startswith(plain.stderr)
    recording = recordings.read(ortdiag)
    assert (recording["exit_status"], recording["sessions"][0]["runs"][1]["failed_runs"]) == (1, 1)


def test_the_programs_own_sitecustomize_runs(ortdiag):
    (ortdiag.folder / "site").mkdir()
    (ortdiag.folder / "site/sitecustomize.py").write_text("print('first'); mark = 'mine'")
    program = write_program(
        ortdiag, ONE_SESSION + "    import sitecustomize; print(sitecustomize.mark)"
    )
    result = recordings.run(ortdiag, program, PYTHONPATH="site")
    assert result.stdout == "first\nmine\n"
    assert runs_of(recordings.read(ortdiag)["sessions"][0]) == 5


def test_a_fault_in_the_recorder_does_not_stop_the_program(ortdiag):
    breaks_it = """
    import ortdiag_recorder.spool
    ortdiag_recorder.spool.Spool.add_call = None
    print(session.run(None, image())[0].shape, session.run(None, image())[0].shape)
    """
    result = recordings.run(ortdiag, write_program(ortdiag, ONE_SESSION + breaks_it))
    assert (result.returncode, result.stdout) == (0, "(1, 8, 6, 6) (1, 8, 6, 6)\n")
    recording = recordings.read(ortdiag)
    assert runs_of(recording["sessions"][0]) == 5
    assert "the recorder stopped" in recording["notes"][0]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_server_that_is_stopped_leaves_a_report(ortdiag, send, number):
    serves = """
    import time
    try:
        print("ready", flush=True)
        time.sleep(60)
    finally:
        time.sleep(0.6)
        print("cleaned up")
    """
    with subprocess.Popen(
        recordings.command(write_program(ortdiag, ONE_SESSION + serves)),
        cwd=ortdiag.folder,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        assert server.stdout.readline() == "ready\n"
        send(server.pid, number)
        # A second Ctrl-C would cut the cleaning short.
        assert server.stdout.read() == ("cleaned up\n" if number == signal.SIGINT else "")
    assert server.returncode == -number
    recording = recordings.read(ortdiag)
    assert (recording["signal"], runs_of(recording["sessions"][0])) == (number, 5)


def test_endless_shapes_and_runs_leave_a_bounded_recording(ortdiag):
    recording = record(
        ortdiag,
        """
        session = ort.InferenceSession("m.onnx", providers=CPU)
        for step in range(6000):
            session.run(None, image(3 + step % 600))
        """,
    )
    [session] = recording["sessions"]
    assert runs_of(session) == 6000
    assert len(session["runs"]) < 60
    assert len(recording["calls"]) == 2000


def test_the_folder_opens_again_in_every_format(ortdiag):
    result = recordings.run(ortdiag, write_program(ortdiag, ONE_SESSION))
    assert output(ortdiag, "report", FOLDER) in result.stderr
    assert len(result.stderr.strip().splitlines()) <= 30
    for flag, file in [
        ("--json", "recording.json"),
        ("--html", "recording.html"),
        ("--trace", "trace.json"),
    ]:
        assert (
            output(ortdiag, "report", FOLDER, f"{flag}=-")
            == (ortdiag.folder / FOLDER / file).read_text()
        )
    assert "x 1x3x8x8" in output(ortdiag, "report", f"{FOLDER}/recording.json", "--verbose")
    assert "4 steady runs" in output(ortdiag, "report", FOLDER, "--markdown=-")
    events = json.loads((ortdiag.folder / FOLDER / "trace.json").read_text())["traceEvents"]
    assert [event["cat"] for event in events if event["ph"] == "X"] == [
        "creation",
        "first",
        *["repeated"] * 4,
    ]


def test_only_an_earlier_recording_is_replaced(ortdiag):
    record(ortdiag, ONE_SESSION)
    (ortdiag.folder / FOLDER / "notes.txt").write_text("mine")
    small_models.convolution(ortdiag.folder, "other.onnx")
    record(ortdiag, ONE_SESSION.replace("m.onnx", "other.onnx"))
    names = sorted(file.name for file in (ortdiag.folder / FOLDER).iterdir())
    assert names == [
        "notes.txt",
        "other.report.json",
        "recording.html",
        "recording.json",
        "trace.json",
    ]
    assert "other files" in refusal(ortdiag, "record", "-o", ".", "--", "touch", "ran")
    assert not (ortdiag.folder / "ran").exists()


def test_a_program_with_no_session_is_told_so(ortdiag):
    result = ortdiag.run("record", "--", "sh", "-c", "exit 7")
    assert (result.returncode, result.stdout) == (7, "")
    assert "no ONNX Runtime session was seen" in result.stderr
    assert not (ortdiag.folder / FOLDER).exists()
    assert "cannot run no-such-program" in refusal(ortdiag, "record", "--", "no-such-program")
    assert "two dashes" in refusal(ortdiag, "record", "python", "app.py")


def test_the_verbose_report_has_a_row_for_each_model_and_the_first_screen_for_three(ortdiag):
    program = """
        import shutil
        for number in range(6):
            session = ort.InferenceSession(shutil.copy("m.onnx", f"m{number}.onnx"))
            for _ in range(3):
                session.run(None, image())
    """
    record(ortdiag, program)
    verbose = output(ortdiag, "report", FOLDER, "--verbose")
    assert "6 first runs" in verbose
    assert verbose.count("2 steady runs of m") == 6
    first_screen = output(ortdiag, "report", FOLDER)
    assert first_screen.count("2 steady runs of m") == 3
    assert "6 steady runs of other models" in first_screen


def test_a_program_that_fails_before_any_session_is_told_so(ortdiag):
    assert "the program failed" in recordings.run(ortdiag, "missing.py").stderr
