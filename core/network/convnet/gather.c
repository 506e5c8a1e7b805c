#include "core/network/convnet/gather.h"

#ifdef __x86_64__
#include "core/network/convnet/lanes.h"

AVX2 static void gather_largest(const FacedStep *step, FacedRun run) {
    const int stride = step->layer->window.stride;
    for (size_t plane = 0; plane < step->input.planes; plane++, run.vectors += run.pitch) {
        const FacedPanel *upper =
            faced_map_row(&step->input, plane, run.y * stride) + run.x * stride;
        const FacedPanel *lower = upper + step->input.width;
        for (int i = 0; i < run.count; i++, upper += stride, lower += stride)
            for (int at = 0; at < FACED_PANEL; at += LANES)
                store(run.vectors[i] + at,
                      _mm256_max_ps(_mm256_max_ps(load(upper[0] + at), load(upper[1] + at)),
                                    _mm256_max_ps(load(lower[0] + at), load(lower[1] + at))));
    }
}

AVX2 static void gather_enlarged(const FacedStep *step, FacedRun run) {
    for (size_t plane = 0; plane < step->input.planes; plane++, run.vectors += run.pitch) {
        const FacedPanel *row = faced_map_row(&step->input, plane, run.y / 2);
        for (int i = 0; i < run.count; i++)
            memcpy(run.vectors[i], row[(run.x + i) / 2], sizeof *row);
    }
}

void faced_gather(const FacedStep *step, size_t first, size_t count, FacedPanel *vectors,
                  size_t pitch) {
    static void (*const gathers[])(const FacedStep *step, FacedRun run) = {
        [FACED_GATHER_PATCH] = faced_gather_patches,
        [FACED_GATHER_DEPTHWISE] = faced_gather_depthwise,
        [FACED_GATHER_LARGEST] = gather_largest,
        [FACED_GATHER_ENLARGED] = gather_enlarged};
    const size_t width = step->output.width;
    for (size_t x = first % width, y = first / width; count; x = 0, y++) {
        const size_t length = FACED_MIN(count, width - x);
        gathers[step->layer->gather](step, (FacedRun){(int)x, (int)y, (int)length, vectors, pitch});
        vectors += length;
        count -= length;
    }
}
#endif
