tracked = $(wildcard $(shell git ls-files --cached --others --exclude-standard $1))
# Python tools that Debian does not package. Only `make lint` and CI need them.
TOOLS := build/tools

# A third of the analyser's default number of states for each function keeps CI short.
ANALYSIS_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=75000

.PHONY: lint format
lint: $(TOOLS)/installed ## run every linter; FILES narrows clang-tidy to some sources
	@config/setup.sh build test lint
	@$(MAKE) --no-print-directory -s $(ONNX_READER)
	@clang-format --dry-run --Werror $(call tracked,'*.c' '*.h')
	shellcheck $(call tracked,'*.sh' .ci/run)
	$(TOOLS)/bin/ruff check --quiet .
	$(TOOLS)/bin/ruff format --quiet --check .
	$(TOOLS)/bin/mypy --python-executable $(PYTHON) --disallow-untyped-defs \
		--ignore-missing-imports $(call tracked,'config/*.py')
	@printf '%s\n' $(or $(FILES),$(filter-out $(NOT_COMPILED),$(call tracked,'*.c'))) | \
		xargs -P$(JOBS) -I{} clang-tidy --quiet {} -- $(PREPROCESS) -fno-caret-diagnostics \
		$(ANALYSIS_BUDGET)

format: $(TOOLS)/installed ## format the C and Python sources
	@clang-format -i $(call tracked,'*.c' '*.h')
	$(TOOLS)/bin/ruff check --quiet --select I --fix .
	$(TOOLS)/bin/ruff format --quiet .

$(TOOLS)/installed: config/packages/tools.txt
	@config/setup.sh lint
	$(PYTHON) -m venv $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --requirement $<
	@touch $@
