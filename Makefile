# Each target sets up what it needs in .venv. PYTHON chooses the interpreter.
PYTHON ?= python3
VENV ?= .venv
DIST ?= dist
BIN = $(VENV)/bin
PIP = $(BIN)/python -m pip install --quiet --disable-pip-version-check
SOURCE = pyproject.toml setup.py $(shell find codec -name '*.py' -o -name '*.pxd')

# pip hides a failed compile, so where a compiler and Python's headers exist, make that fatal.
ifndef EVENTCODEC_COMPILE
HEADERS := $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
EVENTCODEC_COMPILE := $(shell $(CC) -E "$(HEADERS)/Python.h" >/dev/null 2>&1 && echo yes)
endif
export EVENTCODEC_COMPILE

.PHONY: demo test test-installed test-pure frameworks lint fuzz bench wheels clean

demo: $(VENV)/installed
	@$(BIN)/python examples/main_job.py

test: test-installed test-pure

# With no C compiler, the installed build is pure as well.
test-installed: $(VENV)/installed $(VENV)/group-test
	$(if $(filter yes,$(EVENTCODEC_COMPILE)),EVENTCODEC_EXPECT_BUILD=compiled) $(BIN)/python -m pytest -q $(ARGS)

test-pure: $(VENV)/installed $(VENV)/group-test
	EVENTCODEC_EXPECT_BUILD=pure PYTHONPATH=$(CURDIR)/codec $(BIN)/python -m pytest -q $(ARGS)

# The agent frameworks are large, so their tests skip until this has installed them.
frameworks: $(VENV)/group-frameworks

lint: $(VENV)/installed $(VENV)/group-test $(VENV)/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=codec $(BIN)/lint-imports --no-cache

fuzz: $(VENV)/installed $(VENV)/group-test $(VENV)/group-fuzz
	PYTHONHASHSEED=0 $(BIN)/python -m fuzz $(ARGS)

bench: $(VENV)/installed $(VENV)/group-bench
ifdef ALSO
	$(MAKE) PYTHON=$(ALSO) VENV=$(VENV)-also $(VENV)-also/installed $(VENV)-also/group-bench
endif
	$(BIN)/python -m benchmarks $(if $(ALSO),--also $(VENV)-also/bin/python)

wheels: $(VENV)/group-build
	EVENTCODEC_COMPILE=no $(BIN)/python -m build --outdir $(DIST)
	EVENTCODEC_COMPILE=yes $(BIN)/python -m build --wheel --outdir $(DIST)

clean:
	rm -rf $(VENV) $(VENV)-also $(DIST) codec/*.egg-info

$(VENV)/created:
	$(PYTHON) -m venv $(VENV)
	$(PIP) --upgrade 'pip>=25.3'
	@touch $@

# A pure install must not outlive the setting, or the missing compiler, that made it.
$(VENV)/compile-%: $(VENV)/created
	@rm -f $(VENV)/compile-*
	@touch $@

$(VENV)/installed: $(VENV)/compile-$(or $(EVENTCODEC_COMPILE),try) $(SOURCE)
	$(PIP) .
	@touch $@

$(VENV)/group-%: $(VENV)/created pyproject.toml
	$(PIP) --group $*
	@touch $@
