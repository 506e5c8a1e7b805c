// ONNX Runtime, for networks that take one image and give floats. The library is loaded only by
// faced_runtime_new(), so a program that does not need it pays nothing for it.
#pragma once

#include "core/network/planes.h"
#include "core/network/session.h"

typedef struct FacedRuntime FacedRuntime;
// One loaded network. Any number of threads may run it at once.
typedef struct FacedRuntimeModel FacedRuntimeModel;

// One run uses up to `threads` threads. Fails in a build without ONNX Runtime.
FacedRuntime *faced_runtime_new(int threads, FacedError *error);
// After its models.
void faced_runtime_free(FacedRuntime *runtime);

FacedRuntimeModel *faced_runtime_open(const FacedRuntime *runtime, const char *path,
                                      FacedError *error);
void faced_runtime_close(FacedRuntimeModel *model);
// How many values the first output has for one image, or 0 if the file leaves that open.
size_t faced_runtime_output_count(const FacedRuntimeModel *model);
bool faced_runtime_run(const FacedRuntimeModel *model, const FacedPlanes *input,
                       const FacedOutput *outputs, size_t output_count, FacedError *error);
