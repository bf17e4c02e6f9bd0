"""Pack the program, its libraries and `make gpu-check` into an archive that runs in any folder."""

import argparse
import json
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import one_card
from relocate import CUDA_MODULES, ROOT, relocate

LIMIT_BYTES = 58_000_000
PROGRAMS = ["ortdiag", "gpu_tests"]
# The release of the library that the provider's own replaces.
PROVIDER_RELEASE = "1.30.0"
PROVIDER = "libonnxruntime_providers_cuda.so"
# With this window, the provider's many similar kernels are stored once.
XZ_FILTERS = [
    {"id": lzma.FILTER_X86},
    {"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 64 << 20},
]
MAKEFILE = """\
.PHONY: gpu-check
gpu-check:
\ttools/gpu-check $(GPU_CHECK_FLAGS)
"""


def add_programs(build: Path, bundle: Path) -> None:
    relocate(build, PROGRAMS, bundle, bundle / "lib", bundle)
    skipped = shutil.ignore_patterns("full", "__pycache__")
    for folder in ["sample_models", "tools/gpu_check"]:
        shutil.copytree(ROOT / folder, bundle / folder, ignore=skipped)
    shutil.copy(ROOT / "tools/gpu-check", bundle / "tools")
    shutil.copy(ROOT / "CONTRIBUTING.md", bundle)
    (bundle / "Makefile").write_text(MAKEFILE)


def add_corpus(corpus: Path, bundle: Path) -> None:
    """Only the contents are copied, so that a read-only corpus leaves the bundle writable."""
    (bundle / "corpus/models").mkdir(parents=True)
    shutil.copyfile(corpus / "inputs.json", bundle / "corpus/inputs.json")
    for name in json.loads((corpus / "inputs.json").read_text()):
        shutil.copyfile(corpus / "models" / name, bundle / "corpus/models" / name)


def gpu_wheel_libraries() -> Path:
    """Their folder in the wheel that tools/mock-gpu installs."""
    script = "import sysconfig; print(sysconfig.get_path('platlib'))"
    command = [str(ROOT / "tools/mock-gpu"), "python", "-c", script]
    environment = os.environ | {"ORT_VERSION": PROVIDER_RELEASE}
    packages = subprocess.check_output(command, env=environment, text=True).strip()
    return Path(packages, "onnxruntime/capi")


def add_provider(architecture: int, libraries: Path) -> None:
    wheel = gpu_wheel_libraries()
    one_card.copy_for_architecture(wheel / PROVIDER, libraries / PROVIDER, architecture)
    (libraries / "provider_architecture").write_text(f"{architecture}\n")
    shutil.copy(wheel / "libonnxruntime_providers_shared.so", libraries)
    # It does all that the CPU wheel's library does, and there is no room for both.
    shutil.copy(wheel / f"libonnxruntime.so.{PROVIDER_RELEASE}", libraries / "libonnxruntime.so")


def pack(bundle: Path, archive: Path) -> None:
    with (
        lzma.open(archive, "wb", filters=XZ_FILTERS) as stream,
        tarfile.open(fileobj=stream, mode="w") as tar,
    ):
        tar.add(bundle, bundle.name)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("archive", type=Path)
    parser.add_argument("--corpus", type=Path, help="a folder as export_samples.py writes one")
    parser.add_argument(
        "--provider-arch",
        type=int,
        help="take ONNX Runtime's CUDA provider along, for this architecture: 90 is an H100",
    )
    args = parser.parse_args()
    if not any((args.build / "lib").glob(CUDA_MODULES)):
        sys.exit(
            "a bundle needs the CUDA back end: install the CUDA Toolkit and cuDNN 9, then run `make clean bundle`"
        )
    if args.corpus and not (args.corpus / "inputs.json").is_file():
        sys.exit(f"{args.corpus} has no inputs.json; name a folder that export_samples.py wrote")
    return args


def main() -> None:
    args = parse_arguments()
    with tempfile.TemporaryDirectory(dir=args.archive.parent) as folder:
        bundle = Path(folder, "ortdiag")
        add_programs(args.build, bundle)
        if args.corpus:
            add_corpus(args.corpus, bundle)
        if args.provider_arch is not None:
            add_provider(args.provider_arch, bundle / "lib")

        draft = Path(folder, args.archive.name)
        pack(bundle, draft)
        size = draft.stat().st_size
        if size > LIMIT_BYTES:
            sys.exit(
                f"the bundle is {size / 1e6:.1f} MB, over the limit of {LIMIT_BYTES / 1e6:.0f} MB; "
                "build for one architecture, or leave out the corpus or the provider"
            )
        draft.replace(args.archive)
    print(f"wrote {args.archive} ({size / 1e6:.1f} MB)")


if __name__ == "__main__":
    try:
        main()
    except one_card.NoSuchArchitecture as error:
        sys.exit(str(error))
