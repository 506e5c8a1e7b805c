// The `gradients` descriptor is a grid of histograms of edge directions. The face is resized to
// 60 x 50 pixels and cut into 12 x 10 cells. With g the gradient of log(grey + 2) at a pixel, and u
// one of eight unit vectors around the circle,
//
//     X[cell, u] = sqrt(weighted mean around the cell of  max(g . u, 0)^4 / (|g|^3 (m + 0.03)))
//
// where m is the mean of |g| over the 11 x 11 pixels nearby. So each pixel votes with its relative
// strength |g| / (m + 0.03), times the fourth power of its cosine with u, which needs no angle.
//
// The logarithm and m cancel the strength of the light, and pooling over a cell forgives small
// movements. The cells overlap, as in SIFT (Lowe 2004), and the root is RootSIFT's (Arandjelovic
// and Zisserman 2012).
#include "core/describe/gradients.h"

#include "core/base/common.h"

#include <math.h>
#include <string.h>

enum {
    CELL = 5,
    ROWS = FACED_GRADIENT_CELLS_DOWN * CELL,
    COLUMNS = FACED_GRADIENT_CELLS_ACROSS * CELL,
    OVERLAP = 3, // of a cell's window into each neighbour
    WINDOW = CELL + 2 * OVERLAP,
    PEAK = (WINDOW + 1) / 2, // the weight of the window's middle, where its ends have 1
    REACH = 5,               // of the local mean, and so the border that a plane needs
    WIDTH = 56,              // COLUMNS, rounded up so that loops run in whole vectors
};

// These keep the noise in dark and in flat regions from being magnified.
static const float DARK = 2, FLAT = 0.03F;

// Pixel (y, x) is at [REACH + y][REACH + x].
typedef float Plane[ROWS + 2 * REACH][WIDTH + 2 * REACH];

// One value for each direction.
typedef float Directions __attribute__((vector_size(FACED_GRADIENT_DIRECTIONS * sizeof(float))));
typedef int32_t DirectionBits __attribute__((vector_size(sizeof(Directions))));

static void repeat_edges(Plane plane) {
    for (int y = REACH; y < REACH + ROWS; y++) {
        float first = plane[y][REACH], last = plane[y][REACH + COLUMNS - 1];
        for (int x = 0; x < REACH; x++)
            plane[y][x] = first;
        for (int x = REACH + COLUMNS; x < WIDTH + 2 * REACH; x++)
            plane[y][x] = last;
    }
    for (int y = 0; y < REACH; y++) {
        memcpy(plane[y], plane[REACH], sizeof *plane);
        memcpy(plane[REACH + ROWS + y], plane[REACH + ROWS - 1], sizeof *plane);
    }
}

static void take_logarithms(const uint8_t *pixels, Plane levels) {
    float table[UINT8_MAX + 1];
#pragma GCC unroll 256 // so that the compiler works the table out
    for (int grey = 0; grey <= UINT8_MAX; grey++)
        table[grey] = logf((float)grey + DARK) / 2; // gradients span two pixels
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            levels[REACH + y][REACH + x] = table[*pixels++];
    repeat_edges(levels);
}

static inline float slope_across(Plane levels, int y, int x) {
    return levels[REACH + y][REACH + x + 1] - levels[REACH + y][REACH + x - 1];
}

static inline float slope_down(Plane levels, int y, int x) {
    return levels[REACH + y + 1][REACH + x] - levels[REACH + y - 1][REACH + x];
}

FACED_VECTORISED static void measure_slopes(Plane levels, Plane magnitudes) {
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < WIDTH; x++) {
            float across = slope_across(levels, y, x), down = slope_down(levels, y, x);
            magnitudes[REACH + y][REACH + x] = sqrtf(across * across + down * down + 1e-12F);
        }
    repeat_edges(magnitudes);
}

