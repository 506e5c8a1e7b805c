// The INI file that says how to feed a recognition network and how far apart it puts strangers.
// docs/reference/networks.md describes the format.
#pragma once

#include "core/face/align.h"
#include "core/network/ports.h"

enum { FACED_MAX_NETWORK_OUTPUTS = 2048 };

typedef struct {
    char file[200];
    int size; // of the square input
    FacedScaling scaling;
    bool states_bits;
    FacedPoint landmarks[FACED_LANDMARKS]; // the template
    // Two strangers are nearer than `distance` once in a thousand pairs, and that chance falls
    // with this power of the distance. Zeros without a calibration.
    float distance, exponent;
    float centre[FACED_MAX_NETWORK_OUTPUTS];
    size_t centre_count;
} FacedManifest;

bool faced_manifest_read(const char *path, FacedManifest *manifest, FacedError *error);
