import os
import subprocess
from pathlib import Path

import pytest
from schemas import valid


class Program:
    def __init__(self, folder):
        self.folder = folder

    def run(self, *arguments, **options):
        command = [os.environ["ORTDIAG"], *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, text=True, **({"capture_output": True} | options)
        )

    def profile(self, model, *flags):
        result = self.run(
            "profile", model, "--device=cpu", "--runs=1", "--warmup=1", "--verbose", *flags
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def report(self, model, *flags):
        return valid(self.profile(model, "--json=-", *flags))

    def refuses(self, cause, *arguments, status=2):
        result = self.run("profile", *arguments)
        assert (result.returncode, result.stdout) == (status, "")
        assert len(result.stderr.splitlines()) == 1
        assert cause in result.stderr

    def write_model(self, graph, name="model.onnxtxt"):
        (self.folder / name).write_text(f'<ir_version: 10, opset_import: ["": 18]>\n{graph}')
        return name


@pytest.fixture
def ortdiag(tmp_path):
    return Program(tmp_path)


@pytest.fixture
def samples():
    return Path(__file__).parents[2] / "sample_models"
