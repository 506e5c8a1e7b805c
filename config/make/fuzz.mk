# libFuzzer on every parser of ours and on the request path. tests/fuzz/fuzz.h says how to run one
# input again. What each target has learned is kept in build/fuzz/corpus.
FUZZER := build/fuzz/fuzzer
FUZZ_CC ?= clang
sanitize_fuzz := $(sanitize_address) -fsanitize=fuzzer-no-link

.PHONY: fuzz fuzz-short
fuzz: FUZZ_SECONDS ?= 600
fuzz-short: FUZZ_SECONDS ?= 2
fuzz: ## fuzz each parser for ten minutes; FUZZ_SECONDS and FUZZ_TARGETS change that
fuzz-short: ## fuzz each parser for two seconds
fuzz fuzz-short:
	@config/setup.sh build test fuzz
	@$(MAKE) --no-print-directory -s -j$(JOBS) SANITIZE=fuzz CC='$(FUZZ_CC)' CFLAGS='-O0 -g1' $(FUZZER)
	@printf '%s\n' $(or $(FUZZ_TARGETS),$$($(FUZZER) --list)) | \
		xargs -P$(JOBS) -n1 tests/fuzz/run.sh $(FUZZER) $(FUZZ_SECONDS)

$(FUZZER): $(call objects,$(wildcard tests/fuzz/*.c) tests/unit/support/image_files.c \
		tests/unit/support/networks.c tests/unit/support/stacks.c \
		tests/unit/support/two_kinds.c) $(BUILD)/libserver.a $(BUILD)/libfaced.a
	@$(LINK) -fsanitize=fuzzer -o $@ $^ -lcmocka $(SERVER_LINK)
