"""The runner of `make gpu-check`, and its verdicts. tools/rehearsal/run tries its real steps."""

# ruff: noqa: E402
import os
import select
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / "tools"
sys.path.append(str(TOOLS))

from gpu_check import archive, gpu_tests
from gpu_check import ortdiag as reports
from gpu_check.benchmarks import convolutions, rewrites
from gpu_check.journal import Journal, Status
from gpu_check.machine import Card, Machine
from gpu_check.models import Model
from gpu_check.processes import Finished
from gpu_check.runner import USUAL_SECONDS, Failure, OutOfTime, Runner, Skip, Step, require_packages
from gpu_check.steps import latency
from gpu_check.steps.tests import judge_under_sanitizer

# Far longer than any test needs, so that only a fault makes it matter.
PATIENCE = 60
H100 = Card("NVIDIA H100 80GB HBM3", 90, 85.0)
PASSING = 'echo x >"$ORTDIAG_CUPTI_RECORDS/records"; echo "test cases: 1 | 1 passed | 0 failed"'
NO_TIME = (Status.SKIPPED, "no time was left")


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def make_runner(folder, rehearsal=False, programs=None):
    programs = programs or Path(os.environ["ORTDIAG"]).parent
    mock_gpu = (Path("mock-gpu"),) if rehearsal else ()
    machine = Machine(H100, programs, Path("gpu_tests"), mock_gpu=mock_gpu)
    journal = Journal("a test", rehearsal)
    output = folder / "results.tar.gz"
    return Runner(machine, journal, folder / "scratch", output, time.monotonic(), USUAL_SECONDS)


def shell(runner, script, limit=PATIENCE):
    runner.run("shell", ["sh", "-c", script], limit)


def step_of(name, check, *arguments, seconds=1):
    return Step(name, seconds, lambda runner: runner.check(name, check, *arguments))


def outcomes(runner):
    return {each.check: (each.status, each.detail) for each in runner.journal.outcomes}


def archived(path):
    with tarfile.open(path) as tar:
        return {
            each.name.removeprefix("gpu-check/"): tar.extractfile(each).read().decode()
            for each in tar
        }


def test_no_kind_of_failure_stops_the_later_steps(tmp_path):
    runner = make_runner(tmp_path)
    summary = runner.run_steps(
        [
            step_of("fails", shell, "echo the cause; exit 3"),
            step_of("crashes", shell, "kill -SEGV $$"),
            step_of("hangs", shell, "sleep 1000", 0.001),
            step_of("lacks a tool", lambda _: require_packages("no_such_package")),
            Step("has a typo", 1, lambda runner: runner.no_such_method()),
            step_of("passes", shell, "true"),
        ]
    )
    found = outcomes(runner)
    assert found["fails"] == (Status.FAILED, "exit status 3: the cause")
    assert found["crashes"] == (Status.FAILED, "killed by signal 11 (Segmentation fault)")
    assert found["hangs"] == (Status.FAILED, "stopped at its time limit")
    assert found["lacks a tool"][0] is Status.SKIPPED
    assert "pip install no_such_package" in found["lacks a tool"][1]
    assert found["has a typo"][0] is Status.FAILED
    assert found["passes"] == (Status.PASSED, "")
    assert summary.endswith("gpu-check: 1 passed, 4 failed, 1 skipped\n")

    files = archived(runner.output)
    assert files["summary.md"] == summary
    assert "the cause" in files["logs/shell.log"]
    assert "no_such_method" in files["logs/has_a_typo_traceback.log"]


def test_a_step_ends_at_its_share_of_the_time(tmp_path):
    def slow(runner):
        runner.check("hangs", shell, "sleep 1000", 1000)
        runner.check("comes too late", shell, "true")

    runner = make_runner(tmp_path)
    runner.run_steps([Step("slow", 1, slow), step_of("passes", shell, "true", seconds=300)])
    assert outcomes(runner)["passes"][0] is Status.PASSED
    assert outcomes(runner)["hangs"] == NO_TIME
    assert outcomes(runner)["comes too late"] == NO_TIME


