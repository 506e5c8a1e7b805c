// The face detector and the recognition networks of one models folder.
#pragma once

#include "core/base/pool.h"
#include "core/face/quality.h"
#include "core/face/statistics.h"

// Safe on any thread. A network is loaded when it is first asked for, and lives as long as this.
typedef struct FacedNetworks FacedNetworks;
typedef struct FacedNetwork FacedNetwork;

enum { FACED_NETWORK_NAME_SIZE = 64, FACED_FINGERPRINT_SIZE = 65 };

typedef struct {
    char name[FACED_NETWORK_NAME_SIZE];
    // Changes with the weights or the preprocessing. Outputs are comparable only if it is equal.
    char fingerprint[FACED_FINGERPRINT_SIZE];
    int outputs;
    const char *detour; // why ONNX Runtime runs it, or NULL if the library itself does
} FacedNetworkInfo;

// Reads nothing yet, so it succeeds without the folder. `pool` helps with each photo, and must
// outlive the networks; it may be NULL.
FacedNetworks *faced_networks_new(const char *folder, FacedPool *pool, FacedError *error);
void faced_networks_free(FacedNetworks *networks);

// The network called `name`, or the default one for NULL, with the detector loaded too. Where
// files or the runtime are missing, the code is "photos_unavailable".
const FacedNetwork *faced_networks_get(FacedNetworks *networks, const char *name,
                                       FacedError *error);
// The detector alone, as a network that serves only for looking at photos with `boxes_only`.
const FacedNetwork *faced_networks_detector(FacedNetworks *networks, FacedError *error);
const FacedNetworkInfo *faced_network_info(const FacedNetwork *network);

// The distance between centred outputs under which two different people fall with the chance
// `pair_rate`. Extrapolates to any small rate. 0 if the manifest has no calibration.
double faced_network_stranger_distance(const FacedNetwork *network, double pair_rate);
// NULL if it has none. They live as long as the network.
const FacedStatistics *faced_network_statistics(const FacedNetwork *network);
// The network's opinion of a face with this X. `length` is as for faced_recognisability().
FacedQuality faced_network_quality(const FacedNetwork *network, const float *matrix, float length);
