# Testing an ARM64 build under QEMU. Each program gets a wrapper of its own name in $(RUNNABLE).
ifeq ($(CROSS),arm64)
export FACED_TEST_EMULATED := 1
user_mode := $(abspath $(BUILD)/user_mode.so)

$(user_mode): tests/arm64/user_mode.c
	@config/setup.sh test emulator
	@mkdir -p $(@D)
	@$(COMPILE) -shared -fPIC -o $@ $<

$(RUNNABLE)/%: $(BUILD)/% $(user_mode)
	@mkdir -p $(@D)
	@printf '#!/bin/sh\nexport %s %s\nexec qemu-aarch64 %s "$$@"\n' QEMU_LD_PREFIX=$(SYSROOT) \
		QEMU_SET_ENV=LD_PRELOAD=$(user_mode) $(abspath $<) >$@
	@chmod +x $@

test-api: $(RUNNABLE)/runtime-name
$(RUNNABLE)/runtime-name: $(BUILD)/runtime-name
	@install -D -m 644 $< $@
endif
