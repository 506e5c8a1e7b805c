// Random ONNX networks of the kinds that core/network/convnet covers, with their output by the
// definitions.
#pragma once

#include "core/base/bytes.h"
#include "core/base/random.h"
#include "core/network/ports.h"

// One thing that a network must be declined for.
typedef enum {
    FLAW_NONE,
    FLAW_DILATION,
    FLAW_UNEVEN_PADDING,
    FLAW_FOREIGN_DOMAIN,
    FLAW_UNKNOWN_KIND,
    FLAW_SHORT_WEIGHTS,
    FLAW_COUNT
} NetworkFlaw;

// Owns both buffers.
typedef struct {
    FacedBuffer file;
    FacedBuffer expected; // floats
} RandomNetwork;

// The canvas must be square.
RandomNetwork random_network(FacedRandom *random, const FacedCanvas *input,
                             const FacedScaling *scaling, NetworkFlaw flaw);
void random_network_free(RandomNetwork *network);
