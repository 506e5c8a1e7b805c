#include "core/network/convnet/gather.h"

#ifdef __x86_64__
#include "core/network/convnet/lanes.h"

// Eight channels of one plane.
typedef struct {
    size_t plane, lane;
} Eight;

// Three rows of the input, and the 3 x 3 taps for them.
typedef struct {
    const float *rows[3];
    __m256 taps[3][3];
} Band;

static const float *taps_of(const FacedLayer *layer, Eight eight) {
    return layer->taps + eight.plane * layer->window.side * layer->window.side * FACED_PANEL +
           eight.lane;
}

AVX2 static void convolve_any(const FacedStep *step, FacedRun run, Eight eight, Ending ending) {
    const FacedWindow window = step->layer->window;
    const FacedMap *input = &step->input;
    const float *taps = taps_of(step->layer, eight);
    const int top = run.y * window.stride - window.padding;
    for (int i = 0; i < run.count; i++) {
        const int left = (run.x + i) * window.stride - window.padding;
        __m256 sum = ending.bias;
        for (int y = FACED_MAX(top, 0); y < FACED_MIN(top + window.side, input->height); y++)
            for (int x = FACED_MAX(left, 0); x < FACED_MIN(left + window.side, input->width); x++)
                sum += load(faced_map_row(input, eight.plane, y)[x] + eight.lane) *
                       load(taps + ((y - top) * window.side + x - left) * FACED_PANEL);
        store(run.vectors[i] + eight.lane, activate(sum, ending));
    }
}

// A row outside the map gets taps of zero, and stands on the middle one.
AVX2 FACED_INLINED Band band_around(const FacedStep *step, int middle, Eight eight) {
    static const FacedPanel zeros[3];
    Band band;
    FACED_UNROLLED
    for (int row = 0; row < 3; row++) {
        const int y = middle + row - 1;
        const bool inside = y >= 0 && y < step->input.height;
        const float *taps = inside ? taps_of(step->layer, eight) + 3 * row * FACED_PANEL : *zeros;
        band.rows[row] =
            *faced_map_row(&step->input, eight.plane, inside ? y : middle) + eight.lane;
        FACED_UNROLLED
        for (int column = 0; column < 3; column++)
            band.taps[row][column] = load(taps + column * FACED_PANEL);
    }
    return band;
}

// Adds the input's column `x`, as the window's `column`.
AVX2 FACED_INLINED __m256 add_column(__m256 sum, const Band *band, ptrdiff_t x, int column) {
    FACED_UNROLLED
    for (int row = 0; row < 3; row++)
        sum =
            _mm256_fmadd_ps(load(band->rows[row] + x * FACED_PANEL), band->taps[row][column], sum);
    return sum;
}

// Slides along the row. A column of the input is added at once to every window that it is in.
AVX2 FACED_INLINED void convolve_3x3(const FacedStep *step, FacedRun run, Eight eight,
                                     Ending ending, int stride) {
    const Band band = band_around(step, run.y * stride, eight);
    const ptrdiff_t last = (ptrdiff_t)(run.x + run.count - 1) * stride;
    ptrdiff_t x = (ptrdiff_t)run.x * stride;
    float *output = *run.vectors + eight.lane;
    __m256 sum =
        add_column(x > 0 ? add_column(ending.bias, &band, x - 1, 0) : ending.bias, &band, x, 1);
    __m256 next = stride == 1 ? add_column(ending.bias, &band, x, 0) : ending.bias;
    for (; x < last; x += stride, output += FACED_PANEL) {
        const __m256 finished = add_column(sum, &band, x + 1, 2);
        const __m256 begun = add_column(ending.bias, &band, x + 1, 0);
        sum = add_column(stride == 1 ? next : begun, &band, x + stride, 1);
        next = begun;
        store(output, activate(finished, ending));
    }
    store(output,
          activate(x + 1 < step->input.width ? add_column(sum, &band, x + 1, 2) : sum, ending));
}

AVX2 void faced_gather_depthwise(const FacedStep *step, FacedRun run) {
    const FacedWindow window = step->layer->window;
    const bool is_3x3 = window.side == 3 && window.padding == 1;
    for (size_t plane = 0; plane < step->input.planes; plane++, run.vectors += run.pitch)
        for (size_t lane = 0; lane < FACED_PANEL; lane += LANES) {
            const Eight eight = {plane, lane};
            const Ending ending = ending_at(&step->layer->after_taps, plane * FACED_PANEL + lane);
            if (is_3x3 && window.stride == 1)
                convolve_3x3(step, run, eight, ending, 1);
            else if (is_3x3 && window.stride == 2)
                convolve_3x3(step, run, eight, ending, 2);
            else
                convolve_any(step, run, eight, ending);
        }
}
#endif
