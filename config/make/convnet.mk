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
