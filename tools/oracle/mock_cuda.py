"""Build one library that stands in for all of NVIDIA's, under each name that a CUDA provider library asks for."""

import re
import subprocess
import sys
from pathlib import Path

CUDA = rb"(?:cuda|cublas|cudnn|cufft|curand|cusparse|nvrtc|nccl)"
TENSORRT = rb"(?:create|get|init)\w*(?:Infer|Plugin|NvOnnx)\w+"
FUNCTION = re.compile(rb"(?:UND|\] ) ((?:__)?(?:cu|%s)[A-Z]\w+|%s)(?:@|$)" % (CUDA, TENSORRT), re.MULTILINE)
LIBRARY = re.compile(rb"lib(?:%s|nvinfer|nvonnxparser)\w*\.so(?:\.\d+)*" % CUDA)


def main() -> None:
    folder, *providers = map(Path, sys.argv[1:])
    # Newer releases look cuDNN and cuFFT up at run time, so their names are in the data and not among the imports.
    command = ["readelf", "--wide", "--dynamic", "--dyn-syms", "--string-dump=.rodata"]
    text = subprocess.check_output([*command, *providers], stderr=subprocess.DEVNULL)
    functions = set(FUNCTION.findall(text))
    libraries = set(LIBRARY.findall(text)) | {b"libcudnn.so.9"}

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
