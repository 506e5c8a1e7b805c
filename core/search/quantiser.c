// Centres each dimension on its mean and orders them by variance. A weight is the root of the
// standard deviation, which shares the rounding error between the faces' codes (least with steps
// in proportion to the deviation) and the query's (least with equal steps).
#include "core/search/quantiser.h"

#include "core/base/common.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SAMPLES = 256 };

typedef struct {
    double mean, spread; // the spread is the sum of squared deviations
    uint32_t dimension;
} Column;

// Welford's update, which is accurate far from the origin.
static void measure(Column *columns, const float *rows, size_t count, size_t dimensions) {
    size_t samples = FACED_MIN(MOST_SAMPLES, count / 8);
    for (size_t sample = 0; sample < samples; sample++) {
        const float *row = rows + sample * (count / samples) * dimensions;
        double share = 1 / (double)(sample + 1);
        for (size_t i = 0; i < dimensions; i++) {
            double deviation = row[i] - columns[i].mean;
            columns[i].mean += deviation * share;
            columns[i].spread += deviation * deviation * (1 - share);
        }
    }
}

static int most_varied_first(const void *left, const void *right) {
    const Column *a = left, *b = right;
    return (a->spread < b->spread) - (a->spread > b->spread);
}

static void append_column(FacedQuantiser *stage, const Column *column, double largest_spread) {
    double ratio = largest_spread > 0 ? column->spread / largest_spread : 1;
    size_t at = stage->width++;
    stage->dimension[at] = column->dimension;
    stage->centre[at] = (float)column->mean;
    stage->weight[at] = (float)fmax(sqrt(sqrt(ratio)), 0.125);
    stage->inverse[at] = 1 / stage->weight[at];
}

bool faced_quantiser_learn(FacedQuantiser *frame, const float *rows, size_t count,
                           size_t dimensions, FacedError *error) {
    Column *columns = calloc(dimensions, sizeof *columns);
    if (!columns)
        return faced_out_of_memory(error);
    for (size_t i = 0; i < dimensions; i++)
        columns[i].dimension = (uint32_t)i;
    measure(columns, rows, count, dimensions);
    qsort(columns, dimensions, sizeof *columns, most_varied_first);
    for (size_t i = 0; i < dimensions; i++)
        append_column(&frame[i / FACED_STAGE], &columns[i], columns[i - i % FACED_STAGE].spread);
    free(columns);
    return true;
}
