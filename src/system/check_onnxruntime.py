"""Run by `ortdiag doctor` in the user's Python, 3.8 or later: does its onnxruntime really run a model on CUDA?

Each answer is three lines in the file that the argument names: subject, state, and the remedy if one is needed.
"""

from __future__ import annotations

import ctypes
import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

CUDA = "CUDAExecutionProvider"
GPU_PACKAGE = "onnxruntime-gpu"
# With no PATH, Python does not know its own file.
PYTHON = sys.executable or os.path.realpath("/proc/self/exe")
PIP = f"{shlex.quote(PYTHON)} -m pip"
PIP_NAMES = {"cudart": "cuda-runtime", "nvrtc": "cuda-nvrtc", "cublasLt": "cublas"}
# y = Conv(x, x) on float[1, 1, 1, 1], so that cuDNN has to load too.
MODEL = bytes.fromhex(
    "08073a500a110a01780a01781201792204436f6e763a001201675a1b0a017812160a14080112100a0208010a0208010a"
    "0208010a020801621b0a017912160a14080112100a0208010a0208010a0208010a02080142040a00100d"
)


def answer(subject: str, state: str, remedy: str = "") -> None:
    with Path(sys.argv[1]).open("a", encoding="utf-8", errors="replace") as file:
        file.writelines(" ".join(text.split()) + "\n" for text in (subject, state, remedy))


def installed_packages() -> dict[str, str]:
    """The versions of the distributions that each install a module named onnxruntime."""
    return {
        name: package.version
        for package in metadata.distributions()
        if (name := (package.metadata["Name"] or "").lower().replace("_", "-")).startswith(
            ("onnxruntime", "ort-")
        )
        and any(str(file) == "onnxruntime/__init__.py" for file in package.files or [])
    }


def reinstall(packages: dict[str, str]) -> str:
    install = f"{PIP} install {GPU_PACKAGE}"
    return (
        f"`{PIP} uninstall -y {' '.join(sorted(packages))} && {install}`"
        if packages
        else f"`{install}`"
    )


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def missing_libraries(log: str, provider: Path | None = None) -> list[str]:
    """The loader's error names only the first, and ldd names the rest."""
    names = re.findall(r"(lib[\w.+-]+\.so[\d.]*): cannot open shared object", log)
    if provider and shutil.which("ldd"):
        listing = subprocess.run(["ldd", provider], capture_output=True, text=True).stdout
        names += [name for name in re.findall(r"(\S+) => not found", listing) if not loads(name)]
    return list(dict.fromkeys(names))


def pip_requirement(library: str, cuda: int) -> str:
    stem, _, version = library[len("lib") :].partition(".so")
    # From CUDA 13 on, only cuDNN's package has the CUDA version in its name.
    package = f"nvidia-{PIP_NAMES.get(stem, stem)}" + (
        f"-cu{cuda}" if stem == "cudnn" or cuda < 13 else ""
    )
    return shlex.quote(f"{package}=={version.split('.')[1]}.*" if version else package)


def report_missing(missing: list[str], ort: Any) -> None:
    versions = re.findall(r"lib(?:cudart|cublas|cublasLt)\.so\.(\d+)", " ".join(missing))
    versions += re.findall(r"^\d+", str(getattr(ort, "cuda_version", "")))
    for_pip = []
    for library in missing:
        installed = [
            path for folder in sys.path for path in Path(folder).glob(f"nvidia/*/lib/{library}*")
        ]
        if library == "libcuda.so.1":
            remedy = "install the NVIDIA driver; start a container with `--gpus all`"
        elif library.startswith("libonnxruntime"):
            remedy = reinstall(installed_packages())
        elif installed:
            preload = (
                "call onnxruntime.preload_dlls() first, or " if hasattr(ort, "preload_dlls") else ""
            )
            fix = f"{preload}add {installed[0].parent} to LD_LIBRARY_PATH"
            remedy = f"it is installed where the loader does not look: {fix}"
        elif versions and library.startswith(("libcu", "libnvrtc")):
            for_pip.append(library)
            continue
        else:
            remedy = "install it, and add its folder to LD_LIBRARY_PATH"
        answer("CUDA provider", f"cannot load {library}", remedy)
    if for_pip:
        packages = " ".join(
            sorted({pip_requirement(library, int(versions[0])) for library in for_pip})
        )
        remedy = f"this build is for CUDA {versions[0]}: `{PIP} install {packages}`, then run `ortdiag doctor` again"
        answer("CUDA provider", f"cannot load {', '.join(for_pip)}", remedy)


def try_cuda(ort: Any) -> tuple[bool, str]:
    """Whether a model ran there, and what ONNX Runtime had to say. When it falls back to the CPU it only logs why."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
        try:
            session = ort.InferenceSession(MODEL, providers=[CUDA])
            if CUDA in session.get_providers():
                session.run(
                    None, {"x": importlib.import_module("numpy").ones((1, 1, 1, 1), "float32")}
                )
            works = CUDA in session.get_providers()
        except Exception as error:
            print(error)
            works = False
        sys.stdout.flush()
        log.seek(0)
        return works, re.sub(r"\x1b\[[\d;]*m", "", log.read())


def check_provider(ort: Any) -> None:
    works, log = try_cuda(ort)
    if works:
        return answer("CUDA provider", "ran a convolution")
    missing = missing_libraries(
        log, Path(ort.__file__).parent / "capi/libonnxruntime_providers_cuda.so"
    )
    if missing:
        return report_missing(missing, ort)
    causes = re.findall(r"(?:CUDA|CUDNN|CUBLAS) failure[^;\n]*|with error: .*", log)
    answer(
        "CUDA provider",
        f"does not start, so every model runs on the CPU: {causes[0] if causes else log.strip()[-300:]}",
        "see whether `nvidia-smi` lists the GPU, with a CUDA version as new as this build's",
    )


def main() -> None:
    answer("Python", f"{PYTHON}, {sys.version.split()[0]}")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    packages = installed_packages()
    try:
        ort = importlib.import_module("onnxruntime")
        providers = ort.get_available_providers()
    except Exception as error:
        if missing := missing_libraries(str(error)):
            return report_missing(missing, None)
        if not packages and isinstance(error, ModuleNotFoundError):
            return answer(
                "onnxruntime",
                "is not installed",
                f"{reinstall({})}, or name another Python with --python",
            )
        return answer("onnxruntime", f"is broken: {error}", reinstall(packages))

    loaded = f"{ort.__version__} in {Path(str(ort.__file__)).parent}"
    others = " and ".join(
        f"{name} {version}" for name, version in sorted(packages.items()) if name != GPU_PACKAGE
    )
    if CUDA not in providers and GPU_PACKAGE in packages:
        culprit = (
            f"the CPU package {others}"
            if "onnxruntime" in packages
            else others or "a build without CUDA"
        )
        state = f"{culprit} shadows {GPU_PACKAGE} {packages[GPU_PACKAGE]}, so every model runs on the CPU ({loaded})"
        return answer("onnxruntime", state, reinstall(packages))
    if CUDA not in providers:
        return answer(
            "onnxruntime",
            f"has no CUDA provider, so every model runs on the CPU ({loaded})",
            reinstall(packages),
        )
    if others and GPU_PACKAGE in packages:
        state = f"{GPU_PACKAGE} is in use, but {others} is installed too, and will shadow it when it is next updated"
        answer("onnxruntime", state, reinstall(packages))
    else:
        answer("onnxruntime", loaded)
    check_provider(ort)


if __name__ == "__main__":
    main()
