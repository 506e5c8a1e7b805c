// A network on ONNX Runtime. That library is loaded only when a network needs it, so other programs
// pay nothing for it. Any number of threads may run a model at once.
#pragma once

#include "core/network/session.h"

typedef struct FacedRuntimeModel FacedRuntimeModel;

// One run uses up to `threads` threads. Fails in a build without ONNX Runtime.
FacedRuntimeModel *faced_runtime_open(const char *path, int threads, FacedError *error);
void faced_runtime_close(FacedRuntimeModel *model);
// How many values the first output has for one image, or 0 if the file leaves that open.
size_t faced_runtime_output_count(const FacedRuntimeModel *model);
// `planes` is `input` as faced_planes_of() gives it.
bool faced_runtime_run(const FacedRuntimeModel *model, const FacedCanvas *input, float *planes,
                       const FacedOutput *outputs, size_t output_count, FacedError *error);

// The canvas as three planes of scaled floats, which the caller frees.
float *faced_planes_of(const FacedCanvas *canvas, const FacedScaling *scaling, FacedError *error);
