// Seeded random numbers (SplitMix64) for repeatable training and tests, never for secrets.
// A generator belongs to one thread at a time.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Any state is a valid seed.
typedef struct {
    uint64_t state;
} FacedRandom;

uint64_t faced_random_next(FacedRandom *random);
// From 0 to bound - 1.
size_t faced_random_below(FacedRandom *random, size_t bound);
// In [0, 1).
double faced_random_uniform(FacedRandom *random);
// With mean 0 and variance 1.
double faced_random_normal(FacedRandom *random);
// Fills `order` with 0 to count - 1, shuffled.
void faced_random_permutation(FacedRandom *random, size_t *order, size_t count);
