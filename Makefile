# `make` lists the targets. kugiri-build itself decides what is up to date; its caches are in build/.

PYTHON ?= python3
BIN := .venv/bin
RELEASE := build/release
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
DICTIONARIES := ipadic unidic ko-dic cc-cedict jieba
RECIPES := $(basename $(notdir $(wildcard recipes/kugiri_recipes/*.toml)))

# Through the environment, so that the shell never parses a path or a URL.
export SOURCE SHA256 ENCODING
# Object files, by the hash of their sources, so that only changed kernels are compiled again.
export KUGIRI_BUILD_CACHE ?= $(CURDIR)/build/engine

.PHONY: help dictionaries engine fresh-engine some-sudachi test test-quick lint bench wheels clean $(RECIPES)
# Two pips must not write to .venv at once, and each build already uses every core.
.NOTPARALLEL:

help:
	@echo "make NAME          build, install and try one of: $(RECIPES)"
	@echo "                   SOURCE= a directory, archive or URL; SHA256= its hash; ENCODING= its encoding"
	@echo "make dictionaries  $(DICTIONARIES)"
	@echo "make engine        compile the engine again, as after installing a linker"
	@echo "make test          run the tests on both engines; PYTEST_ARGS= more options"
	@echo "make test-quick    run the tests that need no real dictionary"
	@echo "make lint          run ruff and mypy"
	@echo "make bench         time Kugiri beside its peers; TEXT= a text file, BENCH_ARGS= more options"
	@echo "make wheels        Kugiri's own sdist, pure wheel and compiled wheel, into dist/"
	@echo "make clean         remove build/ and dist/"

$(RECIPES): fresh-engine
	@$(BIN)/kugiri-build recipe $@ --install $${SOURCE:+--source "$$SOURCE"} \
		$${SHA256:+--sha256 "$$SHA256"} $${ENCODING:+--encoding "$$ENCODING"}
	@$(BIN)/python -X utf8 -c "from kugiri_builder.recipe import load_recipe; print(load_recipe('$@').sample)" \
		| $(BIN)/kugiri segment -d $@

ifneq ($(and $(SOURCE),$(filter dictionaries test bench,$(MAKECMDGOALS))),)
$(error SOURCE= is the source of one dictionary, as in `make ipadic SOURCE=...`)
endif

engine: .venv/.has-builder
	@echo "compiling the engine"
	@$(PIP) --no-deps -e .

fresh-engine: .venv/.has-builder
	@$(BIN)/python -c "from kugiri.backend import extension as e; exit(e.load_extension() in (e.STALE, e.ABSENT))" \
		|| $(MAKE) --no-print-directory engine
	@$(BIN)/python -c "from kugiri.backend.engines import choose_engine; print('engine:', choose_engine())"

dictionaries: $(DICTIONARIES)

# The tests need some edition of SudachiDict, and the small one builds soonest.
some-sudachi: fresh-engine
	@$(BIN)/python -c "import kugiri_dict_sudachi" 2>/dev/null || { \
		$(BIN)/python -m pip download --quiet --no-deps -c constraints.txt -d build/small sudachidict-small && \
		$(BIN)/kugiri-build recipe sudachi --install --source build/small/sudachidict_small-*.whl; }

test: .venv/.has-test dictionaries some-sudachi
	$(BIN)/pytest -n auto $(PYTEST_ARGS)
	@$(BIN)/python -c "import kugiri; exit(kugiri.Segmenter('ipadic').engine != 'numpy')" \
		|| KUGIRI_ENGINE=numpy $(BIN)/pytest -n auto $(PYTEST_ARGS) \
			--ignore tests/unit/builder --ignore tests/unit/formats

test-quick: .venv/.has-test fresh-engine
	$(BIN)/pytest -n auto -m quick $(PYTEST_ARGS)

lint: .venv/.has-lint .venv/.has-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: .venv/.has-bench dictionaries some-sudachi
	$(BIN)/python -m benchmarks $(if $(TEXT),--text "$(TEXT)") $(BENCH_ARGS)

# Each wheel is built from the sdist, which shows that the sdist is whole.
wheels: $(RELEASE)/.ready
	rm -rf $(RELEASE)/wheels dist/kugiri-[0-9]*
	KUGIRI_ENGINE=numpy $(RELEASE)/bin/python -m build --quiet --outdir dist
	KUGIRI_ENGINE=compiled $(RELEASE)/bin/pip wheel --quiet --no-deps --no-cache-dir \
		--wheel-dir $(RELEASE)/wheels dist/kugiri-[0-9]*.tar.gz
ifeq ($(shell uname),Linux)
	PATH="$(CURDIR)/$(RELEASE)/bin:$$PATH" auditwheel repair --wheel-dir dist $(RELEASE)/wheels/*.whl
else
	cp $(RELEASE)/wheels/*.whl dist
endif
	$(RELEASE)/bin/twine check --strict dist/kugiri-[0-9]*

clean:
	rm -rf build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Dependency groups need a newer pip than venv brings.
.venv/.has-builder: pyproject.toml constraints.txt | $(BIN)/python
	@echo "installing Kugiri and its builder into .venv, and compiling the engine"
	@$(PIP) --upgrade pip
	@$(PIP) -c constraints.txt -e '.[builder]'
	@touch $@

# A venv of its own, since Kugiri need not be installed to be packed.
$(RELEASE)/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv --clear $(RELEASE)
	@$(RELEASE)/bin/pip install --quiet --upgrade pip
	@$(RELEASE)/bin/pip install --quiet -c constraints.txt --group release
	@touch $@

.venv/.has-test .venv/.has-lint .venv/.has-bench: .venv/.has-%: .venv/.has-builder
	@echo "installing the $* group into .venv"
	@$(PIP) -c constraints.txt --group $*
	@$(PIP) -c constraints.txt --no-deps --group no-deps
	@touch $@
