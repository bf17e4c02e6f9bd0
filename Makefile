ENV := $(CURDIR)/.env
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))) $(MAMBA_EXE) $(CONDA_EXE))
PREFIX := $(HOME)/.local
export PATH := $(ENV)/bin:$(PATH)

.PHONY: all program demo test lint format bundle install wheel check-wheel fuzz clean

all: build/build.ninja
	@cmake --build build

program: build/build.ninja
	@cmake --build build --target ortdiag

demo: program
	build/ortdiag profile sample_models/cnn_view.onnx --dim batch=32

test: all
	ctest --test-dir build --output-on-failure --parallel $(shell nproc)

lint: build/build.ninja
	tools/lint

format: $(ENV)/.installed
	tools/lint --fix

bundle: all
	python tools/bundle.py build build/ortdiag-bundle.tar.gz

install: program
	cmake --install build --prefix "$(PREFIX)"

wheel: program
	rm -f build/*.whl
	python -m pip wheel --quiet --no-deps --wheel-dir build --config-settings cmake.define.ORTDIAG_BUILD=$(CURDIR)/build .

check-wheel: wheel
	tools/check_wheel build/*.whl

fuzz: program
	tests/fuzz/run $(FUZZ_FLAGS)

clean:
	rm -rf build

build/build.ninja: $(ENV)/.installed
	cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=$(ENV) -DPython_ROOT_DIR=$(ENV) \
	  -DCMAKE_CXX_COMPILER=$(ENV)/bin/x86_64-conda-linux-gnu-g++ -DCMAKE_CXX_FLAGS_RELEASE=-O2 -DORTDIAG_UNITY=ON \
	  -DCMAKE_CXX_COMPILER_LAUNCHER=$(ENV)/bin/ccache -DCMAKE_CUDA_COMPILER_LAUNCHER=$(ENV)/bin/ccache $(CMAKE_FLAGS)

$(ENV)/.installed: environment.yml requirements.txt
	$(if $(filter Linux-x86_64,$(shell uname -s)-$(shell uname -m)),,$(error ortdiag builds on x86-64 Linux only; on Windows, use WSL 2))
	$(if $(CONDA),,$(error micromamba, mamba or conda is needed: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html))
	rm -rf $(ENV) build
	$(CONDA) env create --yes --quiet --prefix $(ENV) --file environment.yml
	$(ENV)/bin/python -m pip install --quiet --root-user-action ignore --requirement requirements.txt
	touch $@
