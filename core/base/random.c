#include "core/base/random.h"

#include <math.h>

uint64_t faced_random_next(FacedRandom *random) {
    uint64_t value = random->state += 0x9e3779b97f4a7c15u;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9u;
    value = (value ^ value >> 27) * 0x94d049bb133111ebu;
    return value ^ value >> 31;
}

size_t faced_random_below(FacedRandom *random, size_t bound) {
    return faced_random_next(random) % bound;
}

double faced_random_uniform(FacedRandom *random) {
    return (double)(faced_random_next(random) >> 11) * 0x1p-53;
}

double faced_random_normal(FacedRandom *random) {
    double radius = sqrt(-2 * log(1 - faced_random_uniform(random)));
    return radius * cos(2 * M_PI * faced_random_uniform(random));
}

void faced_random_permutation(FacedRandom *random, size_t *order, size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t other = faced_random_below(random, i + 1);
        order[i] = other < i ? order[other] : i;
        order[other] = i;
    }
}
