// ONNX Runtime, for networks that take one image and give floats. The library is loaded only by
// faced_runtime_new(), so a program that sees no photos pays nothing for it.
#pragma once

#include "core/base/bytes.h"

typedef struct FacedRuntime FacedRuntime;
// One loaded network. Any number of threads may run it at once.
typedef struct FacedSession FacedSession;

enum { FACED_MAX_SESSION_OUTPUTS = 12 };

// Three planes of `height` rows.
typedef struct {
    int width, height;
    float *values;
} FacedPlanes;

// The caller's room for one output, which must have exactly `count` values.
typedef struct {
    const char *name; // NULL for the network's first
    float *values;
    size_t count;
} FacedOutput;

// One run uses up to `threads` threads. Fails in a build without ONNX Runtime.
FacedRuntime *faced_runtime_new(int threads, FacedError *error);
// After its sessions.
void faced_runtime_free(FacedRuntime *runtime);

FacedSession *faced_session_open(const FacedRuntime *runtime, const char *path, FacedError *error);
void faced_session_free(FacedSession *session);
// How many values the first output has for one image, or 0 if the file leaves that open.
size_t faced_session_output_count(const FacedSession *session);
bool faced_session_run(const FacedSession *session, const FacedPlanes *input,
                       const FacedOutput *outputs, size_t output_count, FacedError *error);
