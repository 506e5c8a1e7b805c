// Written by `make priors`, from the ORL, Yale and Extended Yale B face sets.
#pragma once

#include "core/decide/tail.h"

// Shaped as for loosely framed faces, so that scaling it to such a gallery is safe, and raised
// until its deep end is just under that of tightly framed ones.
static const FacedTail gradients_tail = {.levels = 11,
                                         .distances = {1.041F, 0.882F, 0.778F, 0.715F, 0.665F,
                                                       0.628F, 0.603F, 0.586F, 0.573F, 0.555F,
                                                       0.545F},
                                         .spread = 0.061F};

// In grey levels for each pixel: half the lowest that any set gives.
static const FacedTail pixels_tail = {.levels = 11,
                                      .distances = {22.615F, 19.982F, 18.220F, 16.682F, 14.510F,
                                                    12.791F, 11.390F, 10.179F, 9.098F, 8.059F,
                                                    7.162F},
                                      .spread = 0.167F};
