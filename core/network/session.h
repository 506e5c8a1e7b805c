// Loaded networks. core/network/convnet runs those that it covers, and ONNX Runtime the others.
#pragma once

#include "core/base/bytes.h"
#include "core/base/pool.h"
#include "core/network/ports.h"

// What sessions share. One thread at a time may open sessions with it, and it outlives them.
typedef struct {
    FacedPool *pool;
    struct FacedRuntime *runtime; // made when a session first needs it
} FacedEngines;

// One network. Any number of threads may run it at once.
typedef struct FacedSession FacedSession;

enum { FACED_MAX_SESSION_OUTPUTS = 12 };

// `file` holds what is at `path`. The network must take a square of `side` pixels.
FacedSession *faced_session_open(FacedEngines *engines, const char *path, FacedBytes file,
                                 const FacedScaling *scaling, int side, FacedError *error);
void faced_session_free(FacedSession *session);

// How many values the first output has for that square, or 0 if the file leaves that open.
size_t faced_session_output_count(const FacedSession *session);
// Why ONNX Runtime runs this network, or NULL if it does not.
const char *faced_session_detour(const FacedSession *session);
FacedPool *faced_session_pool(const FacedSession *session);
bool faced_session_run(const FacedSession *session, const FacedCanvas *input,
                       const FacedOutput *outputs, size_t output_count, FacedError *error);
