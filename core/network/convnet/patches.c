// The first layer's windows on the image, scaled as they are read.
#include "core/network/convnet/gather.h"

#ifdef __x86_64__
#include "core/network/convnet/lanes.h"

enum { SIDE = FACED_PATCH_SIDE };

// Outside the canvas is the convolution's own padding.
static float value_at(const FacedStep *step, int x, int y, int colour) {
    const FacedImage *image = step->image;
    if (x < 0 || y < 0 || x >= step->input.width || y >= step->input.height)
        return 0;
    if (x >= image->width || y >= image->height)
        return step->entry->beyond;
    return image->pixels[3 * ((size_t)y * image->width + x) + colour] * step->entry->gain[colour] +
           step->entry->offset[colour];
}

static void gather_at_edge(const FacedStep *step, int left, int top, FacedPanel *vector,
                           size_t pitch) {
    FacedPanel patch[FACED_PATCH_PANELS] = {0};
    FACED_UNROLLED
    for (int i = 0; i < SIDE * SIDE; i++)
        for (int colour = 0; colour < 3; colour++) {
            const int at = faced_patch_position(i / SIDE, 3 * (i % SIDE) + colour);
            patch[at / FACED_PANEL][at % FACED_PANEL] =
                value_at(step, left + i % SIDE, top + i / SIDE, colour);
        }
    memcpy(vector, patch[0], sizeof *patch);
    memcpy(vector + pitch, patch[1], sizeof *patch);
}

AVX2 static inline __m256 scaled(__m128i bytes, __m256 gain, __m256 offset) {
    return _mm256_fmadd_ps(_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes)), gain, offset);
}

AVX2 static inline __m256 first_eight(const float *of_colour) {
    const float r = of_colour[0], g = of_colour[1], b = of_colour[2];
    return (__m256){r, g, b, r, g, b, r, g};
}

AVX2 static inline __m256 ninths(const float *of_colour) {
    return (__m256){of_colour[2], of_colour[2], of_colour[2]};
}

AVX2 void faced_gather_patches(const FacedStep *step, FacedRun run) {
    const FacedWindow window = step->layer->window;
    const FacedImage image = *step->image;
    const __m256 gain = first_eight(step->entry->gain), offset = first_eight(step->entry->offset);
    const __m256 last_gain = ninths(step->entry->gain), last_offset = ninths(step->entry->offset);
    const size_t row = 3 * (size_t)image.width;
    const int top = run.y * window.stride - window.padding;
    const int last_left = top >= 0 && top + SIDE <= image.height ? image.width - SIDE : -1;
    int left = run.x * window.stride - window.padding;
    for (FacedPanel *vector = run.vectors; vector < run.vectors + run.count;
         vector++, left += window.stride) {
        if (left < 0 || left > last_left) {
            gather_at_edge(step, left, top, vector, run.pitch);
            continue;
        }
        const uint8_t *bytes = image.pixels + top * row + 3 * left;
        const int last = bytes[8] | bytes[row + 8] << 8 | bytes[2 * row + 8] << 16;
        store(*vector, scaled(_mm_loadu_si64(bytes), gain, offset));
        store(*vector + LANES, scaled(_mm_loadu_si64(bytes + row), gain, offset));
        store(vector[run.pitch], scaled(_mm_loadu_si64(bytes + 2 * row), gain, offset));
        store(vector[run.pitch] + LANES, scaled(_mm_cvtsi32_si128(last), last_gain, last_offset));
    }
}
#endif
