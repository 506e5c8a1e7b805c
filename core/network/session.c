#include "core/network/session.h"

#include "core/network/convnet/convnet.h"
#include "core/network/mute.h"
#include "core/network/runtime.h"

#include <stdlib.h>

struct FacedSession {
    FacedPool *pool;
    FacedScaling scaling;
    // One of these two.
    FacedConvnet *convnet;
    FacedRuntimeModel *model;
    FacedError declined;
};

static bool open_with_runtime(FacedSession *session, FacedEngines *engines, const char *path,
                              FacedError *error) {
    FacedError cause;
    // Debian 13's runtime prints 567 harmless "Schema error"s as it starts (Debian bug 1092898).
    faced_mute_cerr(true);
    if (!engines->runtime)
        engines->runtime = faced_runtime_new(faced_pool_cores(engines->pool), &cause);
    if (engines->runtime)
        session->model = faced_runtime_open(engines->runtime, path, error);
    else
        faced_error_set(error, cause.kind, cause.code, "%s needs ONNX Runtime. %s. %s", path,
                        session->declined.message, cause.message);
    faced_mute_cerr(false);
    return session->model != NULL;
}

FacedSession *faced_session_open(FacedEngines *engines, const char *path, FacedBytes file,
                                 const FacedScaling *scaling, int side, FacedError *error) {
    FacedSession *session = malloc(sizeof *session);
    if (!session) {
        faced_out_of_memory(error);
        return NULL;
    }
    *session = (FacedSession){.pool = engines->pool, .scaling = *scaling};
    if ((session->convnet = faced_convnet_new(file, scaling, side, &session->declined)))
        return session;
    *error = session->declined;
    if (error->kind == FACED_UNSUPPORTED && open_with_runtime(session, engines, path, error))
        return session;
    free(session);
    return NULL;
}

void faced_session_free(FacedSession *session) {
    if (!session)
        return;
    faced_convnet_free(session->convnet);
    faced_runtime_close(session->model);
    free(session);
}

size_t faced_session_output_count(const FacedSession *session) {
    return session->convnet ? faced_convnet_output_count(session->convnet)
                            : faced_runtime_output_count(session->model);
}

const char *faced_session_detour(const FacedSession *session) {
    return session->convnet ? NULL : session->declined.message;
}

FacedPool *faced_session_pool(const FacedSession *session) {
    return session->pool;
}

bool faced_session_run(const FacedSession *session, const FacedCanvas *input,
                       const FacedOutput *outputs, size_t output_count, FacedError *error) {
    if (session->convnet)
        return faced_convnet_run(session->convnet, input, session->pool, outputs, output_count,
                                 error);
    FacedPlanes planes;
    const bool done = faced_planes_from_canvas(input, &session->scaling, &planes, error) &&
                      faced_runtime_run(session->model, &planes, outputs, output_count, error);
    free(planes.values);
    return done;
}
