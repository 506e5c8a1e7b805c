// Codes that give a lower bound on a distance, and the proof that pruning by it loses nothing.
//
// Take one stage of a frame, with centre c and weights w. A face x and a query q are coded as
//
//   y = x - c   ~  z = s w (k - 7.5)   with whole k from 0 to 15, and a scale s for each face
//   p = q - c,  p w = t m + d          with whole m from -127 to 127, and a remainder d
//
// where products of vectors are taken element by element. Expanding the square, and applying
// Cauchy-Schwarz to d . (k - 7.5), gives
//
//   |p - z|^2  >=  L = max(0, P + N - 2 t s (m . k - 7.5 sum(m)) - 2 D K)                     (1)
//
// for any P <= |p|^2, N <= |z|^2, D >= |d| and K >= s |k - 7.5|. Over the stages seen so far let
// E >= |y - z|. Dimensions not yet seen only add to a distance, so by the triangle inequality
//
//   |q - x|  >=  sqrt(sum of L) - E,  and a face is dropped when  sum of L > (R + E)^2.       (2)
//
// Nothing here depends on how well c, w, s, t, k or m were chosen: d and y - z are measured.
//
// Rounding. Let u = 2^-24, and let the margin be M = 2^-12 = 4096 u.
//
// a. A stage in which y or p reaches 2^40 gets N or P = -infinity, so its L is 0 and it counts as
//    not seen. In the others nothing overflows, nor does a sum of 2^14 of them. s and t are at
//    least 2^-40, so the margins below are at least 2^-104, and cover any underflow as well.
// b. m . k - 7.5 sum(m) is a multiple of 1/2 below 2^17, and so is exact. s is stored exactly.
// c. The computed y and y - z are off by less than 32 u s in each of 64 elements, and p w and d by
//    less than 512 u t. Adding M s to |y - z| and M t to |d| covers that.
// d. A sum of 64 squares is off by at most 66 u of itself. The computed p is off by u of itself,
//    which moves |p - z|^2 by at most 4 u (|p|^2 + |z|^2). The third term of (1) is at most
//    |p|^2 + |z|^2 + 2 D K in size, so evaluating (1) in any order, fused or not, is off by less
//    than 16 u of that. Shrinking P and N by M, and growing D, K and E by M, covers all three.
//    Halves are rounded the same safe way. So the computed L satisfies (1) for the true p.
// e. With at most 2^20 dimensions, the sum of L is off by at most 2^-10 of itself, so its root by
//    2^-11, and (R + E)^2 by 3 u. faced_distance() adds at most 2^15 + 16 terms in a row, so it
//    falls short by less than 2^-9 of itself, plus 2^-64 for underflow, which (c) has to spare.
//    Growing E and the search's radius by 2^-8, which makes R, covers these.
//
// So faced_distance() of a dropped face is strictly above the radius: not even a tie is lost.
#include "core/search/codes.h"

#include "core/base/common.h"
#include "core/search/lanes.h"

#include <math.h>

#define MARGIN 0x1p-12F
#define SMALLEST 0x1p-40F
#define LARGEST 0x1p40F

// One stage of one face.
typedef struct {
    uint8_t codes[FACED_STAGE];
    FacedHalf scale, norm, length;
    float error; // of this stage alone
} Coded;

FACED_INLINED uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FACED_INLINED FacedHalf half_below(float value) {
    return bits_of(value) >> 16;
}

FACED_INLINED FacedHalf half_above(float value) {
    return (bits_of(value) + 0xffff) >> 16;
}

// Magnitudes order as their bits do, and a maximum of integers vectorises.
FACED_INLINED float largest_magnitude(const float values[FACED_STAGE]) {
    int32_t largest = 0;
    for (size_t i = 0; i < FACED_STAGE; i++)
        largest = FACED_MAX(largest, (int32_t)(bits_of(values[i]) & INT32_MAX));
    float value;
    memcpy(&value, &largest, sizeof value);
    return value;
}

FACED_INLINED float sum_of_squares(const float values[FACED_STAGE]) {
    FacedLanes sum = {0};
    for (size_t i = 0; i < FACED_STAGE; i += FACED_LANES)
        sum += *faced_lanes(values + i) * *faced_lanes(values + i);
    return faced_lanes_sum(&sum);
}

