.PHONY: test-sanitizers
test-sanitizers: ## run the tests under the address, undefined-behaviour and thread sanitizers
	@config/setup.sh build test
	@$(MAKE) --no-print-directory -j$(JOBS) SANITIZE=address test-programs
	@$(MAKE) --no-print-directory SANITIZE=address test-unit test-api PYTEST_ARGS='-m "not heavy"'
	@$(MAKE) --no-print-directory -j$(JOBS) SANITIZE=thread all
	@$(MAKE) --no-print-directory SANITIZE=thread test-api PYTEST_ARGS='-m threads'

# Without this, every photo in the tests takes seconds.
$(call objects,$(wildcard core/network/convnet/*.c)): CFLAGS += $(if $(SANITIZE),-O2)