def test_background_work_that_outlasts_a_step_is_no_failure(tmp_path):
    def prepare(runner):
        runner.start_in_background("making", ["sleep", "1000"])

    def waiting(runner):
        runner.check("waits for it", Runner.wait_for, "making")

    runner = make_runner(tmp_path)
    runner.run_steps(
        [
            Step("first", 0.3, waiting, prepare),
            Step("waits for quiet", 0.3, Runner.wait_for_quiet),
            step_of("passes", shell, "true", seconds=500),
        ]
    )
    assert outcomes(runner) == {
        "waits for it": NO_TIME,
        "waits for quiet": NO_TIME,
        "passes": (Status.PASSED, ""),
    }


def test_the_search_for_examples_stops_when_the_step_ends(tmp_path):
    write_program(tmp_path / "ortdiag", "sleep 1000")
    runner = make_runner(tmp_path, programs=tmp_path)
    runner.step_deadline = time.monotonic() + 0.5
    with pytest.raises(OutOfTime):
        rewrites.best_examples(runner, [Model(name, tmp_path / name) for name in "abc"], [])
    assert outcomes(runner) == {}
    assert not runner.log_of("b.all_passes.rewrite").exists()


def test_the_time_of_steps_that_are_left_out_lifts_a_commands_limit(tmp_path):
    def outcome_beside(others, folder):
        runner = make_runner(tmp_path / folder)
        runner.run_steps([step_of("slow", shell, "sleep 1", 0.2, seconds=5), *others])
        return outcomes(runner)["slow"]

    rest = step_of("the rest", shell, "true", seconds=525)
    assert outcome_beside([rest], "all") == (Status.FAILED, "stopped at its time limit")
    assert outcome_beside([], "only") == (Status.PASSED, "")


def test_time_that_a_step_leaves_goes_to_the_next(tmp_path):
    runner = make_runner(tmp_path)
    runner.run_steps(
        [step_of("quick", shell, "true"), step_of("slow", shell, "sleep 0.2", seconds=1e-9)]
    )
    assert outcomes(runner)["slow"][0] is Status.PASSED


@pytest.mark.parametrize("job_control", ["+m", "-m"], ids=["same group", "own group"])
def test_the_descendants_of_a_command_die_with_it(tmp_path, job_control):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    script = f'set {job_control}; exec 3>"$0"; sleep 1000 & echo started >&3'
    make_runner(tmp_path).run("parent", ["bash", "-c", script, pipe], PATIENCE)

    # The pipe ends only when the last process that holds it has gone.
    assert os.read(reader, 100) == b"started\n"
    assert select.select([reader], [], [], PATIENCE)[0]
    assert os.read(reader, 100) == b""
    os.close(reader)


def test_background_work_is_done_once_and_its_failure_reaches_each_check(tmp_path):
    runner = make_runner(tmp_path)

    def prepare(runner):
        runner.start_in_background("making", ["sh", "-c", "echo no room; exit 1"])

    def needing(name):
        return Step(name, 1, lambda runner: runner.check(name, Runner.wait_for, "making"), prepare)

    runner.run_steps([needing("first"), needing("second")])
    assert list(outcomes(runner).values()) == 2 * [
        (Status.FAILED, "making: exit status 1: no room")
    ]
    assert archived(runner.output)["logs/making.log"].count("$ sh") == 1


def test_a_flood_of_output_is_shortened(tmp_path):
    runner = make_runner(tmp_path)
    runner.run_steps([step_of("floods", shell, "seq 1000000")])
    log = archived(runner.output)["logs/shell.log"]
    assert len(log) < archive.LONGEST_LOG_BYTES + 100
    assert "\n1\n2\n" in log
    assert log.endswith("\n1000000\n")


def measure(runner):
    runner.answer_file("timer").write_text('{"median_us": 12345}')
    figure = runner.read_answer("timer")["median_us"]
    runner.journal.record("Latency", "model", {"us": str(figure)})


def test_figures_are_printed_and_archived(tmp_path, capsys):
    runner = make_runner(tmp_path)
    runner.run_steps([step_of("measures", measure)])
    files = archived(runner.output)
    assert "model | us: 12345" in capsys.readouterr().out
    assert "| model | 12345 |" in files["summary.md"]
    assert "12345" in files["reports/timer.json"]


