"""Each test makes a Python environment, or a driver, with one thing wrong."""

import ctypes.util
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

FAKE_RUNTIME = """
import sys
__version__ = "1.22.0"
cuda_version = "12.4"
def preload_dlls(): pass
def get_available_providers(): return {available}
class InferenceSession:
    def __init__(self, model, providers): print({log!r}, file=sys.stderr, flush=True)
    def get_providers(self): return {active}
    def run(self, outputs, feeds): pass
"""
CPU = ["CPUExecutionProvider"]
BOTH = ["CUDAExecutionProvider", *CPU]


def build_library(path, source="", *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    compiler = Path(sys.prefix, "bin/x86_64-conda-linux-gnu-gcc")
    command = [compiler, "-shared", "-fPIC", f"-Wl,-soname,{path.name},--no-as-needed", "-o", path, *flags, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return path


class Environment:
    def __init__(self, ortdiag):
        self.ortdiag = ortdiag
        self.root = ortdiag.folder / "env"
        venv.create(self.root, symlinks=True)
        self.site = next(self.root.glob("lib/python*/site-packages"))
        (self.site / "numpy.py").write_text("def ones(shape, dtype): pass")

    def install(self, package, available, active=CPU, log=""):
        record = self.site / f"{package.replace('-', '_')}-1.22.0.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {package}\nVersion: 1.22.0\n")
        (record / "RECORD").write_text("onnxruntime/__init__.py,,\n")
        self.write_module(FAKE_RUNTIME.format(available=available, active=active, log=log))

    def write_module(self, text):
        (self.site / "onnxruntime").mkdir(exist_ok=True)
        (self.site / "onnxruntime/__init__.py").write_text(text)

    def check(self, **variables):
        """The two halves of the report: on ortdiag, and on this environment."""
        result = self.ortdiag.run("doctor", env={"PATH": f"{self.root}/bin:{os.defpath}", **variables})
        assert result.returncode == 0, result.stderr
        return " ".join(result.stdout.split()).split("Your ONNX Runtime")


@pytest.fixture
def environment(ortdiag):
    return Environment(ortdiag)


def test_no_onnxruntime(environment):
    assert "problem onnxruntime is not installed" in environment.check()[1]
    assert environment.ortdiag.run("doctor", "--strict", f"--python={environment.root}/bin/python").returncode == 1
    assert environment.ortdiag.run("doctor", "--python=./nowhere").returncode == 2


def test_a_working_one(environment):
    environment.install("onnxruntime-gpu", BOTH, BOTH)
    text = environment.check()[1]
    assert "ok CUDA provider ran a convolution" in text
    assert "problem" not in text


def test_the_cpu_package_installed_over_the_gpu_one(environment):
    environment.install("onnxruntime-gpu", BOTH, BOTH)
    environment.install("onnxruntime", CPU)
    text = environment.check()[1]
    assert "the CPU package onnxruntime 1.22.0 shadows onnxruntime-gpu 1.22.0" in text
    assert "pip uninstall -y onnxruntime onnxruntime-gpu && " in text


def test_the_real_cpu_package_alone(ortdiag):
    text = ortdiag.run("doctor", f"--python={sys.executable}").stdout
    assert "has no CUDA provider" in text
    assert "shadows" not in text


def test_every_library_that_the_provider_lacks_is_named(environment):
    log = "Failed to load library with error: libcublasLt.so.12: cannot open shared object file"
    environment.install("onnxruntime-gpu", BOTH, log=log)
    hidden = build_library(environment.site / "nvidia/curand/lib/libcurand.so.77")
    absent = build_library(environment.root / "libcudnn.so.78")
    build_library(environment.site / "onnxruntime/capi/libonnxruntime_providers_cuda.so", "", hidden, absent)
    absent.unlink()
    text = environment.check()[1]
    assert "cannot load libcublasLt.so.12" in text
    assert "nvidia-cublas-cu12==12.*" in text
    assert "nvidia-cudnn-cu12==78.*" in text
    assert "libcurand.so.77 fix: it is installed where the loader does not look: call onnxruntime.preload_dlls" in text


def test_a_provider_that_loads_and_does_not_start(environment):
    environment.install("onnxruntime-gpu", BOTH, log="CUDA failure 100: no CUDA-capable device is detected ; GPU=-1")
    assert "runs on the CPU: CUDA failure 100: no CUDA-capable device is detected fix:" in environment.check()[1]


@pytest.mark.parametrize(
    ("module", "cause"), [("", "is broken: module 'onnxruntime' has no"), ("import os; os.abort()", "finish: Aborted")]
)
def test_a_broken_package(environment, module, cause):
    environment.write_module(module)
    assert cause in environment.check()[1]


def test_a_driver_that_is_too_old(environment):
    driver = build_library(
        environment.root / "driver/libcuda.so.1", "int cuDriverGetVersion(int* v) { *v = 12040; return 0; }"
    )
    text = environment.check(LD_LIBRARY_PATH=str(driver.parent))[0]
    assert "problem driver too old: it supports CUDA 12.4, and 13.0 is needed fix: update" in text


def test_libraries_are_found_where_the_user_put_them(environment):
    if ctypes.util.find_library("cupti"):
        pytest.skip("the loader finds the system's CUPTI first")
    library = build_library(environment.root / "toolkit/extras/CUPTI/lib64/libcupti.so.13")
    assert f"ok CUPTI {library}" in environment.check(CUDA_HOME=str(environment.root / "toolkit"))[0]
