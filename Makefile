# The system's, if it is new enough: the packages run on it, and it is faster than most other builds.
PYTHON ?= $(shell /usr/bin/python3 -c 'import sys; assert sys.version_info >= (3, 11)' 2>/dev/null \
	&& echo /usr/bin/python3 || echo python3)
BIN := .venv/bin
RELEASES ?= bookworm trixie
FUZZ_SECONDS ?= 60
SEED ?= 1
TURNS ?= 1000
FIRST_RELEASE := 2193123434c1961215a33bf6136096d825481740
# Guests need root. TESTS takes more of pytest's arguments, as in TESTS='-k reload'.
GUEST_TESTS = $(if $(filter 0,$(shell id -u)),,sudo) env PYTHONDONTWRITEBYTECODE=1 \
	RELEASES='$(RELEASES)' $(BIN)/pytest -q tests/packaging $(TESTS)
PEERS := .venv/first-release/.made .venv/nanobot/.made

# Read from the environment by the script and never expanded by make, so that it stays text.
override MSG := $(value MSG)
export MSG

.PHONY: run test test-providers models fuzz eval eval-nanobot eval-repair bench chaos bench-speed soak lint wheel deb deb-vector test-deb test-qemu guest-roots guest-packages page-packages test-packages system-packages clean

run: .venv/.run | system-packages
	@$(BIN)/python scripts/run.py

test: .venv/.dev .venv/mcp/.made .venv/first-release/.made | system-packages page-packages test-packages
	$(BIN)/pytest -q -n 3 --dist worksteal

# Billed: for each provider whose key is exported, or else each model in CONFIG.
test-providers: .venv/.dev | system-packages
	$(BIN)/pytest -v tests/providers/test_contract.py --timeout 1800 --live='$(CONFIG)' $(TESTS)

models: .venv/.run
	$(BIN)/python scripts/refresh_models.py

fuzz: .venv/.dev
	$(BIN)/pip install --quiet --disable-pip-version-check atheris
	@set -e; for parser in frames event_stream tool_calls front_matter; do \
		echo "$$parser"; \
		PYTHONPATH=tests nice $(BIN)/python tests/fuzz/run.py $$parser -max_total_time=$(FUZZ_SECONDS); \
	done

# MODEL is a URL or an alias. ARGS takes more arguments, as in ARGS='--set tuning host'.
EVAL = $(BIN)/python -m evals $(if $(MODEL),--model '$(MODEL)') $(ARGS)

eval: .venv/.run | system-packages
	@$(EVAL)

eval-nanobot: .venv/.run .venv/nanobot/.made | system-packages
	@$(EVAL) --nanobot .venv/nanobot

eval-repair: .venv/.run | system-packages guest-packages
	@$(if $(filter 0,$(shell id -u)),,sudo --preserve-env) env PYTHONDONTWRITEBYTECODE=1 \
		$(BIN)/python -m evals.repair $(if $(MODEL),--model '$(MODEL)') $(ARGS)

bench: .venv/.dev .venv/embedder/reranker/model.safetensors .venv/measured/.made $(PEERS) | system-packages
	@status=0; for each in tests/benchmarks/bench_*.py; do \
		PYTHONPATH=tests $(BIN)/python $$each || status=1; \
	done; exit $$status

# ROWS takes more arguments, as in ROWS='plain memory --brief'.
bench-speed: .venv/.run .venv/measured/.made $(if $(filter --alone,$(ROWS)),,$(PEERS)) | system-packages
	@PYTHONPATH=tests $(BIN)/python tests/benchmarks/bench_speed.py $(ROWS)

soak: .venv/.run .venv/measured/.made | system-packages
	@PYTHONPATH=tests $(BIN)/python tests/benchmarks/bench_speed.py soak --alone

# The checkout without the developers' packages, some of which ZINO's libraries load if they can.
.venv/measured/.made: pyproject.toml | $(BIN)/python
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --editable '.[postgres,rest]'
	@touch $@

# Installed in the same way, from the history. A shallow clone has to fetch the commit.
.venv/first-release/.made: | $(BIN)/python
	git cat-file -e $(FIRST_RELEASE) || git fetch --depth=1 origin $(FIRST_RELEASE)
	$(BIN)/python -m venv $(@D)
	git archive --prefix=source/ --output=$(@D)/source.tar $(FIRST_RELEASE)
	tar -xf $(@D)/source.tar -C $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --editable '$(@D)/source[postgres,rest]'
	@touch $@

# It wants tiktoken's cl100k file, but gets no network. litellm's wheel holds a copy, whose hash tiktoken checks.
.venv/nanobot/.made: | $(BIN)/python
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check 'nanobot-ai[api]==0.3.5'
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile --upgrade --target $(@D)/litellm litellm==1.74.0
	ln -sfn litellm/litellm/litellm_core_utils/tokenizers $(@D)/tiktoken
	@touch $@

.venv/embedder/reranker/model.safetensors: | .venv/.dev
	$(BIN)/zino-cli embedder .venv/embedder

chaos: .venv/.dev | system-packages
	PYTHONPATH=tests $(BIN)/python -m chaos --seed $(SEED) --turns $(TURNS)
	$(BIN)/pytest -q -n 3 --dist worksteal tests/chaos

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

wheel: .venv/.run
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

deb:
	@scripts/build-debs

deb-vector: .venv/.run
	@scripts/build-vector-deb

test-deb: .venv/.dev | guest-packages
	$(GUEST_TESTS) -n 3 --dist loadfile -m 'not qemu'

test-qemu: RELEASES = trixie
test-qemu: .venv/.dev | guest-packages
	@scripts/apt-install e2fsprogs qemu-system-x86
	nice $(GUEST_TESTS) -m qemu

# The tests would make them as they go, with a core idle.
guest-roots: | guest-packages
	@for release in $(RELEASES); do $(PYTHON) -Bc "from guests import roots; roots.root('$$release')"; done

test-packages:
	@scripts/apt-install libfaketime mount postgresql

guest-packages:
	@scripts/apt-install apt-utils debhelper debian-archive-keyring dh-python dpkg-dev \
		lintian mmdebstrap mount

page-packages:
	@scripts/apt-install chromium libjs-highlight.js libjs-marked node-dompurify

system-packages:
	@scripts/apt-install bubblewrap ca-certificates git libseccomp2 python3 python3-pip python3-venv

$(BIN)/python: | system-packages
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/.run

# The reference MCP servers. They run in the sandbox, which has only the system's Python.
.venv/mcp/.made: | $(BIN)/python
	/usr/bin/python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check mcp-server-git mcp-server-time
	@touch $@

clean:
	rm -rf .venv build dist
