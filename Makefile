BIN := .venv/bin
# Most tests wait on real processes, so more workers than cores pay off.
WORKERS ?= 4

.PHONY: demo install test lint test-agents test-versions test-runners test-slow bench simulate stress fuzz lock check-wheels

demo:
	@.ci/setup run
	@$(BIN)/panewatch demo

install:
	@.ci/setup run
	@mkdir -p "$(HOME)/.local/bin"
	ln -sf "$(CURDIR)/$(BIN)/panewatch" "$(HOME)/.local/bin/panewatch"
	ln -sf "$(CURDIR)/$(BIN)/panewatch-worker" "$(HOME)/.local/bin/panewatch-worker"
	@command -v panewatch >/dev/null || echo 'Now put it on your PATH: export PATH="$$HOME/.local/bin:$$PATH"'

test: lint
	@fixtures/agents/install core
	$(BIN)/pytest -n $(WORKERS) --dist loadgroup

lint:
	@.ci/setup test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

test-agents:
	@.ci/setup test
	@fixtures/agents/install all
	$(BIN)/pytest -m "not releases" tests/e2e/agents

# RELEASES="codex@0.160.0 claude@2.1.300" tries those instead.
test-versions:
	@.ci/setup test
	@fixtures/agents/install all
	$(BIN)/pytest -m releases tests/e2e/agents/test_desks.py

test-slow:
	@.ci/setup test
	@fixtures/agents/install core
	$(BIN)/pytest -n $(WORKERS) -m slow

test-runners:
	@.ci/setup test
	@fixtures/runners/install
	$(BIN)/pytest -m runners

bench:
	@.ci/setup test
	$(BIN)/python -m tests.bench $(ONLY)

simulate:
	@.ci/setup test
	$(BIN)/python -m tests.simulator 100000

stress:
	@.ci/setup test
	STRESS_ROUNDS=200 $(BIN)/pytest --timeout 0 -m "" tests/faults/test_kills.py tests/faults/test_branch_kills.py \
		tests/faults/test_crowds.py

fuzz:
	@.ci/setup test
	$(BIN)/python -m pip install -q atheris
	for target in tmux screens records envelopes projects backlogs resets rows descriptions requests markdown issues results; do \
		$(BIN)/python -m tests.fuzz $$target 180 || exit; \
	done

# Needs uv.
lock:
	uv pip compile -q --universal --generate-hashes --no-header --no-annotate --python-version 3.11 \
		pyproject.toml -o requirements.lock
	uv pip compile -q --universal --generate-hashes --no-header --no-annotate --python-version 3.11 \
		--group dev -c requirements.lock -o requirements-dev.lock

# Needs uv. Fails if a Mac with macOS 13 would have to compile a locked dependency.
check-wheels:
	for processor in aarch64 x86_64; do for python in 3.11 3.12 3.13 3.14; do \
		MACOSX_DEPLOYMENT_TARGET=13.0 uv pip install -q --dry-run --no-config --no-deps --only-binary :all: \
			--target .wheels_cache --python-platform $$processor-apple-darwin --python-version $$python \
			-r requirements.lock -r requirements-dev.lock || exit; \
	done; done
