"""Running steps within their time, so that nothing that goes wrong in one check stops the next."""

import importlib.util
import json
import re
import shutil
import time
import traceback
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gpu_check import archive
from gpu_check.journal import Journal, Outcome, Status
from gpu_check.machine import Machine, child_environment, processes_on_cpu
from gpu_check.processes import POLL_SECONDS, Command, Finished, run_command

# The steps' seconds and the commands' limits are given for a run of every step, of this length.
USUAL_SECONDS = 540
# This much of it is kept for killing the last command and writing the archive.
CLOSING_SECONDS = 10
SECONDS_BETWEEN_SAVES = 15
BACKGROUND_LIMIT = 180
NO_TIME = "no time was left"

# A check returns any detail that is worth showing, or raises one of the exceptions below.
Check = Callable[[], str | None]


class Failure(Exception):
    """What was checked is wrong, or did not finish within its own time limit."""


class Skip(Exception):
    """Something that the check needs is missing."""


class OutOfTime(Exception):
    """The step has ended. It is no Skip, so that code which passes over a Skip still stops."""


def require_packages(*names: str) -> None:
    missing = [name for name in names if importlib.util.find_spec(name) is None]
    if missing:
        raise Skip(f"this Python lacks {', '.join(missing)}; `pip install {' '.join(missing)}`")


def file_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text)


@dataclass(frozen=True)
class Step:
    title: str
    # Its share of the run. A step also gets what the earlier ones have left.
    seconds: float
    run: Callable[["Runner"], None]
    # Starts the CPU's work for the step in the background, when the run begins.
    prepare: Callable[["Runner"], None] | None = None


