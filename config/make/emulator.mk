# Testing the ARM64 build under QEMU, on a machine of another kind.
.PHONY: test-arm64 test-arm64-short test-arm64-kernel
ifneq ($(CROSS),arm64)
test-arm64: ## run the unit and API tests on the ARM64 build; QEMU_CPU names the processor
test-arm64-short: all ## compare the ARM64 build with this one, with and without dot products
test-arm64-kernel: ## test the ARM64 build's sandbox and limits on an emulated machine
test-arm64 test-arm64-short test-arm64-kernel:
	$(if $(ARCH),$(error $@ is for other machines. On ARM64, run `make test`))
	@config/setup.sh build test deb
	@$(MAKE) --no-print-directory try-test-photos
	@$(MAKE) --no-print-directory -j$(JOBS) ARCH=arm64 $@
else

export FACED_TEST_EMULATION := user
user_mode := $(abspath $(BUILD)/user_mode.so)

$(user_mode): tests/arm64/user_mode.c
	@mkdir -p $(@D)
	@$(COMPILE) -shared -fPIC -o $@ $<

# Each program gets a wrapper of its own name. The default processor is a Raspberry Pi 5's.
$(RUNNABLE)/%: $(BUILD)/% $(user_mode)
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nexport %s %s %s\nexec $(EMULATOR) %s "$$@"\n' QEMU_LD_PREFIX=$(SYSROOT) \
		QEMU_SET_ENV=LD_PRELOAD=$(user_mode) 'QEMU_CPU=$${QEMU_CPU:-cortex-a76}' $(abspath $<) >$@
	@chmod +x $@

test-api: $(RUNNABLE)/runtime-name
$(RUNNABLE)/runtime-name: $(BUILD)/runtime-name
	@install -D -m 644 $< $@

# test-arm64-kernel runs this one.
test-unit: LEFT_OUT := %/test_sandbox
test-arm64: test-programs
	@$(MAKE) --no-print-directory -j1 test-unit test-api

test-arm64-short: $(RUNNABLE)/faced $(addprefix $(RUNNABLE)/tests/,test_convnet test_search_codes)
	FACED_BINARY=$(abspath $<) $(PYTHON) -m pytest -n $(JOBS) --dist loadgroup tests/arm64 \
		$(PYTEST_ARGS)

GUEST := build/guest-arm64
kernel_tests = tests/install/test_unit.py \
	$(addprefix tests/api/,$(sort $(shell grep -o 'test_[a-z_]*\.py' tests/harness/emulation.py)))
test-arm64-kernel: $(BUILD)/faced $(BUILD)/tests/test_sandbox
	@config/setup.sh machine
	@config/sysroot.sh arm64 $(GUEST) \
		$(patsubst %,'%',$(sysroot_packages) $(shell grep -v '^#' config/packages/guest.txt))
	tests/arm64/machine.sh $(GUEST) "$(word 2,$^) && FACED_TEST_EMULATION=machine \
		FACED_BINARY=/faced/$< FACED_TEST_MODELS=/faced/build/test-models python3 -m pytest \
		-m kernel $(kernel_tests) $(PYTEST_ARGS)" \
		$^ tests pytest.ini schema config build/test-models build/test-portraits
endif
