// Takes the place of runtime_onnx.c in a build without ONNX Runtime, where no model can exist.
#include "core/network/runtime.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static bool refuse(FacedError *error) {
    return faced_fail(error, FACED_UNUSABLE, "photos_unavailable",
                      "This program was built without ONNX Runtime; run `make runtime` and build "
                      "it again");
}

FacedRuntime *faced_runtime_new(int threads, FacedError *error) {
    refuse(error);
    return NULL;
}

void faced_runtime_free(FacedRuntime *runtime) {
}

FacedRuntimeModel *faced_runtime_open(const FacedRuntime *runtime, const char *path,
                                      FacedError *error) {
    refuse(error);
    return NULL;
}

void faced_runtime_close(FacedRuntimeModel *model) {
}

size_t faced_runtime_output_count(const FacedRuntimeModel *model) {
    return 0;
}

bool faced_runtime_run(const FacedRuntimeModel *model, const FacedPlanes *input,
                       const FacedOutput *outputs, size_t output_count, FacedError *error) {
    return refuse(error);
}
