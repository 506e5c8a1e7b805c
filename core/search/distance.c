// The root of the sum of squared differences. Rounding is monotonic and no term is negative, so a
// partial sum never exceeds the whole, and a sum that has passed the limit can be abandoned.
#include "core/search/distance.h"

#include "core/base/common.h"

#include <math.h>

// Independent sums keep the adders busy. The limit is checked once in RUN dimensions.
enum { WIDTH = 8, SUMS = 4, STEP = SUMS * WIDTH, RUN = 4 * STEP };

static inline void add_squares(FacedFloat8 *sum, const float *a, const float *b) {
    FacedFloat8 difference = *(const FacedFloat8 *)a - *(const FacedFloat8 *)b;
    *sum += difference * difference;
}

static inline float total(const FacedFloat8 sums[SUMS]) {
    FacedFloat8 all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return faced_float8_sum(&all);
}

FACED_VECTORISED float faced_distance_within(const float *a, const float *b, size_t dimensions,
                                             float limit) {
    FacedFloat8 sums[SUMS] = {0};
    size_t done = 0;
    while (done + STEP <= dimensions) {
        for (size_t i = 0; i < SUMS; i++, done += WIDTH)
            add_squares(&sums[i], a + done, b + done);
        if (done % RUN == 0 && done < dimensions && sqrtf(total(sums)) > limit)
            return INFINITY;
    }
    for (; done + WIDTH <= dimensions; done += WIDTH)
        add_squares(&sums[0], a + done, b + done);
    float sum = total(sums);
    for (; done < dimensions; done++)
        sum += (a[done] - b[done]) * (a[done] - b[done]);
    return sqrtf(sum);
}

float faced_distance(const float *a, const float *b, size_t dimensions) {
    return faced_distance_within(a, b, dimensions, INFINITY);
}
