// Takes the place of runtime_onnx.c in a build without ONNX Runtime, where no model can exist.
#include "core/network/runtime.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

FacedRuntimeModel *faced_runtime_open(const char *path, int threads, FacedError *error) {
    faced_error_set(error, FACED_UNUSABLE, "photos_unavailable", "faced was built without it");
    return NULL;
}

void faced_runtime_close(FacedRuntimeModel *model) {
}

size_t faced_runtime_output_count(const FacedRuntimeModel *model) {
    return 0;
}

bool faced_runtime_run(const FacedRuntimeModel *model, const FacedCanvas *input, float *planes,
                       const FacedOutput *outputs, size_t output_count, FacedError *error) {
    return false;
}
