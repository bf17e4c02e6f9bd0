"""Check that the range that `ortdiag diagnose` prints holds four in five of the published latencies."""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

WEIGHT_BYTES = 1 << 30


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the ortdiag to check")
    parser.add_argument("published", type=Path, help="the folder that holds rows.jsonl and models/")
    args = parser.parse_args()
    rows = map(json.loads, (args.published / "rows.jsonl").read_text().splitlines())
    held = []
    with tempfile.TemporaryDirectory() as folder:
        # The models come without their weights' values.
        Path(folder, "weights.bin").touch()
        os.truncate(Path(folder, "weights.bin"), WEIGHT_BYTES)
        for row in (row for row in rows if row["is_onnxruntime"]):
            model = Path(folder, row["model"])
            model.write_bytes(
                gzip.decompress((args.published / f"models/{model.name}.gz").read_bytes())
            )
            dims = [f"--dim={name}={size}" for name, size in row["dims"].items()]
            command = [
                args.program,
                "diagnose",
                model,
                f"--gpu={row['gpu']}",
                f"--io={row['io']}",
                *dims,
                "--json=-",
            ]
            low, high = json.loads(subprocess.check_output(command))["estimate"]["range_us"]
            held.append(low <= 1000 * row["measured_ms"] <= high)
    print(f"the range holds {sum(held)} of {len(held)} latencies")
    return int(sum(held) < 0.8 * len(held))


if __name__ == "__main__":
    sys.exit(main())
