// A neural network that is loaded from an ONNX file, whatever it is for. Our own engine, in
// convnet/, runs the networks that it covers, and ONNX Runtime the others.
// Any number of threads may run a session at once.
#pragma once

#include "core/base/bytes.h"
#include "core/base/pool.h"
#include "core/network/ports.h"

typedef struct FacedSession FacedSession;

enum { FACED_MAX_SESSION_OUTPUTS = 12 };

// Writes FOLDER/NAME into the PATH_MAX bytes of `path`, and reads that file into `contents`. If
// that is NULL, it only checks that the file can be read, and leaves the cause of a failure in
// errno.
bool faced_model_file_read(const char *folder, const char *name, char *path, FacedBuffer *contents,
                           FacedError *error);

// `file` holds what is at `path`. The network must take a square of `side` pixels. `pool` helps
// with each run and must outlive the session; it may be NULL.
FacedSession *faced_session_open(const char *path, FacedBytes file, const FacedScaling *scaling,
                                 int side, FacedPool *pool, FacedError *error);
void faced_session_free(FacedSession *session);
// Frees the memory that is kept for later runs, if there was none since the last call. Takes NULL.
void faced_session_trim(const FacedSession *session);

// How many values the first output has for that square, or 0 if the file leaves that open.
size_t faced_session_output_count(const FacedSession *session);
// Why ONNX Runtime runs this network, or NULL if it does not.
const char *faced_session_fallback_reason(const FacedSession *session);
FacedPool *faced_session_pool(const FacedSession *session);
bool faced_session_run(const FacedSession *session, const FacedCanvas *input,
                       const FacedOutput *outputs, size_t output_count, FacedError *error);