def test_a_rehearsal_shows_and_keeps_no_figure(tmp_path, capsys):
    runner = make_runner(tmp_path, rehearsal=True)
    runner.run_steps([step_of("measures", measure)])
    assert outcomes(runner)["measures"][0] is Status.PASSED
    assert "12345" not in capsys.readouterr().out + str(archived(runner.output))


def test_a_rehearsal_may_skip_nothing(tmp_path):
    runner = make_runner(tmp_path, rehearsal=True)
    runner.run_steps([step_of("lacks a tool", lambda _: require_packages("no_such_package"))])
    assert outcomes(runner)["lacks a tool"][0] is Status.FAILED


@pytest.fixture
def command(tmp_path):
    """Rehearses the last step, with `script` in place of the GPU tests."""

    def program(name, script):
        return write_program(tmp_path / name, script)

    def make(script):
        program("ortdiag", "exit 2")
        mock_gpu = program(
            "mock-gpu", """echo '{"name": "A", "architecture": 90, "memory_gb": 8}'"""
        )
        flags = ["--programs", tmp_path, "--output", tmp_path / "results.tar.gz", "--only=fixtures"]
        return [TOOLS / "gpu-check", *flags, "--rehearse", program("gpu_tests", script), mock_gpu]

    return make


def run(command, **variables):
    environment = os.environ | {"PYTHON": sys.executable} | variables
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def test_the_exit_status_tells_success_from_failure(command, tmp_path):
    assert run(command(PASSING)).returncode == 0
    assert not any("records" in name for name in archived(tmp_path / "results.tar.gz"))
    assert run(command("exit 1")).returncode == 1


@pytest.mark.parametrize(
    ("name", "status", "summary"),
    [("TERM", 1, "it was interrupted"), ("KILL", -signal.SIGKILL, "The run did not end.")],
)
def test_a_run_that_is_cut_short_leaves_its_archive(
    command, tmp_path, monkeypatch, name, status, summary
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    # The script ends when the runner does.
    script = f"kill -{name} $PPID; while kill -0 $PPID; do sleep 0.1; done"
    assert run(command(script)).returncode == status
    assert summary in archived(tmp_path / "results.tar.gz")["summary.md"]


def test_a_file_that_is_not_an_archive_of_ours_is_never_replaced(command, tmp_path):
    (tmp_path / "results.tar.gz").write_text("precious")
    result = run(command("exit 0"))
    assert result.returncode == 2
    assert "give another --output" in result.stderr
    assert (tmp_path / "results.tar.gz").read_text() == "precious"


def test_a_path_may_begin_with_a_tilde(command, tmp_path):
    (tmp_path / "inputs.json").write_text("{}")
    write_program(tmp_path / "python", f'exec "{sys.executable}" "$@"')
    flags = ["--corpus=~", "--output=~/other.tar.gz"]
    result = run([*command(PASSING), *flags], HOME=str(tmp_path), PYTHON="~/python")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "other.tar.gz").exists()

    result = run([*command(PASSING), "--corpus=~no-such-user/corpus"])
    assert result.returncode == 2
    assert "no known home folder" in result.stderr


@pytest.mark.parametrize(("version", "status"), [((3, 10, 14), 2), ((3, 11, 0), 0)])
def test_python_must_be_3_11_or_later(tmp_path, version, status):
    # It answers the question about its version as that release would, and runs nothing else.
    pretence = f"import sys; sys.version_info = {version}"
    script = f'[ "$1" != -c ] || exec "{sys.executable}" -c "{pretence}; $2"'
    python = write_program(tmp_path / "python", script)
    result = run([TOOLS / "gpu-check"], PYTHON=str(python))
    assert result.returncode == status
    assert ("needs Python 3.11 or later" in result.stderr) == (status == 2)


def test_an_unknown_card_is_refused_before_any_step(command, tmp_path):
    passing = command(PASSING)
    write_program(tmp_path / "ortdiag", f'exec "{os.environ["ORTDIAG"]}" "$@"')
    result = run([*passing, "--gpu=h1000"])
    assert (result.returncode, result.stdout) == (2, "")
    assert "cannot estimate for --gpu=h1000" in result.stderr
    assert "a100" in result.stderr
    assert run([*passing, "--gpu=h100"]).returncode == 0


