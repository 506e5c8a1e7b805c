# The reader of ONNX files, which protobuf-c writes from onnx.proto.
CORE_LIBRARIES += libprotobuf-c
GENERATED := build/generated
ONNX_READER := $(GENERATED)/core/convnet/onnx.pb-c
FEATURE_FLAGS += -isystem $(GENERATED)
CORE_SOURCES += $(ONNX_READER).c

$(ONNX_READER).c: core/convnet/onnx.proto
	@mkdir -p $(GENERATED)
	@protoc-c --c_out=$(GENERATED) $<

$(call objects,$(shell grep -ls 'convnet/graph.h\|onnx.pb-c.h' core/*/*.c tests/*/*.c \
	tests/*/*/*.c)): $(ONNX_READER).c
