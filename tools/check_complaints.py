"""check_complaints.py ORTDIAG FOLDER [CASE...]: runs that folder's check.py, without the rewrite step of those cases."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def main(program: str, folder: str, *cases: str) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        for file in Path(folder).glob("*.*"):
            shutil.copyfile(file, Path(scratch, file.name))
        listing = Path(scratch, "expected.json")
        expected = json.loads(listing.read_text())
        for case in cases:
            del expected[f"{case}.onnxtxt"]["rewrite"]
        listing.write_text(json.dumps(expected))
        return subprocess.run(
            [sys.executable, Path(folder, "check.py"), program, scratch]
        ).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
