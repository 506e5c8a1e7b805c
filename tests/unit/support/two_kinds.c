#include "tests/unit/support/two_kinds.h"

#include <math.h>
#include <stdlib.h>

enum { SIZE = TWO_KINDS_DIMENSIONS };
// The shares of a crowded face's variance that all have in common, and of any face's that is noise.
static const double COMMON = 0.45, NOISE = 0.08;
static const float SHARPNESS = 0.3f;

static void append(FacedBuffer *file, const void *data, size_t size) {
    if (!faced_buffer_append(file, data, size, &(FacedError){0}))
        abort();
}

FacedBuffer two_kinds_file(void) {
    const uint32_t sizes[] = {SIZE, 2, 1};
    const float numbers[] = {SHARPNESS, 0, 1 / sqrtf(SIZE), -10, 1, 15}, zeros[2][SIZE] = {0};
    const float rest[] = {1.0f / SIZE, (float)(1 - COMMON) / SIZE};
    const float log_weights[] = {-SHARPNESS * SIZE * logf(rest[0]) / 2,
                                 -SHARPNESS * SIZE * logf(rest[1]) / 2};
    const float means[2][SIZE] = {{0}, {(float)sqrt(COMMON)}};
    const int16_t axes[2][SIZE] = {{0, INT16_MAX}, {0, INT16_MAX}};
    FacedBuffer file = {0};
    append(&file, "faced-s1", 8);
    append(&file, sizes, sizeof sizes);
    append(&file, numbers, sizeof numbers);
    append(&file, zeros, sizeof zeros);
    append(&file, log_weights, sizeof log_weights);
    append(&file, rest, sizeof rest);
    append(&file, rest, sizeof rest);
    append(&file, means, sizeof means);
    append(&file, axes, sizeof axes);
    return file;
}

void two_kinds_face(Kind kind, uint64_t person, FacedRandom *random, float *features) {
    FacedRandom own = {person};
    const double common = kind == KIND_CROWDED ? COMMON : 0;
    double squares = 0;
    for (int i = 0; i < SIZE; i++) {
        const double value =
            sqrt(1 - NOISE) * faced_random_normal(&own) + sqrt(NOISE) * faced_random_normal(random);
        features[i] = (float)(value * sqrt((1 - common) / SIZE) + (i ? 0 : sqrt(common)));
        squares += features[i] * features[i];
    }
    for (int i = 0; i < SIZE; i++)
        features[i] /= (float)sqrt(squares);
}
