PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/.installed
export PATH := $(BIN):$(PATH)

.PHONY: repro test test-quick lint install ui pin

repro: $(INSTALLED)
	"$(BIN)/dvc" repro

# One thread each, or the two test processes starve each other.
test: $(INSTALLED)
	OMP_NUM_THREADS=1 "$(BIN)/pytest" --numprocesses=2 --dist=loadfile --no-loadscope-reorder

# The library alone, without Ray, DVC and MLflow.
test-quick: $(INSTALLED)
	OMP_NUM_THREADS=1 "$(BIN)/pytest" --numprocesses=2 --dist=loadfile -m "not slow" tests/rgbx

lint: $(INSTALLED)
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

ui: $(INSTALLED)
	"$(BIN)/rgbx" ui

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	@# On all cores, unlike pip. Some packages ship files that are not meant to compile.
	@"$(BIN)/python" -W ignore -m compileall -qq -j0 -x '^\.venv/.*/tests/' .venv/lib || true
	touch $@

# Records the versions in .venv. NVIDIA's packages are left to torch, which pins them by platform.
pin:
	"$(BIN)/pip" list --format=freeze --exclude rgbx --exclude pip \
		| grep -vE '^(nvidia-|cuda-|triton)' > constraints.txt
