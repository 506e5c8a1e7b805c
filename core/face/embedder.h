// An embedder is a network that turns a face into a vector, such that faces of one person lie close
// together. It is what a collection's `network` setting names. Safe on any thread.
#pragma once

#include "core/face/quality.h"
#include "core/face/statistics.h"
#include "core/network/session.h"

typedef struct FacedEmbedder FacedEmbedder;

enum { FACED_NETWORK_NAME_SIZE = 64, FACED_FINGERPRINT_SIZE = 65 };

// Lives as long as the embedder.
typedef struct {
    char name[FACED_NETWORK_NAME_SIZE];
    // Changes with the weights or the preprocessing. Outputs are comparable only if it is equal.
    char fingerprint[FACED_FINGERPRINT_SIZE];
    int outputs;
    const char *fallback_reason; // why ONNX Runtime runs it, or NULL if our own engine does
} FacedEmbedderInfo;

// Reads the manifest NAME.ini in `folder`, and the files that go with it. `pool` is as for a
// session.
FacedEmbedder *faced_embedder_load(const char *folder, const char *name, FacedPool *pool,
                                   FacedError *error);
void faced_embedder_free(FacedEmbedder *embedder);
const FacedEmbedderInfo *faced_embedder_info(const FacedEmbedder *embedder);

// Aligns the face that has these landmarks in an RGB image, and writes X: the network's output at
// unit length, less the manifest's centre, at unit length again. The quality is judged from that
// output alone.
bool faced_embedder_run(const FacedEmbedder *embedder, const FacedImage *image,
                        const FacedPoint *landmarks, float *output, FacedQuality *quality,
                        FacedError *error);
// The quality of a face with this X. `length` is as for faced_recognisability().
FacedQuality faced_embedder_quality(const FacedEmbedder *embedder, const float *matrix,
                                    float length);

// The distance under which two different people's X fall with the chance `pair_rate`. Extrapolates
// to any small rate. 0 if the manifest has no calibration.
double faced_embedder_impostor_distance(const FacedEmbedder *embedder, double pair_rate);
// NULL if it has none. They live as long as the embedder.
const FacedStatistics *faced_embedder_statistics(const FacedEmbedder *embedder);