class Runner:
    def __init__(
        self,
        machine: Machine,
        journal: Journal,
        scratch: Path,
        output: Path,
        start: float,
        seconds: float,
    ) -> None:
        """The run's `seconds` count from `start`, a reading of time.monotonic."""
        self.machine = machine
        self.journal = journal
        self.scratch = scratch
        self.output = output
        # Only what is in this folder goes into the archive.
        self.kept = scratch / "kept"
        (self.kept / "logs").mkdir(parents=True)

        # The factor on every step's seconds and every command's limit.
        self.stretch = seconds / USUAL_SECONDS
        self.start = start
        self.last_save = start
        self.deadline = start + seconds - CLOSING_SECONDS * self.stretch
        self.step_deadline = self.deadline
        self.is_stopped = False
        self.background = ThreadPoolExecutor(processes_on_cpu())
        self.background_jobs: dict[str, Future[Finished]] = {}

    def stop(self) -> None:
        """Ends every command and starts no more. A signal handler may call it."""
        self.is_stopped = True

    def is_past(self, deadline: float) -> bool:
        return self.is_stopped or time.monotonic() >= deadline

    def require_time(self) -> None:
        if self.is_past(self.step_deadline):
            raise OutOfTime

    def run_steps(self, steps: Sequence[Step]) -> str:
        """Returns the summary."""
        self.save()
        try:
            self.run_in_turn(steps)
            if self.is_stopped:
                self.journal.add(Outcome("the run", Status.FAILED, "it was interrupted"))
        finally:
            self.stop()
            self.background.shutdown(cancel_futures=True)
        return self.save(f"The run took {time.monotonic() - self.start:.0f} s.")

    def run_in_turn(self, steps: Sequence[Step]) -> None:
        # The time of the steps that are left out goes to the others, and to their commands too.
        self.stretch = (self.deadline - self.start) / sum(step.seconds for step in steps)
        for step in steps:
            if step.prepare:
                step.prepare(self)

        self.step_deadline = self.start
        for step in steps:
            self.step_deadline += step.seconds * self.stretch
            self.run_step(step)
            self.save()

    def run_step(self, step: Step) -> None:
        now = time.monotonic()
        times = f"at {now - self.start:.0f} s, for up to {max(0, self.step_deadline - now):.0f} s"
        print(f"\n== {step.title} ({times})", flush=True)
        outcome = self.outcome_of(step.title, lambda: step.run(self))
        # A step that comes to its end has no outcome but those of its checks.
        if outcome.status is not Status.PASSED:
            self.journal.add(outcome)

    def outcome_of(self, name: str, check: Check) -> Outcome:
        if self.is_past(self.step_deadline):
            return Outcome(name, Status.SKIPPED, NO_TIME)
        return self.verdict_of(name, check)

    def verdict_of(self, name: str, check: Check) -> Outcome:
        try:
            return Outcome(name, Status.PASSED, check() or "")
        except OutOfTime:
            return Outcome(name, Status.SKIPPED, NO_TIME)
        except Skip as reason:
            return Outcome(name, Status.SKIPPED, str(reason))
        except Failure as reason:
            return Outcome(name, Status.FAILED, str(reason))
        except Exception as error:
            self.log_of(f"{name} traceback").write_text(traceback.format_exc())
            return Outcome(name, Status.FAILED, f"a fault in gpu-check itself: {error!r}")

    def check(self, name: str, check: Callable[..., str | None], *arguments: Any) -> None:
        """Calls `check` with this runner and the arguments, and notes the outcome."""
        self.journal.add(self.outcome_of(name, lambda: check(self, *arguments)))
        if time.monotonic() - self.last_save > SECONDS_BETWEEN_SAVES:
            self.save()

    def judge(self, name: str, check: Callable[..., str | None], *arguments: Any) -> None:
        """Notes a verdict on what has already run. That takes no time, so it is never too late."""
        self.journal.add(self.verdict_of(name, lambda: check(*arguments)))

    def in_parallel(self) -> ThreadPoolExecutor:
        """A pool for calls of `check` that time nothing."""
        return ThreadPoolExecutor(self.machine.processes_on_gpu)

    def save(self, ending: str = "The run did not end.") -> str:
        self.last_save = time.monotonic()
        summary = self.journal.summary(ending)
        with self.journal.lock:
            every_outcome = "".join(f"{outcome}\n" for outcome in self.journal.outcomes)
            (self.kept / "checks.txt").write_text(every_outcome)
            archive.write(self.output, summary, self.kept)
        return summary

    def log_of(self, name: str) -> Path:
        return self.kept / "logs" / f"{file_name(name)}.log"

    def run_until(
        self, name: str, command: Command, limit: float, end: float, variables: Mapping[str, str]
    ) -> Finished:
        """Stops the command after its own `limit`, or at the `end` of its step or of the run."""
        own_deadline = time.monotonic() + limit * self.stretch
        deadline = min(own_deadline, end)
        environment = child_environment() | dict(variables)
        log = self.log_of(name)
        finished = run_command(command, environment, log, lambda: self.is_past(deadline))
        if finished.status is None and (self.is_stopped or end < own_deadline):
            return replace(finished, is_cut_short=True)
        return finished

    def attempt(
        self, name: str, command: Command, limit: float, variables: Mapping[str, str] | None = None
    ) -> Finished:
        """Runs a command for `limit` seconds at most, and never past the end of the step."""
        self.require_time()
        return self.run_until(name, command, limit, self.step_deadline, variables or {})

    def run(
        self, name: str, command: Command, limit: float, variables: Mapping[str, str] | None = None
    ) -> str:
        """As `attempt`, for a command that must succeed. Returns what it printed."""
        finished = self.attempt(name, command, limit, variables)
        require_success(finished)
        return finished.output

    def answer_file(self, name: str) -> Path:
        """Where a command is to write its JSON, for `read_answer`."""
        return self.scratch / f"{file_name(name)}.json"

    def read_answer(self, name: str) -> Any:
        """Also keeps it for the archive, unless its times are a stand-in's."""
        file = self.answer_file(name)
        if not self.machine.is_rehearsal:
            (self.kept / "reports").mkdir(exist_ok=True)
            shutil.copy(file, self.kept / "reports")
        return json.loads(file.read_text())

    def start_in_background(self, name: str, command: Command) -> None:
        """A command of that name runs only once, however many steps ask for it."""

        def job() -> Finished:
            return self.run_until(name, command, BACKGROUND_LIMIT, self.deadline, {})

        if name not in self.background_jobs:
            self.background_jobs[name] = self.background.submit(job)

    def wait_for(self, name: str) -> None:
        job = self.background_jobs[name]
        while not wait([job], POLL_SECONDS).done:
            self.require_time()
        finished = job.result()
        if finished.is_cut_short:
            raise OutOfTime
        if finished.status != 0:
            raise Failure(f"{name}: {finished.in_words()}")

    def wait_for_quiet(self) -> None:
        """Work in the background would disturb a timing."""
        while wait(self.background_jobs.values(), POLL_SECONDS).not_done:
            self.require_time()


def require_success(finished: Finished, statuses: Container[int | None] = (0,)) -> None:
    if finished.is_cut_short:
        raise OutOfTime
    if finished.status not in statuses:
        raise Failure(finished.in_words())
