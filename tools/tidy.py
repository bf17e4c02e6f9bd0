"""Run clang-tidy on every source of a build. CUDA sources are read as the tests' emulator compiles them."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("pattern", nargs="?", default="", help="check only the files that match")
    args = parser.parse_args()
    entries = json.loads((args.build / "compile_commands.json").read_text())
    by_file = {entry["file"]: entry for entry in entries if "nvcc" not in entry["command"]}
    compiler = shlex.split(next(iter(by_file.values()))["command"])[0]
    # The sanitizers' headers come with g++, and clang-tidy has none of its own.
    gcc_headers = subprocess.check_output([compiler, "-print-file-name=include"], text=True).strip()

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(by_file.values())))

        def passes(file: str) -> bool:
            command = [
                "clang-tidy",
                "--quiet",
                "--experimental-custom-checks",
                "-p",
                folder,
                f"--extra-arg=-idirafter{gcc_headers}",
                file,
            ]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode:
                print(result.stdout or result.stderr, flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(
                pool.map(passes, [file for file in by_file if re.search(args.pattern, file)])
            )
    print(f"clang-tidy found problems in {results.count(False)} of {len(results)} files")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
