// Scalar quantisation that gives a lower bound on a distance, and the proof that a search which
// prunes by it is exact.
//
// A plain scan is limited by how fast memory delivers the floats. So each face also has a code of
// four bits a dimension, and a record of how far that code lies from it. A search reads the codes a
// slice of 64 dimensions at a time, the most varied dimensions first. It drops a face once the
// bound exceeds its radius, the distance of the last of the best people so far.
//
// Take one slice, with centre c and weights w. A face x and a query q are coded as
//
//   y = x - c   ~  z = s w (k - 7.5)   with whole k from 0 to 15, and a scale s for each face
//   p = q - c,  p w = t m + d          with whole m from -127 to 127, a step t and a remainder d
//
// where products of vectors are taken element by element. Then |p - z|^2 = |p|^2 + |z|^2 - 2 p . z,
// and p . z = s (t m + d) . (k - 7.5). Applying Cauchy-Schwarz to d . (k - 7.5) gives
//
//   |p - z|^2  >=  L = max(0, P + N - 2 t s (m . k - 7.5 sum(m)) - 2 D K)                     (1)
//
// for any P <= |p|^2, N <= |z|^2, D >= |d| and K >= s |k - 7.5|. Only m . k, a product of small
// integers, takes work for each pair. Over the slices seen so far let E >= |y - z|. Dimensions not
// yet seen only add to a distance, so by the triangle inequality, with R at least the radius,
//
//   |q - x|  >=  sqrt(sum of L) - E,  and a face is dropped when  sum of L > (R + E)^2.       (2)
//
// As d and y - z are measured, a poor choice of c, w, s, t, k or m costs speed, never exactness.
//
// Rounding. Let u = 2^-24, and let the margin be M = 2^-12 = 4096 u.
//
// a. A slice in which y or p reaches 2^40 gets N or P = -infinity, so its L is 0 and it counts as
//    not seen. In the others nothing overflows, nor does a sum of 2^14 of them. s and t are at
//    least 2^-40, so the margins below are at least 2^-104, and cover any underflow as well.
// b. m . k - 7.5 sum(m) is a multiple of 1/2 below 2^17, and so is exact. s is stored exactly.
// c. The computed y and y - z are off by less than 32 u s in each of 64 elements, and p w and d by
//    less than 512 u t. Adding M s to |y - z| and M t to |d| covers that.
// d. A sum of 64 squares is off by at most 66 u of itself. The computed p is off by u of itself,
//    which moves |p - z|^2 by at most 4 u (|p|^2 + |z|^2). The third term of (1) is at most
//    |p|^2 + |z|^2 + 2 D K in size, so evaluating (1) in any order, fused or not, is off by less
//    than 16 u of that. Shrinking P and N by M, and growing D, K and E by M, covers all three.
//    A bfloat16 is rounded the same safe way. So the computed L satisfies (1) for the true p.
// e. With at most 2^20 dimensions, the sum of L is off by at most 2^-10 of itself, so its root by
//    2^-11, and (R + E)^2 by 3 u. faced_distance() adds at most 2^15 + 16 terms in a row, so it
//    falls short by less than 2^-9 of itself, plus 2^-64 for underflow, which (c) has to spare.
//    Growing E and the search's radius by 2^-8, which makes R, covers these.
//
// So faced_distance() of a dropped face is strictly above the radius: not even a tie is lost.
#include "core/search/codes.h"

#include "core/search/distance.h"

#include <math.h>
#include <stdlib.h>

static const float MARGIN = 0x1p-12F, SMALLEST = 0x1p-40F, LARGEST = 0x1p40F;

typedef struct {
    double mean, squares; // the sum of squared deviations
    uint32_t dimension;
} Column;

static int most_varied_first(const void *left, const void *right) {
    const Column *a = left, *b = right;
    return (a->squares < b->squares) - (a->squares > b->squares);
}

// The centre is the mean. A weight is the root of the standard deviation: a compromise between the
// faces' codes, which want steps in proportion to it, and the query's, which want equal steps.
bool faced_quantisers_learn(FacedQuantiser *quantisers, const float *rows, size_t count,
                            size_t dimensions, FacedError *error) {
    Column *columns = calloc(dimensions, sizeof *columns);
    if (!columns)
        return faced_out_of_memory(error);
    for (size_t i = 0; i < dimensions; i++)
        columns[i].dimension = (uint32_t)i;
    // Welford's update, which is accurate far from the origin, over a sample of the rows.
    const size_t samples = FACED_MIN(256, count / 8);
    for (size_t sample = 0; sample < samples; sample++) {
        const float *row = rows + sample * (count / samples) * dimensions;
        double share = 1 / (double)(sample + 1);
        for (size_t i = 0; i < dimensions; i++) {
            double deviation = row[i] - columns[i].mean;
            columns[i].mean += deviation * share;
            columns[i].squares += deviation * deviation * (1 - share);
        }
    }
    qsort(columns, dimensions, sizeof *columns, most_varied_first);
    for (size_t i = 0; i < dimensions; i++) {
        FacedQuantiser *slice = &quantisers[i / FACED_SLICE];
        size_t at = slice->width++;
        double largest = columns[i - at].squares;
        double ratio = largest > 0 ? columns[i].squares / largest : 1;
        slice->dimension[at] = columns[i].dimension;
        slice->centre[at] = (float)columns[i].mean;
        slice->weight[at] = (float)fmax(sqrt(sqrt(ratio)), 0.125);
        slice->inverse[at] = 1 / slice->weight[at];
    }
    free(columns);
    return true;
}

FACED_INLINED uint32_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

FACED_INLINED uint16_t bfloat_below(float value) {
    return bits_of(value) >> 16;
}

