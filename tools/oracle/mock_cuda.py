"""Build one library that stands in for all of NVIDIA's, under each name that a CUDA provider library asks for."""

import re
import subprocess
import sys
from pathlib import Path

NVIDIA = rb"(?:cuda|cublas|cudnn|cufft|curand|cusparse|nvrtc|nccl)"


def main() -> None:
    provider, folder = map(Path, sys.argv[1:])
    # Newer releases look cuDNN and cuFFT up at run time, so their names are in the data and not among the imports.
    text = subprocess.check_output(["readelf", "--string-dump=.dynstr", "--string-dump=.rodata", provider])
    functions = set(re.findall(rb"\]  ((?:__)?(?:cu|" + NVIDIA + rb")[A-Z]\w+)$", text, re.MULTILINE))
    libraries = set(re.findall(rb"lib" + NVIDIA + rb"\w*\.so[.\d]*", text))

    folder.mkdir(exist_ok=True)
    stubs = folder / "stubs.c"
    stubs.write_bytes(b"".join(b"__attribute__((weak)) long %s(void) { return 0; }\n" % name for name in functions))
    for name in libraries:
        (folder / name.decode()).unlink(missing_ok=True)
        (folder / name.decode()).symlink_to("mock.so")
    sources = [stubs, Path(__file__).with_suffix(".c")]
    subprocess.check_call(["cc", "-shared", "-fPIC", *sources, "-o", folder / "mock.so"])


if __name__ == "__main__":
    main()
