// The networks of one models folder: the face detector, the liveness network, and the embedders
// that collections name. Each is loaded when it is first asked for, and lives as long as the
// folder's FacedNetworks. Safe on any thread.
#pragma once

#include "core/face/embedder.h"

typedef struct FacedNetworks FacedNetworks;

// Reads nothing yet, so it succeeds without the folder. `remedy` ends the message when a network
// cannot be loaded. It must outlive the networks, like `pool`, which helps with each photo or is
// NULL.
FacedNetworks *faced_networks_new(const char *folder, const char *remedy, FacedPool *pool,
                                  FacedError *error);
void faced_networks_free(FacedNetworks *networks);
// Call it about once a second. When idle, the detector then frees the memory that large photos
// took.
void faced_networks_trim(FacedNetworks *networks);

// Where files or ONNX Runtime are missing, these fail with the code "photos_unavailable".
const FacedSession *faced_networks_detector(FacedNetworks *networks, FacedError *error);
// Photos can do without this one, so it takes a remedy of its own.
const FacedSession *faced_networks_liveness(FacedNetworks *networks, const char *remedy,
                                            FacedError *error);
// The embedder called `name`, or the default one for NULL. It is of no use without the detector, so
// that must load too.
const FacedEmbedder *faced_networks_embedder(FacedNetworks *networks, const char *name,
                                             FacedError *error);
