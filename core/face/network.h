// One recognition network, for the pipeline. Safe on any thread.
#pragma once

#include "core/face/align.h"
#include "core/face/networks.h"
#include "core/network/session.h"

// Reads the manifest NAME.ini in `folder`, and the file that it names. Borrows the detector.
FacedNetwork *faced_network_load(FacedEngines *engines, const FacedSession *detector,
                                 const char *folder, const char *name, FacedError *error);
// One that can only find faces. Borrows the detector.
FacedNetwork *faced_network_bare(const FacedSession *detector, FacedError *error);
void faced_network_free(FacedNetwork *network);

const FacedSession *faced_network_detector(const FacedNetwork *network);
// Aligns the face that has these landmarks in an RGB image, and writes X: the network's output at
// unit length, less the manifest's centre, at unit length again. The quality is the network's
// opinion alone.
bool faced_network_run(const FacedNetwork *network, const FacedImage *image,
                       const FacedPoint *landmarks, float *output, FacedQuality *quality,
                       FacedError *error);

// Writes FOLDER/NAME into the PATH_MAX bytes of `path`, and reads that file into `contents`.
bool faced_model_read(const char *folder, const char *name, char *path, FacedBuffer *contents,
                      FacedError *error);
