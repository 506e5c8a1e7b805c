// A made-up network with two kinds of face: one spread evenly, and one crowded around a direction.
#pragma once

#include "core/base/bytes.h"
#include "core/base/random.h"

enum { TWO_KINDS_DIMENSIONS = 96 };
typedef enum { KIND_SPREAD, KIND_CROWDED } Kind;

// Its statistics, with a centre of zeros. A raw length of 10 has a recognisability of 0.
FacedBuffer two_kinds_file(void);
// A photo of the person with this seed, at unit length. `random` gives what differs between photos.
void two_kinds_face(Kind kind, uint64_t person, FacedRandom *random, float *features);
