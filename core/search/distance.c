// The root of the sum of squared differences. Rounding is monotonic and no term is negative, so a
// partial sum never exceeds the whole, and a sum that has passed the limit can be abandoned.
#include "core/search/distance.h"

#include "core/base/common.h"
#include "core/search/index.h"
#include "core/search/lanes.h"

#include <math.h>

// Independent sums keep the adders busy. The limit is checked after each run.
enum { SUMS = 4, STEP = SUMS * FACED_LANES, RUN = 4 * STEP };

static inline void add_squares(FacedLanes *sum, const float *a, const float *b) {
    FacedLanes difference = *faced_lanes(a) - *faced_lanes(b);
    *sum += difference * difference;
}

static inline float total(const FacedLanes sums[SUMS]) {
    FacedLanes all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return faced_lanes_sum(&all);
}

FACED_VECTORISED float faced_distance_within(const float *a, const float *b, size_t dimensions,
                                             float limit) {
    FacedLanes sums[SUMS] = {0};
    size_t done = 0;
    while (done + STEP <= dimensions) {
        for (size_t i = 0; i < SUMS; i++, done += FACED_LANES)
            add_squares(&sums[i], a + done, b + done);
        if (done % RUN == 0 && done < dimensions && sqrtf(total(sums)) > limit)
            return INFINITY;
    }
    for (; done + FACED_LANES <= dimensions; done += FACED_LANES)
        add_squares(&sums[0], a + done, b + done);
    float sum = total(sums);
    for (; done < dimensions; done++)
        sum += (a[done] - b[done]) * (a[done] - b[done]);
    return sqrtf(sum);
}

float faced_distance(const float *a, const float *b, size_t dimensions) {
    return faced_distance_within(a, b, dimensions, INFINITY);
}
