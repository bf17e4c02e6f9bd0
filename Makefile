# The checkout's path may hold spaces, which make takes for the end of a name. So every rule names its files from the
# checkout, and a recipe that needs the whole path gets it from the shell, in quotes.
ENV = "$$PWD/.env"
$(if $(filter-out Makefile,$(MAKEFILE_LIST)),$(error run make in ortdiag's folder, or give that folder to -C))
PREFIX := $(HOME)/.local
# A user's path as one word for the shell. sh and zsh leave the ~ of PREFIX=~/x alone, and so would the quotes.
# The two slashes mark the start of the path, which make cannot otherwise tell from the start of a word.
quoted = "$(if $(filter ~ ~/%,$(firstword $1)),$(subst //~,$$HOME,//$1),$1)"
CORPUS_FLAG = $(if $(CORPUS),--corpus $(call quoted,$(CORPUS)))
CONFIGURE = cmake -S . -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=$(ENV) -DPython_ROOT_DIR=$(ENV) \
  -DCMAKE_CXX_COMPILER=$(ENV)/bin/x86_64-conda-linux-gnu-g++ -DORTDIAG_UNITY=ON \
  -DCMAKE_CXX_COMPILER_LAUNCHER=$(ENV)/bin/ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=$(ENV)/bin/ccache
export USER_PATH := $(PATH)
export PATH := $(CURDIR)/.env/bin:$(PATH)

.PHONY: all program cuda12 demo test quick-test sanitize docs lint format bundle gpu-check rehearse-gpu-check install wheel check-wheel fuzz clean

all: build/build.ninja
	@cmake --build build

program: build/build.ninja
	@cmake --build build --target program

cuda12: program
	CMAKE_FLAGS="$(CMAKE_FLAGS)" tools/build_cuda12

# `diagnose` needs none of the CUDA kernels, which take longer to build than all the rest.
demo: build/build.ninja
	@cmake --build build --target ortdiag
	build/ortdiag diagnose sample_models/resnet_fp16_opset22.onnx --dim batch=32

test: all
	ctest --test-dir build --output-on-failure --parallel $(shell nproc)

quick-test: build/build.ninja
	@cmake --build build --target unit_tests
	build/unit_tests

# Renews the pages that are generated from the code.
docs: build/build.ninja
	@cmake --build build --target unit_tests
	ORTDIAG_UPDATE_DOCS=1 build/unit_tests --source-file=*docs_test*

# One test crashes a child on purpose, so AddressSanitizer must leave the signals alone.
sanitize: .env/.installed
	$(CONFIGURE) -B build/sanitized -DCMAKE_CXX_FLAGS_RELEASE=-O0 -DORTDIAG_SANITIZE=ON -DORTDIAG_CUDA=OFF
	@cmake --build build/sanitized --target unit_tests
	ASAN_OPTIONS=detect_leaks=0:handle_segv=0:handle_sigfpe=0 build/sanitized/unit_tests

lint: build/build.ninja
	tools/lint

format: .env/.installed
	tools/lint --fix

bundle: all
	python tools/bundle.py build build/ortdiag-bundle.tar.xz $(CORPUS_FLAG) \
	  $(if $(PROVIDER_ARCH),--provider-arch $(PROVIDER_ARCH))

# It needs the user's own Python, which has PyTorch and onnxruntime-gpu, and not that of .env.
gpu-check: all
	PATH="$$USER_PATH" tools/gpu-check $(CORPUS_FLAG) $(GPU_CHECK_FLAGS)

rehearse-gpu-check: all
	tools/rehearsal/run build $(call quoted,$(CORPUS))

install: program
	cmake --install build --prefix $(call quoted,$(PREFIX))

wheel: program
	rm -f build/*.whl
	python -m pip wheel --quiet --no-deps --wheel-dir build --config-settings cmake.define.ORTDIAG_BUILD="$$PWD/build" .

check-wheel: wheel
	tools/check_wheel build/*.whl

fuzz: program
	tests/fuzz/run $(FUZZ_FLAGS)

clean:
	rm -rf build

build/build.ninja: .env/.installed
	$(CONFIGURE) -B build -DCMAKE_CXX_FLAGS_RELEASE=-O2 $(CMAKE_FLAGS)

.env/.installed: environment.yml requirements.txt
	tools/make_env
