"""Copy programs out of a build, with the libraries that they need, so that they run from wherever they are moved.

`cmake --install`, and so the wheel, and the bundle are all made by this.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CUDA_MODULES = "libortdiag_cu[0-9]*.so"  # One for each major version of CUDA that the build has.
COPIED_AS_THEY_ARE = ["libonnxruntime.so", "check_onnxruntime.py", "find_onnxruntime.py"]
# A build without CUDA lacks the last two.
MODULES = ["libortdiag_provider.so", "ortdiag_runner", "libortdiag_trace.so", CUDA_MODULES]


def tool(name: str) -> Path:
    """From the environment that built the programs, which is also this Python's, and need not be activated."""
    return Path(sys.prefix, "bin", name)


def environment_libraries(binary: Path) -> set[Path]:
    """What it loads from the build environment. The C library and NVIDIA's libraries are the user's."""
    listing = subprocess.check_output(["ldd", binary], text=True, env={"PATH": os.defpath})
    paths = map(Path, re.findall(r"=> (/.*) \(0x", listing))
    return {path for path in paths if path.resolve().is_relative_to(Path(sys.prefix).resolve())}


def copy(source: Path, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / source.name).unlink(missing_ok=True)  # An older one may be running.
    return Path(shutil.copy(source, folder))


def copy_binary(source: Path, folder: Path, library_folder: Path) -> None:
    target = copy(source, folder)
    search_path = Path("$ORIGIN", os.path.relpath(library_folder, folder))
    subprocess.check_call([tool("x86_64-conda-linux-gnu-strip"), "--strip-unneeded", target])
    subprocess.check_call([tool("patchelf"), "--force-rpath", "--set-rpath", search_path, target])


def relocate(
    build: Path, names: list[str], program_folder: Path, library_folder: Path, notice_folder: Path
) -> None:
    programs = [build / name for name in names]
    modules = [path for pattern in MODULES for path in (build / "lib").glob(pattern)]
    for program in programs:
        copy_binary(program, program_folder, library_folder)
    for library in {*modules}.union(*map(environment_libraries, programs + modules)):
        copy_binary(library, library_folder, library_folder)
    for name in COPIED_AS_THEY_ARE:
        copy(build / "lib" / name, library_folder)
    for script in (build / "lib").glob("recorder/**/*.py"):
        copy(script, library_folder / script.parent.relative_to(build / "lib"))

    for name in ["LICENSE", "THIRD_PARTY_NOTICES.md"]:
        copy(ROOT / name, notice_folder)
    shutil.copytree(ROOT / "licenses", notice_folder / "licenses", dirs_exist_ok=True)
    for name in ["LICENSE", "ThirdPartyNotices.txt"]:
        copy(
            Path(sysconfig.get_path("platlib"), "onnxruntime", name),
            notice_folder / "licenses/onnxruntime",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("prefix", type=Path)
    args = parser.parse_args()
    folders = (args.prefix / name for name in ["bin", "lib/ortdiag", "share/doc/ortdiag"])
    relocate(args.build, ["ortdiag"], *folders)
    print(f"-- Installed: {args.prefix / 'bin/ortdiag'}")


if __name__ == "__main__":
    main()
