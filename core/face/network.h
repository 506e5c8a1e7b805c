// One recognition network, for the pipeline. Safe on any thread.
#pragma once

#include "core/face/align.h"
#include "core/face/networks.h"
#include "core/face/runtime.h"

// Reads the manifest NAME.ini in `folder`, and the file that it names. Borrows the detector.
FacedNetwork *faced_network_load(const FacedRuntime *runtime, const FacedSession *detector,
                                 const char *folder, const char *name, FacedError *error);
void faced_network_free(FacedNetwork *network);

const FacedSession *faced_network_detector(const FacedNetwork *network);
// Aligns the face that has these landmarks in an RGB image, and writes X: the network's output at
// unit length, less the manifest's centre, at unit length again.
bool faced_network_run(const FacedNetwork *network, const FacedImage *image,
                       const FacedPoint *landmarks, float *output, FacedError *error);

// Writes FOLDER/NAME SUFFIX into PATH_MAX bytes, and fails unless that file can be read.
bool faced_model_path(const char *folder, const char *name, const char *suffix, char *path,
                      FacedError *error);
