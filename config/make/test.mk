UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(call objects,$(wildcard tests/unit/support/*.c))
# Public face sets and decoder files. Tests that need them skip, and say so, where they are absent.
export FACED_TEST_DATA ?= $(abspath ../shared)

TESTS ?= tests/api

.PHONY: test test-programs test-unit test-api demo
test: ## install what is missing, build, and run the unit and API tests
	@config/setup.sh build test
	@$(MAKE) --no-print-directory runtime || echo 'The tests leave ONNX Runtime out.'
	@$(MAKE) --no-print-directory try-test-photos
	@$(MAKE) --no-print-directory -j$(JOBS) test-programs
	@$(MAKE) --no-print-directory test-unit test-api

test-programs: all $(BUILD)/describe $(UNIT_TESTS)

test-unit: $(UNIT_TESTS:$(BUILD)/%=$(RUNNABLE)/%)
	@printf '%s\n' $(filter-out $(LEFT_OUT),$^) | OPENBLAS_NUM_THREADS=1 xargs -P$(JOBS) -I{} \
		sh -c '{} >{}.log 2>&1; status=$$?; cat {}.log; exit $$status'

test-api: $(RUNNABLE)/faced $(RUNNABLE)/describe
	FACED_BINARY=$(abspath $<) $(PYTHON) -m pytest -n $$((2 * $(JOBS))) $(TESTS) $(PYTEST_ARGS)

demo: ## name a real face and turn a stranger away; without the models, use drawn faces
	@config/setup.sh build test
	@test -f '$(FACED_TEST_MODELS)/sface.onnx' && test -f build/test-portraits/astronaut.png || \
		$(MAKE) --no-print-directory try-test-photos
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@FACED_BINARY=$(abspath $(BUILD)/faced) $(PYTHON) tests/demo.py

$(BUILD)/libsupport.a: $(UNIT_SUPPORT)
$(BUILD)/tests/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/libsupport.a $(BUILD)/libserver.a \
		$(BUILD)/libfaced.a
	@mkdir -p $(@D)
	@$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) -lcmocka $(SERVER_LINK)

# Linked ahead of the library, these objects stand in for the real AVX-512 kernels.
$(BUILD)/tests/test_search_codes: $(BUILD)/emulated/core/search/kernel_avx512.o
$(BUILD)/emulated/%.o: %.c tests/unit/support/emulated_avx512.h $(BUILD)/libfaced.a
	@mkdir -p $(@D)
	@$(COMPILE) -Wno-psabi -include tests/unit/support/emulated_avx512.h -c -o $@ $<