// False if the result is too large to code.
FACED_INLINED bool centre(float centred[FACED_STAGE], const FacedQuantiser *stage,
                          const float *features) {
    for (size_t i = 0; i < FACED_STAGE; i++)
        centred[i] = features[stage->dimension[i]] - stage->centre[i];
    for (size_t i = stage->width; i < FACED_STAGE; i++)
        centred[i] = 0;
    return largest_magnitude(centred) < LARGEST;
}

FACED_INLINED void quantise(Coded *coded, const FacedQuantiser *stage, const float y[FACED_STAGE]) {
    float weighed[FACED_STAGE], levels[FACED_STAGE], z[FACED_STAGE], residual[FACED_STAGE];
    for (size_t i = 0; i < FACED_STAGE; i++)
        weighed[i] = y[i] * stage->inverse[i];
    coded->scale = half_above(largest_magnitude(weighed) / 8 + SMALLEST);
    float scale = faced_lower(coded->scale), inverse = 1 / scale;
    for (size_t i = 0; i < FACED_STAGE; i++) {
        int code = FACED_MIN((int)(weighed[i] * inverse + 8), 15);
        coded->codes[i] = (uint8_t)code;
        levels[i] = (float)code - 7.5F;
        z[i] = scale * stage->weight[i] * levels[i];
        residual[i] = y[i] - z[i];
    }
    coded->norm = half_below(sum_of_squares(z) * (1 - MARGIN));
    coded->length = half_above(scale * sqrtf(sum_of_squares(levels)) * (1 + MARGIN));
    coded->error = (sqrtf(sum_of_squares(residual)) + scale * MARGIN) * (1 + MARGIN);
}

FACED_INLINED void store(FacedBlock *block, size_t lane, const Coded *coded, FacedHalf error) {
    uint8_t packed[FACED_STAGE / 2];
    for (size_t i = 0; i < sizeof packed; i++)
        packed[i] = coded->codes[i] | coded->codes[sizeof packed + i] << 4;
    for (size_t row = 0; row < FACED_ROWS; row++)
        memcpy(block->codes[row][lane], packed + 4 * row, 4);
    block->norm_scale[lane] = (uint32_t)coded->norm << 16 | coded->scale;
    block->error_length[lane] = (uint32_t)error << 16 | coded->length;
}

FACED_VECTORISED void faced_codes_write(FacedBlock *blocks, size_t stride, size_t lane,
                                        const FacedQuantiser *frame, size_t stages,
                                        const float *features) {
    double squared_error = 0;
    for (size_t stage = 0; stage < stages; stage++) {
        float y[FACED_STAGE];
        Coded coded = {.norm = half_below(-INFINITY)};
        if (centre(y, &frame[stage], features))
            quantise(&coded, &frame[stage], y);
        squared_error += (double)coded.error * coded.error;
        FacedHalf error = half_above(faced_codes_reach((float)sqrt(squared_error)));
        store(&blocks[stage * stride], lane, &coded, error);
    }
}

void faced_codes_wipe(FacedBlock *blocks, size_t stride, size_t lane, size_t stages) {
    for (size_t stage = 0; stage < stages; stage++)
        store(&blocks[stage * stride], lane, &(Coded){0}, 0);
}

FACED_VECTORISED void faced_codes_probe(FacedProbe *probe, const FacedQuantiser *stage,
                                        const float *query) {
    float p[FACED_STAGE], weighed[FACED_STAGE], remainder[FACED_STAGE];
    if (!centre(p, stage, query)) {
        *probe = (FacedProbe){.norm = -INFINITY};
        return;
    }
    for (size_t i = 0; i < FACED_STAGE; i++)
        weighed[i] = p[i] * stage->weight[i];
    float step = largest_magnitude(weighed) / 127 + SMALLEST, inverse = 1 / step;
    int sum = 0;
    for (size_t i = 0; i < FACED_STAGE; i++) {
        int code = (int)(weighed[i] * inverse + 127.5F) - 127;
        probe->codes[i] = (int8_t)code;
        remainder[i] = weighed[i] - step * (float)code;
        sum += code;
    }
    probe->offset = 7.5F * (float)sum;
    probe->step = 2 * step;
    probe->norm = sum_of_squares(p) * (1 - MARGIN);
    probe->error = 2 * (sqrtf(sum_of_squares(remainder)) + step * MARGIN) * (1 + MARGIN);
}
