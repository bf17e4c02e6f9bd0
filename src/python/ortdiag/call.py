"""One call of the program, with the temporary files that carry its arguments and results."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from . import program
from .errors import InputError
from .results import Report

Result = TypeVar("Result")


class Call:
    def __init__(self, command: str, options: Mapping[str, Any]) -> None:
        for name in {"json", "html"}.intersection(options):
            raise InputError(f"leave out `{name}`; the result has `to_dict()` and `html`")
        self.arguments = [command, *program.to_flags(options)]
        self.files: list[str] = []
        self.temporary = tempfile.TemporaryDirectory(prefix="ortdiag-")
        self.folder = Path(self.temporary.name)

    def __enter__(self) -> Call:
        return self

    def __exit__(self, *_: object) -> None:
        self.temporary.cleanup()

    def add_model(self, model: Any, name: str = "model") -> None:
        if isinstance(model, (str, os.PathLike)):
            self.files.append(os.fspath(model))
            return
        if isinstance(model, Report):
            file = self.folder / f"{name}.json"
            file.write_text(json.dumps(model.to_dict()))
        elif isinstance(model, (bytes, bytearray, memoryview)):
            file = self.folder / f"{name}.onnx"
            file.write_bytes(model)
        elif hasattr(model, "SerializeToString"):
            file = self.folder / f"{name}.onnx"
            file.write_bytes(model.SerializeToString())
        else:
            raise InputError(
                f"a model must be a path, a ModelProto or bytes, not {type(model).__name__}"
            )
        self.files.append(str(file))

    def add_inputs(self, inputs: Any) -> None:
        if inputs is None:
            return
        if isinstance(inputs, (str, os.PathLike)):
            self.arguments.append(f"--input={os.fspath(inputs)}")
        elif isinstance(inputs, Mapping):
            for number, (name, array) in enumerate(inputs.items()):
                self.arguments.append(
                    f"--input={name}={self.save_array(array, repr(name), number)}"
                )
        else:
            self.arguments.append(f"--input={self.save_array(inputs, 'given', 0)}")

    def save_array(self, array: Any, label: str, number: int) -> Path:
        import numpy

        is_sequence = isinstance(array, list) and any(hasattr(item, "shape") for item in array)
        if is_sequence or numpy.asarray(array).dtype.kind not in "biuf":
            raise InputError(
                f"the input {label} is not one array of numbers; leave it out, and it is generated"
            )
        file = self.folder / f"input_{number}.npy"
        numpy.save(file, array)
        return file

    def read_output(self, name: str | None) -> bytes | None:
        """Of a file that the program wrote in the temporary folder, and otherwise None."""
        if not name or Path(self.files[0]).parent != self.folder:
            return None
        file = self.folder / name
        return file.read_bytes() if file.parent == self.folder and file.exists() else None

    def without_folder(self, text: str) -> str:
        """The temporary folder will be gone, so a model from memory is called just model.onnx."""
        return text.replace(f"{self.folder}{os.sep}", "")

    def run(self, kind: type[Result], has_page: bool = False) -> Result:
        json_file = self.folder / "result.json"
        page_file = self.folder / "result.html"
        outputs = program.to_flags({"json": json_file, "html": page_file if has_page else None})
        finished = program.run([*self.arguments, *outputs, "--", *self.files])

        result: Any = None
        if json_file.exists():
            document = json.loads(self.without_folder(json_file.read_text("utf-8")))
            result = kind(document)  # type: ignore[call-arg]
            result.text = self.without_folder(finished.stdout)
        if page_file.exists():
            result.html = self.without_folder(page_file.read_text("utf-8"))
        program.raise_for(finished.returncode, self.without_folder(finished.stderr), result)
        if result is None:
            raise InputError(f"these options give no result; the program says:\n{finished.stdout}")
        return result
