# The reader of ONNX files, which protobuf-c writes from onnx.proto.
CORE_LIBRARIES += libprotobuf-c
GENERATED := build/generated
ONNX_READER := $(GENERATED)/core/network/convnet/onnx.pb-c.c
FEATURE_FLAGS += -isystem $(GENERATED)
CORE_SOURCES += $(ONNX_READER)

$(ONNX_READER): core/network/convnet/onnx.proto
	@mkdir -p $(GENERATED)
	@protoc-c --c_out=$(GENERATED) $<

$(call objects,core/network/convnet/graph_files.c core/network/convnet/translate.c \
	tests/unit/support/networks.c): $(ONNX_READER)

# The AVX-512 kernels over SIMDe, for the tests. Optimising them would take minutes.
$(BUILD)/tests/test_convnet: $(BUILD)/emulated-network-kernels.o
$(BUILD)/emulated-network-kernels.o: core/network/kernels/avx512.c \
		tests/unit/support/emulated_narrowing.h $(call objects,core/network/kernels/avx512.c)
	@$(CC) $(PREPROCESS) $(sanitize_$(SANITIZE)) \
		$(if $(filter x86_64-%,$(shell $(CC) -dumpmachine)),-mavx2 -mfma \
		-include $(word 2,$^)) -Wno-psabi -Dfaced_kernels_avx512=emulated_avx512 -c -o $@ $<

# Under a sanitizer, these would take minutes to compile, or make every photo in the tests slow.
# Their logic is that of the SSE2, portable and emulated kernels, which test_convnet runs under it.
fast_kernels := $(call objects,$(wildcard core/network/kernels/avx*.c core/network/kernels/neon*.c))
$(fast_kernels): CFLAGS += $(if $(SANITIZE),-O2)
$(fast_kernels): sanitize_$(SANITIZE) :=