// 1 / (|g|^3 (local mean of |g| + FLAT)) along row y.
FACED_VECTORISED static void weigh_row(Plane magnitudes, int y, float *restrict weights) {
    enum { SIDE = 2 * REACH + 1 };
    float columns[WIDTH + 2 * REACH];
    for (int x = 0; x < WIDTH + 2 * REACH; x++) {
        columns[x] = 0;
        for (int i = 0; i < SIDE; i++)
            columns[x] += magnitudes[y + i][x];
    }
    for (int x = 0; x < WIDTH; x++) {
        float sum = 0;
        for (int i = 0; i < SIDE; i++)
            sum += columns[x + i];
        float own = magnitudes[REACH + y][REACH + x];
        weights[x] = 1 / (own * own * own * (sum * (1.0F / SIDE / SIDE) + FLAT));
    }
}

// Fills the OVERLAP entries before and after the `length` that a line has.
static inline void mirror_ends(Directions *line, int length) {
    for (int i = 0; i < OVERLAP; i++) {
        line[OVERLAP - 1 - i] = line[OVERLAP + i];
        line[OVERLAP + length + i] = line[OVERLAP + length - 1 - i];
    }
}

// Sums one cell's window, with weights that fall linearly from its middle.
static inline void pool(const Directions *window, Directions *sum) {
    *sum = window[PEAK - 1] * (float)PEAK;
    for (int i = 0; i < PEAK - 1; i++)
        *sum += (window[i] + window[WINDOW - 1 - i]) * (float)(i + 1);
}

typedef Directions Strips[FACED_GRADIENT_CELLS_ACROSS][ROWS + 2 * OVERLAP];

// Splits the gradients of row y by direction, and pools them across.
FACED_VECTORISED static void pool_row(Plane levels, int y, const float *weights, Strips strips) {
    const float h = (float)M_SQRT1_2;
    const Directions cosines = {1, h, 0, -h, -1, -h, 0, h}, sines = {0, h, 1, h, 0, -h, -1, -h};
    Directions row[COLUMNS + 2 * OVERLAP];
    for (int x = 0; x < COLUMNS; x++) {
        Directions along = cosines * slope_across(levels, y, x) + sines * slope_down(levels, y, x);
        along = (Directions)((DirectionBits)along & ~((DirectionBits)along >> 31)); // max(along, 0)
        along *= along;
        row[OVERLAP + x] = along * along * weights[x];
    }
    mirror_ends(row, COLUMNS);
    for (int cell = 0; cell < FACED_GRADIENT_CELLS_ACROSS; cell++)
        pool(row + cell * CELL, &strips[cell][OVERLAP + y]);
}

FACED_VECTORISED static void pool_strips(Strips strips, float *restrict matrix) {
    const float total_weight = PEAK * PEAK * PEAK * PEAK;
    for (int across = 0; across < FACED_GRADIENT_CELLS_ACROSS; across++)
        mirror_ends(strips[across], ROWS);
    for (int down = 0; down < FACED_GRADIENT_CELLS_DOWN; down++)
        for (int across = 0; across < FACED_GRADIENT_CELLS_ACROSS; across++) {
            Directions sum;
            pool(strips[across] + down * CELL, &sum);
            for (int i = 0; i < FACED_GRADIENT_DIRECTIONS; i++)
                *matrix++ = sqrtf(sum[i] * (1 / total_weight));
        }
}

bool faced_gradients(const FacedImage *grey, float *matrix, FacedError *error) {
    FacedImage grid;
    if (!faced_image_resize(grey, COLUMNS, ROWS, NULL, &grid, error))
        return false;
    Plane levels, magnitudes;
    take_logarithms(grid.pixels, levels);
    faced_image_free(&grid);
    measure_slopes(levels, magnitudes);
    Strips strips;
    for (int y = 0; y < ROWS; y++) {
        float weights[WIDTH];
        weigh_row(magnitudes, y, weights);
        pool_row(levels, y, weights, strips);
    }
    pool_strips(strips, matrix);
    return true;
}
