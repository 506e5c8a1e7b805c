// Runs the depthwise-separable networks that find and describe faces, read from ONNX files, faster
// than general runtimes do. docs/internals/networks.md gives the method and what is covered.
// Any number of threads may run one network at once.
#pragma once

#include "core/base/bytes.h"
#include "core/base/pool.h"
#include "core/network/kernels/kernels.h"
#include "core/network/ports.h"

typedef struct FacedConvnet FacedConvnet;

// The network must take a square of `side` pixels. Fails as FACED_UNSUPPORTED, with the reason, for
// a file that is not covered. Keeps nothing of `file`.
FacedConvnet *faced_convnet_new(FacedBytes file, const FacedScaling *scaling, int side,
                                const FacedKernels *kernels, FacedError *error);
void faced_convnet_free(FacedConvnet *net);
// Frees the memory that is kept for later runs, if there was none since the last call. Gives the
// number of bytes.
size_t faced_convnet_trim(FacedConvnet *net);

// How many values the first output has for that square.
size_t faced_convnet_output_count(const FacedConvnet *net);
// The values are the same with any pool.
bool faced_convnet_run(FacedConvnet *net, const FacedCanvas *input, FacedPool *pool,
                       const FacedOutput *outputs, size_t output_count, FacedError *error);
