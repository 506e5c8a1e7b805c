// The two ways to read a source's frames. Each blocks its thread for as long as frames come.
#pragma once

#include "core/base/bytes.h"
#include "server/cli/watch/source.h"

#include <stdatomic.h>

// A camera that sends no frame for this long, beyond the time between two, has stalled.
enum { STALL_SECONDS = 10 };

typedef struct {
    const Source *source;
    double fps;
    bool insecure; // takes any certificate from the camera
    const atomic_bool *stop;
    // Takes an image file, and the length of the whole video in seconds, or 0. False ends the
    // reading.
    bool (*deliver)(void *context, FacedBytes image, double duration, FacedError *error);
    void *context;
} Reading;

// Each gives true at the end of a file, and once `stop` is set. A failure that may pass is
// FACED_UNAVAILABLE. No message holds a secret.
bool read_http(const Reading *reading, FacedError *error);
bool read_ffmpeg(const Reading *reading, FacedError *error);

static inline bool refuse_password(FacedError *error) {
    return faced_fail(error, FACED_UNUSABLE, "bad_camera",
                      "The camera refuses the user or the password. Put the user in the URL, as in "
                      "rtsp://admin@HOST/PATH, and the password in FACED_CAMERA_PASSWORD.");
}
