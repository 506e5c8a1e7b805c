// How one image goes through a network: the size and place of each map, and the order of the work.
//
// A large map that only the next layer takes is never whole. Its layer makes a row when the next
// one needs it, and only the rows under that one's window are held, so they stay in the cache.
// Layers that are joined like this form a chain. Threads share the rows of a chain's last layer,
// and each makes what it needs of the others for itself.
#pragma once

#include "core/base/pool.h"
#include "core/network/convnet/step.h"

// Borrows all that it points to.
typedef struct {
    const FacedLayers *network;
    int threads;
    FacedMap maps[FACED_MAX_LAYERS];
    bool chained[FACED_MAX_LAYERS]; // to the next layer
    // In panels: where a map starts in the shared memory, or in each thread's own if it is chained.
    size_t starts[FACED_MAX_LAYERS], shared_size, own_size;
} FacedPlan;

// Fails as FACED_UNSUPPORTED if the network does not take a canvas of this size.
bool faced_plan_make(const FacedLayers *network, int width, int height, int threads,
                     FacedPlan *plan, FacedError *error);
// How many panels of memory it needs. Those of a thread that takes no part are never touched.
size_t faced_plan_size(const FacedPlan *plan);
// Afterwards, the maps of the network's outputs point to their values in `memory`.
void faced_plan_run(FacedPlan *plan, const FacedKernels *kernels, const FacedImage *image,
                    FacedPool *pool, FacedPanel *memory);
