PYTHON ?= python3
PORT ?= 8080
MODEL ?= demo/model
GATEWAYS ?= nginx traefik envoy litellm
VENV := .venv
BIN := $(abspath $(VENV))/bin
TORCH := torch==2.13.0
# The tests start Python hundreds of times, so it may keep its bytecode.
PYTEST := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 "$(BIN)/pytest" \
	--numprocesses 2 --dist loadgroup --no-loadscope-reorder

.PHONY: demo test test-quick test-gateways programs lint types pytest install benchmark pictures

install: $(VENV)/dev-installed

# Train on the example, show some decisions, and serve until Ctrl-C.
demo: $(VENV)/train-installed
	test -d demo || "$(BIN)/reach-router" init demo
	cd demo && "$(BIN)/reach-router" train --logs logs --agents agents --rules rules.yaml --test test --out model
	@for text in "帮我写个周报" "What were sales by region last month?" "is a VPN legal in Iceland" "how long do I boil an egg"; do \
		printf '\n> %s\n' "$$text"; "$(BIN)/reach-router" route demo/model "$$text" || exit; done
	@printf '\nThe service is starting at http://127.0.0.1:$(PORT), and Ctrl-C stops it. From another terminal:\n'
	@printf '%s\n' "  curl http://127.0.0.1:$(PORT)/route -H 'Content-Type: application/json' -d '{\"text\": \"查销售额\"}'"
	@printf 'The accuracy report is in MLflow:\n  MLFLOW_DISABLE_TELEMETRY=true .venv/bin/mlflow ui --backend-store-uri sqlite:///demo/mlflow.db\n\n'
	@"$(BIN)/reach-router" serve demo/model --port $(PORT)

# mypy runs beside the tests at a low priority, in the time that they spend waiting.
test:
	@echo "make test installs the Python packages into $(VENV), and downloads three models (0.9 GB)."
	@tests/install-programs.sh --plan
	@$(MAKE) --no-print-directory --jobs 2 programs install
	@$(MAKE) --no-print-directory lint
	@$(MAKE) --no-print-directory --jobs 2 types pytest

# The tests that need no server, no download and no model of their own.
test-quick: install
	$(PYTEST) --quick

programs:
	@tests/install-programs.sh

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports"

types: install
	nice "$(BIN)/mypy"

pytest: install
	$(PYTEST)

# The tables of docs/benchmarks.md. The last two need the model of `make demo`.
benchmark: $(VENV)/dev-installed
	"$(BIN)/python" -m benchmarks --data "$(DATA)" --rivals
	"$(BIN)/python" -m benchmarks.surroundings --data "$(DATA)"
	"$(BIN)/python" -m benchmarks.takeover --data "$(DATA)"
	for set in reddit_help clinc150; do "$(BIN)/python" -m benchmarks.speed \
		benchmarks/.work/$$set/model --logs "$(DATA)/$$set/test.jsonl" || exit; done
	"$(BIN)/python" -m benchmarks.hard_requests "$(MODEL)"
	"$(BIN)/python" -m benchmarks.options "$(MODEL)"

# The pictures in docs/images, from a model trained on the example, such as that of `make demo`.
pictures: install
	"$(BIN)/python" -m docs.pictures "$(MODEL)"

# traefik and envoy must be on the PATH, or left out of GATEWAYS. LiteLLM pins its libraries, so it lives apart.
test-gateways: $(VENV)/dev-installed
	$(PYTHON) -m venv "$(VENV)/litellm"
	"$(VENV)/litellm/bin/pip" install -q "litellm[proxy]>=1.108" -e .
	GATEWAYS="$(GATEWAYS)" PATH="$$PATH:$(abspath $(VENV))/litellm/bin" "$(BIN)/pytest" tests/deploy

# torch comes first and alone, because PyPI's build for Linux brings gigabytes of CUDA.
# A build that pip finds locally is taken. Otherwise uv picks the one that suits this machine.
$(VENV)/torch-installed:
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/pip" install -q --no-index --no-deps --no-compile $(TORCH) 2>/dev/null || \
		{ "$(BIN)/pip" install -q uv && "$(BIN)/uv" pip install -q --python "$(BIN)/python" --torch-backend=auto $(TORCH); }
	touch $@

# pip would compile on one core. Some packages hold files that are not meant to compile.
$(VENV)/train-installed $(VENV)/dev-installed: $(VENV)/%-installed: pyproject.toml $(VENV)/torch-installed
	"$(BIN)/pip" install -q --no-compile -e ".[$*]"
	"$(BIN)/python" -m compileall -qq -j 0 -x /tests/ "$(VENV)/lib" 2>/dev/null || true
	touch $@
