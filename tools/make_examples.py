"""Writes reports/examples and the README's screenshot from the sample models."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from browser import Browser

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = {
    "cnn_view": ["--dim=batch=32"],
    "denoiser_unet": ["--dim=height=1080", "--dim=width=1920"],
    "reid_tf_style": ["--dim=batch=8"],
    "unet3d_groupnorm": ["--dim=batch=1"],
}
PICTURED = "reid_tf_style"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the ortdiag to run")
    program = parser.parse_args().program.resolve()
    examples = ROOT / "reports" / "examples"
    for name, flags in SAMPLES.items():
        outputs = [f"--json={examples / name}.json", f"--markdown={examples / name}.md"]
        command = [program, "profile", f"{name}.onnx", *flags, *outputs]
        subprocess.run(command, cwd=ROOT / "sample_models", stdout=subprocess.DEVNULL, check=True)

    with tempfile.TemporaryDirectory() as folder, Browser() as browser:
        page = Path(folder) / "page.html"
        command = [program, "report", examples / f"{PICTURED}.json", "--html", page]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        browser.open(page, width=1280, height=780)
        (ROOT / "docs" / "page.png").write_bytes(browser.screenshot())


if __name__ == "__main__":
    main()