@pytest.mark.parametrize(
    ("finished", "reason"),
    [
        (Finished(0, "[doctest] test cases: 0 | 0 passed | 0 failed"), "no test case ran"),
        (Finished(77, "skipped: there is no NVIDIA driver"), "no NVIDIA driver"),
        (
            Finished(1, "a.cpp:7: ERROR: CHECK\n[doctest] test cases: 9 | 8 passed | 1 failed"),
            "a.cpp:7",
        ),
    ],
)
def test_gpu_tests_pass_only_if_some_ran_and_none_failed(finished, reason):
    with pytest.raises(Failure, match=reason):
        gpu_tests.judge(finished)


def test_the_sanitizer_passes_fails_or_is_skipped():
    tests = "[doctest] test cases: 1 | 1 passed | 0 failed\n"
    assert judge_under_sanitizer(Finished(0, tests + "========= ERROR SUMMARY: 0 errors"))
    with pytest.raises(Failure, match="12 errors"):
        judge_under_sanitizer(Finished(1, tests + "========= ERROR SUMMARY: 12 errors"))
    with pytest.raises(Skip, match="Device not supported"):
        judge_under_sanitizer(Finished(1, "========= Error: Device not supported."))


def test_the_end_of_a_step_hides_no_error_that_came_before_it():
    def cut_short(output):
        return Finished(None, output, is_cut_short=True)

    with pytest.raises(OutOfTime):
        judge_under_sanitizer(cut_short("========= COMPUTE-SANITIZER"))
    with pytest.raises(Failure, match="Invalid __global__ read"):
        judge_under_sanitizer(cut_short("========= Invalid __global__ read of size 4 bytes"))
    with pytest.raises(Failure, match="Race reported"):
        judge_under_sanitizer(cut_short("========= Error: Race reported between Write access"))
    with pytest.raises(Failure, match=r"a\.cpp:7"):
        gpu_tests.judge(cut_short("a.cpp:7: ERROR: CHECK"))


def test_a_report_must_have_right_results_a_trusted_trace_and_no_detour(ortdiag, samples):
    report = ortdiag.report(samples / "cnn_view.onnx")
    reports.require_trusted_trace(report)
    reports.require_no_detour(report)
    with pytest.raises(Failure, match="not compared"):
        reports.require_right_results(report)

    report["self_check"] = {"status": "match", "relative_error": 2e-4, "node": None}
    assert reports.require_right_results(report) == "match, relative error 2.0e-04"
    report["self_check"] = {"status": "mismatch", "relative_error": None, "node": "conv1"}
    with pytest.raises(Failure, match="first at conv1"):
        reports.require_right_results(report)
    report["timing"]["untrusted_trace"] = "records are missing"
    with pytest.raises(Failure, match="records are missing"):
        reports.require_trusted_trace(report)

    model = ortdiag.write_model(
        'g (float[4, 4] x) => (y) { y = Einsum<equation = "ij,jk->ik">(x, x) }'
    )
    with pytest.raises(Failure, match="Einsum"):
        reports.require_no_detour(ortdiag.report(model))


def test_the_latency_target_is_missed_on_either_side():
    assert latency.latency_verdict(110, 100) == "met (+10.0%)"
    assert latency.latency_verdict(120, 100) == "MISSED (+20.0%)"
    assert latency.latency_verdict(80, 100) == "MISSED (-20.0%)"
    assert latency.tracing_verdict(102, 100) == "met (+2.0%)"
    assert latency.tracing_verdict(104, 100) == "MISSED (+4.0%)"


def test_a_time_of_zero_is_unknown():
    assert latency.latency_verdict(100, 0) == "unknown"
    assert latency.tracing_verdict(0, 100) == "unknown"
    figures = convolutions.agreement({"a": 10, "b": 10}, {"a": 5, "b": 0})
    assert (figures["timed by both"], figures["all together"]) == ("1 of 2", "2.00x")
    with pytest.raises(Failure, match="no convolution has a time"):
        convolutions.agreement({"a": 10}, {"a": 0})
