"""What does `ortdiag tune` find on onnxruntime-gpu?"""

from gpu_check import models, providers
from gpu_check.figures import milliseconds
from gpu_check.processes import Command
from gpu_check.runner import Failure, Runner, Step

TABLE = "`ortdiag tune` on onnxruntime-gpu, measured in ms"
# Their rewrites are quick to verify on the CPU.
NAMES = ["reid_tf_style", "cnn_view"]
LIMIT = 60


def tune(runner: Runner, name: str) -> str:
    model = models.made(runner, name)
    provider = providers.choose(runner)
    label = f"{name}.tune"
    command: Command = [
        *runner.machine.mock_gpu,
        runner.machine.programs / "ortdiag",
        *["tune", str(model.path), *model.flags, "--runs=30", "--budget=30"],
        *["--engine=onnxruntime", f"--ort-lib={provider.library}"],
        f"--output={runner.scratch / name}_tuned.onnx",
        f"--json={runner.answer_file(label)}",
    ]
    runner.run(label, command, LIMIT, {"LD_LIBRARY_PATH": provider.search_path})
    attempts = runner.read_answer(label)["attempts"]
    for attempt in attempts:
        figures = {
            "outcome": attempt["outcome"],
            "time": milliseconds(attempt["time_us"]),
            "the best before it": milliseconds(attempt["before_us"]),
        }
        runner.journal.record(TABLE, f"{name}: {attempt['title']}", figures)
    for attempt in attempts:
        if attempt["outcome"] in ("failed", "wrong-outputs"):
            raise Failure(f"{attempt['title']}: {attempt['detail']}")
    return f"{len(attempts)} candidates"


def run(runner: Runner) -> None:
    runner.wait_for_quiet()
    for name in NAMES:
        runner.check(f"{name} is tuned", tune, name)


STEP = Step(
    "Tuning on onnxruntime-gpu",
    seconds=50,
    run=run,
    prepare=lambda runner: models.start_making(runner, NAMES),
)
