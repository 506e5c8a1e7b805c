# What the search needs to be built alone, with no library.
SEARCH_SOURCES := $(wildcard core/search/*.c) core/base/pool.c core/base/error.c core/base/random.c
SEARCH_HEADERS := $(wildcard core/search/*.h core/base/*.h)
CPU_CHECK := tests/cpus/search.c tests/unit/support/plain_gallery.c $(SEARCH_SOURCES)

.PHONY: test-cpus
test-cpus: $(BUILD)/cpus/x86-64 $(BUILD)/cpus/arm64 ## on x86-64: check the search here, and on emulated older and ARM64 CPUs
	$(BUILD)/cpus/x86-64
	qemu-x86_64 -cpu qemu64 $(BUILD)/cpus/x86-64 portable
	qemu-aarch64 -cpu cortex-a72 $(BUILD)/cpus/arm64 neon
	qemu-aarch64 -cpu max $(BUILD)/cpus/arm64 dotprod

$(BUILD)/cpus/arm64: override CC = aarch64-linux-gnu-gcc -static
$(BUILD)/cpus/arm64: LIBRARY_FLAGS =
$(BUILD)/cpus/x86-64 $(BUILD)/cpus/arm64: $(CPU_CHECK) $(SEARCH_HEADERS)
	@config/setup.sh cpus
	@mkdir -p $(@D)
	@$(COMPILE) -o $@ $(CPU_CHECK) -lm
