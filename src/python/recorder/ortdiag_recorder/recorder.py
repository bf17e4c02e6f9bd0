"""What one process notes of its sessions and their runs."""

from __future__ import annotations

import json
import os
import sys
import time
import weakref
from pathlib import Path
from typing import Any

from . import models, options, tensors
from .gpu import Gpu
from .options import CUDA
from .session_state import Run, SessionState
from .setups import MOST_SAVED_INPUTS, MOST_SETUPS, OTHER_SHAPES, Setup
from .spool import Spool
from .tensors import layout_of
from .timeline import Timeline
from .tracing import Trace

# Looking for outputs that come back is slow, so only a setup's first runs are checked.
RUNS_CHECKED_FOR_FEEDBACK = 32
ASYNC = "run_async"


class Recorder:
    """Its caller holds a lock, so it serves one thread at a time."""

    def __init__(
        self, module: Any, settings: dict[str, Any], inherited: dict[int, SessionState]
    ) -> None:
        """`inherited` has the sessions that came through a fork."""
        self.module = module
        self.settings = settings
        self.inherited = inherited
        self.capi_folder = Path(module.__file__).parent
        self.spool = Spool(Path(settings["spool"]))
        self.setups: dict[str, Setup] = {}
        self.states: dict[int, SessionState] = {}
        self.failed_requests: weakref.WeakKeyDictionary[Any, dict[str, Any]] = (
            weakref.WeakKeyDictionary()
        )
        self.failed_creations: int | None = None
        self.profiled_models: set[str] = set()
        self.recent_outputs = tensors.RecentOutputs()
        self.gpu: Gpu | None = None
        self.available = module.C.get_available_providers()
        self.spool.note(
            "process",
            pid=os.getpid(),
            python=sys.executable,
            onnxruntime=sys.modules["onnxruntime"].__version__,
            available=self.available,
        )
        self.timeline = Timeline(self.spool)

    def setup_for(self, session: Any, description: dict[str, Any]) -> Setup:
        key = json.dumps(description, sort_keys=True)
        if key not in self.setups and len(self.setups) >= MOST_SETUPS:
            key, description = "", {}
        if key in self.setups:
            return self.setups[key]

        setup = self.setups[key] = Setup(len(self.setups), description, self.spool)
        details: dict[str, Any] = {}
        if description.get("model"):
            details["copy"] = models.keep_copy(
                session, description["model"], self.spool.folder.parent
            )
        if CUDA in description.get("providers", []):
            details.update(self.read_gpu(description))
        self.spool.note("setup", setup=setup.number, description=description, **details)
        return setup

    def read_gpu(self, description: dict[str, Any]) -> dict[str, Any]:
        try:
            self.gpu = self.gpu or Gpu(self.capi_folder, self.settings)
        except OSError:
            return {}  # Some builds keep the provider elsewhere.
        device = int(description["provider_options"].get(CUDA, {}).get("device_id", 0))
        return {"gpu": self.gpu.name(device), "cuda_version": self.gpu.cuda_version()}

    def profile_prefix_for(self, session: Any, request: dict[str, Any]) -> str | None:
        """The profiler can only be turned on as a session is made. One of each kind gets it."""
        may_get_cuda = CUDA in request["asked"] and CUDA in self.available
        if not may_get_cuda or len(self.profiled_models) >= MOST_SETUPS:
            return None
        try:
            key = json.dumps([models.identify_model(session), request], sort_keys=True)
        except OSError:
            return None  # ONNX Runtime will say that there is no such file.
        if key in self.profiled_models:
            return None
        self.profiled_models.add(key)
        return str(self.spool.folder / f"profile-{len(self.profiled_models)}")

    def add_session(
        self, session: Any, request: dict[str, Any], begin: int, duration: int
    ) -> SessionState:
        description = {
            "model": models.identify_model(session),
            **request,
            **options.read_session(session),
        }
        replaced = self.states.get(id(session))
        if replaced:
            replaced.setup.sessions_alive -= 1
        setup = self.setup_for(session, description)
        tally = setup.tally(OTHER_SHAPES, "creation")
        self.spool.add_call(tally, begin, duration)
        return SessionState(session, setup, self.states)

    def add_failed_creation(self, begin: int, duration: int, reason: str) -> None:
        if self.failed_creations is None:
            self.failed_creations = self.spool.new_tally(of="failed creation", reason=reason)
        self.spool.add_call(self.failed_creations, begin, duration)

    def start_trace(self, session: Any, state: SessionState, prefix: str) -> None:
        description = state.setup.description
        cuda_options = description.get("provider_options", {}).get(CUDA, {})
        # The replay of a CUDA graph shows no nodes.
        is_replayed = cuda_options.get("enable_cuda_graph") == "1"
        state.hides_profile = True
        if self.gpu and description.get("providers", [])[:1] == [CUDA] and not is_replayed:
            state.trace = Trace(session, state.setup.number, prefix, self.spool, self.gpu)
        else:
            session._sess.end_profiling()

    def end_trace(self, state: SessionState) -> None:
        session = state.session()
        if state.trace and session and session._sess:
            session._sess.end_profiling()
        state.trace = None

    def adopt(self, session: Any) -> SessionState:
        """For a session that was made before the recording, or before a fork."""
        parent_state = self.inherited.get(id(session))
        if parent_state:
            description = parent_state.setup.description
        else:
            try:
                model = models.identify_model(session)
            except (OSError, AttributeError):
                model = None  # Its file is gone, or it is no InferenceSession.
            description = {"model": model, **options.read_session(session)}
        state = SessionState(session, self.setup_for(session, description), self.states)
        state.has_run = parent_state.has_run if parent_state else True
        return state

    def begin_run(
        self, session: Any, method: str, feeds: Any, binding: Any, run_options: Any
    ) -> Run:
        """`binding` is the BoundTensors of a run with IOBinding, and `feeds` are those of any other."""
        self.timeline.enter(time.monotonic_ns(), is_run=True)
        state = self.states.get(id(session)) or self.adopt(session)
        setup = state.setup
        run = Run()
        run.state = state
        # Most runs are like the last, and that is quicker to see than what they are.
        outline = (method, binding.outline() if binding else tensors.outline_of(feeds))
        if outline == state.last_outline:
            run.kind = "repeated"
            run.shapes = state.last_shapes
        else:
            self.classify(run, method, feeds, binding)
            is_known = outline[1] is not None and run.shapes != OTHER_SHAPES
            state.last_outline = outline if is_known else None
        state.open_runs += 1

        if setup.runs < RUNS_CHECKED_FOR_FEEDBACK:
            self.look_closer(setup, feeds, run_options)
        setup.runs += 1

        if state.trace and method == ASYNC:
            state.trace.give_up("its runs are asynchronous")
            self.end_trace(state)
        run.trace = state.trace
        run.traced_since = run.trace.begin_run() if run.trace else None
        return run

    def classify(self, run: Run, method: str, feeds: Any, binding: Any) -> None:
        state = run.state
        setup = state.setup
        layouts = (
            binding.inputs.copy()
            if binding
            else {name: layout_of(value) for name, value in feeds.items()}
        )
        run.kind = state.kind_of_run(layouts)
        key = (method, tuple(layouts.items()), bool(binding and binding.outputs_on_gpu))
        run.shapes = setup.shapes_by_key.get(key, OTHER_SHAPES)
        if run.shapes == OTHER_SHAPES and setup.may_note_shapes(state.trace is not None):
            run.shapes = self.note_shapes(setup, key, feeds)
        state.has_run = True
        state.last_layouts = layouts
        state.last_shapes = run.shapes

    def note_shapes(self, setup: Setup, key: Any, feeds: Any) -> int:
        method, layouts, has_outputs_on_gpu = key
        inputs = [
            {"name": name, "shape": shape, "device": device} for name, (shape, device) in layouts
        ]
        file = self.spool.folder / f"inputs-{setup.number}-{len(setup.shapes_by_key)}.npz"
        wants_values = (
            self.settings["saves_values"] and len(setup.shapes_by_key) < MOST_SAVED_INPUTS
        )
        is_saved = wants_values and tensors.save_arrays(file, feeds)
        return setup.note_shapes(
            key,
            method=method,
            inputs=inputs,
            outputs_on_gpu=has_outputs_on_gpu,
            values=file if is_saved else None,
        )

    def look_closer(self, setup: Setup, feeds: Any, run_options: Any) -> None:
        if run_options is not None and not setup.has_run_options:
            setup.has_run_options = True
            self.spool.note(
                "run_options", setup=setup.number, options=options.read_options(run_options)
            )
        for name, value in feeds.items():
            source = self.recent_outputs.source_of(value)
            if not source or (*source, name) in setup.fed_back:
                continue
            setup.fed_back.add((*source, name))
            producer, output = source
            self.spool.note(
                "fed_back",
                setup=setup.number,
                input=name,
                producer=producer,
                output=output,
                bytes=value.nbytes,
            )

    def end_run(
        self, run: Run, begin: int, duration: int, has_failed: bool, output_names: Any, outputs: Any
    ) -> None:
        state = run.state
        setup = state.setup
        state.open_runs -= 1
        tally = setup.tally(run.shapes, "failed" if has_failed else run.kind, run.trace is not None)
        self.spool.add_call(tally, begin, duration)

        if run.trace:
            if run.traced_since:
                run.trace.end_run(
                    run.traced_since, None if has_failed else run.shapes, begin, duration
                )
            # The profiler must not end under another thread's run.
            if run.trace.has_enough() and not state.open_runs:
                self.end_trace(state)
        session = state.session() if outputs and setup.runs <= RUNS_CHECKED_FOR_FEEDBACK else None
        if session:
            names = output_names or [output.name for output in session.get_outputs()]
            self.recent_outputs.remember(setup.number, names, outputs)
        self.timeline.leave(duration, is_run=True)
