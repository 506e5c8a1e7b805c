// Products with C, whose rows are the run's centred faces. C is only ever held a strip of columns
// at a time. Results are added to `out`, which starts as zeros.
#pragma once

#include "core/subspace/training.h"

// out = CC', of which only the upper triangle is filled.
bool faced_gram(FacedTraining *training, float *out);
// out = weights C, for `count` rows of one weight for each face.
bool faced_weigh_faces(FacedTraining *training, const float *weights, int count, float *out);
// out = weights CC'
bool faced_weigh_gram(FacedTraining *training, const float *weights, int count, float *out);
