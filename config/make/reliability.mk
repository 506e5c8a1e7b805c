# The long forms of the reliability tests, whose short forms `make test` runs.
WRAPPED := malloc calloc realloc aligned_alloc strdup
RUN_LONG = FACED_TEST_LONG=1 $(MAKE) --no-print-directory test-api

test-programs: $(BUILD)/faced-faulty
test-api: $(RUNNABLE)/faced-faulty
$(BUILD)/faced-faulty: $(call objects,server/main.c tests/faults/inject.c) $(BUILD)/libserver.a \
		$(BUILD)/libfaced.a
	@$(LINK) -o $@ $^ $(WRAPPED:%=-Xlinker --wrap=%) $(SERVER_LINK)

.PHONY: test-crashes test-faults test-soak test-schema
test-crashes: ## kill the daemon 500 times in the midst of writes
	@$(RUN_LONG) TESTS=tests/api/test_crashes.py

test-faults: ## fail every allocation and disk access of each write in turn
	@$(RUN_LONG) TESTS=tests/api/test_faults.py SANITIZE=address

test-soak: ## send a million mixed requests, and watch the memory
	@$(RUN_LONG) TESTS=tests/api/test_soak.py PYTEST_ARGS='-n0 -s'

EXAMPLES ?= 300
test-schema: $(BUILD)/faced build/tools/installed ## run schemathesis against the specification
	FACED_BINARY=$(abspath $<) $(PYTHON) tests/schemathesis_run.py build/tools/bin/schemathesis \
		$(EXAMPLES)