FACED_INLINED uint16_t bfloat_above(float value) {
    return (bits_of(value) + 0xffff) >> 16;
}

// Magnitudes order as their bits do, and a maximum of integers vectorises.
FACED_INLINED float largest_magnitude(const float values[FACED_SLICE]) {
    int32_t largest = 0;
    for (size_t i = 0; i < FACED_SLICE; i++)
        largest = FACED_MAX(largest, (int32_t)(bits_of(values[i]) & INT32_MAX));
    float value;
    memcpy(&value, &largest, sizeof value);
    return value;
}

FACED_INLINED float sum_of_squares(const float values[FACED_SLICE]) {
    const FacedFloat8 *vectors = (const FacedFloat8 *)values;
    FacedFloat8 sum = {0};
    for (size_t i = 0; i < FACED_SLICE / 8; i++)
        sum += vectors[i] * vectors[i];
    return faced_float8_sum(&sum);
}

// Gives y or p. False if that is too large to code, as in (a).
FACED_INLINED bool centre(float centred[FACED_SLICE], const FacedQuantiser *quantiser,
                          const float *features) {
    for (size_t i = 0; i < FACED_SLICE; i++)
        centred[i] = features[quantiser->dimension[i]] - quantiser->centre[i];
    for (size_t i = quantiser->width; i < FACED_SLICE; i++)
        centred[i] = 0;
    return largest_magnitude(centred) < LARGEST;
}

// One slice of one face.
typedef struct {
    uint8_t codes[FACED_SLICE];   // k
    uint16_t scale, norm, length; // s, N and K
    float error;                  // at least |y - z|, of this slice alone
} FaceCodes;

FACED_INLINED void quantise(FaceCodes *coded, const FacedQuantiser *quantiser, const float *y) {
    float weighed[FACED_SLICE], levels[FACED_SLICE], z[FACED_SLICE], residual[FACED_SLICE];
    for (size_t i = 0; i < FACED_SLICE; i++)
        weighed[i] = y[i] * quantiser->inverse[i];
    coded->scale = bfloat_above(largest_magnitude(weighed) / 8 + SMALLEST);
    float scale = faced_lower(coded->scale), inverse = 1 / scale;
    for (size_t i = 0; i < FACED_SLICE; i++) {
        int code = FACED_MIN((int)(weighed[i] * inverse + 8), 15);
        coded->codes[i] = (uint8_t)code;
        levels[i] = (float)code - 7.5F;
        z[i] = scale * quantiser->weight[i] * levels[i];
        residual[i] = y[i] - z[i];
    }
    coded->norm = bfloat_below(sum_of_squares(z) * (1 - MARGIN));
    coded->length = bfloat_above(scale * sqrtf(sum_of_squares(levels)) * (1 + MARGIN));
    coded->error = (sqrtf(sum_of_squares(residual)) + scale * MARGIN) * (1 + MARGIN);
}

FACED_INLINED void store(FacedBlock *block, size_t face, const FaceCodes *coded, uint16_t error) {
    uint8_t packed[FACED_SLICE / 2];
    for (size_t i = 0; i < sizeof packed; i++)
        packed[i] = coded->codes[i] | coded->codes[sizeof packed + i] << 4;
    for (size_t row = 0; row < FACED_CODE_ROWS; row++)
        memcpy(block->codes[row][face], packed + 4 * row, 4);
    block->norm_scale[face] = (uint32_t)coded->norm << 16 | coded->scale;
    block->error_length[face] = (uint32_t)error << 16 | coded->length;
}

FACED_VECTORISED void faced_codes_write(FacedBlock *blocks, size_t stride, size_t face,
                                        const FacedQuantiser *quantisers, size_t slices,
                                        const float *features) {
    double squared_error = 0;
    for (size_t slice = 0; slice < slices; slice++) {
        float y[FACED_SLICE];
        FaceCodes coded = {.norm = bfloat_below(-INFINITY)};
        if (centre(y, &quantisers[slice], features))
            quantise(&coded, &quantisers[slice], y);
        squared_error += (double)coded.error * coded.error;
        uint16_t error = bfloat_above(faced_codes_reach((float)sqrt(squared_error)));
        store(&blocks[slice * stride], face, &coded, error);
    }
}

void faced_codes_wipe(FacedBlock *blocks, size_t stride, size_t face, size_t slices) {
    for (size_t slice = 0; slice < slices; slice++)
        store(&blocks[slice * stride], face, &(FaceCodes){0}, 0);
}

FACED_VECTORISED void faced_codes_of_query(FacedQueryCodes *coded, const FacedQuantiser *quantiser,
                                           const float *query) {
    float p[FACED_SLICE], weighed[FACED_SLICE], remainder[FACED_SLICE];
    if (!centre(p, quantiser, query)) {
        *coded = (FacedQueryCodes){.norm = -INFINITY};
        return;
    }
    for (size_t i = 0; i < FACED_SLICE; i++)
        weighed[i] = p[i] * quantiser->weight[i];
    float step = largest_magnitude(weighed) / 127 + SMALLEST, inverse = 1 / step;
    int sum = 0;
    for (size_t i = 0; i < FACED_SLICE; i++) {
        int code = (int)(weighed[i] * inverse + 127.5F) - 127;
        coded->codes[i] = (int8_t)code;
        remainder[i] = weighed[i] - step * (float)code;
        sum += code;
    }
    coded->offset = 7.5F * (float)sum;
    coded->step = 2 * step;
    coded->norm = sum_of_squares(p) * (1 - MARGIN);
    coded->error = 2 * (sqrtf(sum_of_squares(remainder)) + step * MARGIN) * (1 + MARGIN);
}
