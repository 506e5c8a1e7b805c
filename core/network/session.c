#include "core/network/session.h"

#include "core/network/convnet/convnet.h"
#include "core/network/runtime.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_FILE_MEGABYTES = 2047 }; // the most that ONNX can hold

struct FacedSession {
    FacedPool *pool;
    FacedScaling scaling;
    // One of these two.
    FacedConvnet *convnet;
    FacedRuntimeModel *model;
    FacedError declined; // why it is not the first
};

bool faced_model_file_read(const char *folder, const char *name, char *path, FacedBuffer *contents,
                           FacedError *error) {
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        return faced_fail(error, FACED_UNUSABLE, "photos_unavailable",
                          "The path of the models folder is too long");
    if (access(path, R_OK) != 0)
        return faced_fail(error, FACED_UNUSABLE, "photos_unavailable", "Cannot read %s: %m", path);
    FacedError cause;
    return !contents || faced_read_file(path, MAX_FILE_MEGABYTES, contents, &cause) ||
           faced_fail(error, cause.kind, cause.code, "%s: %s", path, cause.message);
}

FacedSession *faced_session_open(const char *path, FacedBytes file, const FacedScaling *scaling,
                                 int side, FacedPool *pool, FacedError *error) {
    FacedSession *session = faced_allocate(sizeof *session, error);
    if (!session)
        return NULL;
    *session = (FacedSession){.pool = pool, .scaling = *scaling};
    session->convnet =
        faced_convnet_new(file, scaling, side, faced_network_kernels(0), &session->declined);
    if (session->convnet)
        return session;
    FacedError cause;
    if (session->declined.kind != FACED_UNSUPPORTED)
        *error = session->declined;
    else if ((session->model = faced_runtime_open(path, faced_pool_cores(pool), &cause)))
        return session;
    else if (cause.kind == FACED_UNUSABLE) // the library is missing
        faced_error_set(error, cause.kind, "runtime_missing",
                        "%s needs ONNX Runtime: add ONNX_RUNTIME=1 to the make command or the "
                        "image's build arguments. %s. %s",
                        path, session->declined.message, cause.message);
    else
        *error = cause;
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

void faced_session_trim(const FacedSession *session) {
    if (session && session->convnet)
        faced_convnet_trim(session->convnet);
}

size_t faced_session_output_count(const FacedSession *session) {
    return session->convnet ? faced_convnet_output_count(session->convnet)
                            : faced_runtime_output_count(session->model);
}

const char *faced_session_fallback_reason(const FacedSession *session) {
    return session->convnet ? NULL : session->declined.message;
}

FacedPool *faced_session_pool(const FacedSession *session) {
    return session->pool;
}

FACED_VECTORISED
static void split_row(const uint8_t *restrict pixels, int width, const float *restrict gain,
                      const float *restrict offset, float *restrict red, float *restrict green,
                      float *restrict blue) {
    for (int x = 0; x < width; x++, pixels += 3) {
        red[x] = pixels[0] * gain[0] + offset[0];
        green[x] = pixels[1] * gain[1] + offset[1];
        blue[x] = pixels[2] * gain[2] + offset[2];
    }
}

float *faced_planes_of(const FacedCanvas *canvas, const FacedScaling *scaling, FacedError *error) {
    const FacedImage *image = canvas->image;
    const size_t width = (size_t)canvas->width, area = width * (size_t)canvas->height;
    float *planes = faced_allocate(3 * area * sizeof *planes, error);
    if (!planes)
        return NULL;
    float *colours[3], gain[3], offset[3];
    faced_scaling_terms(scaling, gain, offset);
    for (int colour = 0; colour < 3; colour++)
        colours[colour] = planes + (scaling->blue_first ? 2 - colour : colour) * area;
    for (size_t y = 0; y < (size_t)image->height; y++)
        split_row(image->pixels + 3 * y * image->width, image->width, gain, offset,
                  colours[0] + y * width, colours[1] + y * width, colours[2] + y * width);
    return planes;
}

bool faced_session_run(const FacedSession *session, const FacedCanvas *input,
                       const FacedOutput *outputs, size_t output_count, FacedError *error) {
    if (session->convnet)
        return faced_convnet_run(session->convnet, input, session->pool, outputs, output_count,
                                 error);
    float *planes = faced_planes_of(input, &session->scaling, error);
    const bool ok =
        planes && faced_runtime_run(session->model, input, planes, outputs, output_count, error);
    free(planes);
    return ok;
}
