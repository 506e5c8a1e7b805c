// From floats to 16-bit codes, and from their products back to floats. The step is set anew for
// each batch by the length of its vectors, so nothing is calibrated and no sum can overflow.
#include "core/network/convnet/step.h"

#ifdef __x86_64__
#include "core/network/convnet/lanes.h"

#include <math.h>

// Of the sums of squares in each lane, the largest among `count` vectors.
AVX2 FACED_INLINED __m256 most_squares(const FacedPanel *vectors, int count, size_t pitch,
                                       size_t depth) {
    __m256 squares[2 * FACED_TILE] = {0}, most = {0};
    for (size_t plane = 0; plane < depth; plane++, vectors += pitch) {
        FACED_UNROLLED
        for (int i = 0; i < 2 * count; i++) {
            const __m256 eight = load(vectors[i / 2] + i % 2 * LANES);
            squares[i] = _mm256_fmadd_ps(eight, eight, squares[i]);
        }
    }
    FACED_UNROLLED
    for (int i = 0; i < count; i++)
        most = _mm256_max_ps(most, squares[2 * i] + squares[2 * i + 1]);
    return most;
}

// At least the length of each vector.
AVX2 static float longest(const FacedPanel *vectors, size_t count, size_t pitch, size_t depth) {
    __m256 most = _mm256_set1_ps(1e-30f);
    size_t pixel = 0;
    for (; pixel + FACED_TILE <= count; pixel += FACED_TILE)
        most = _mm256_max_ps(most, most_squares(vectors + pixel, FACED_TILE, pitch, depth));
    for (; pixel < count; pixel++)
        most = _mm256_max_ps(most, most_squares(vectors + pixel, 1, pitch, depth));
    float squares = 0;
    for (int lane = 0; lane < LANES; lane++)
        squares += most[lane];
    return sqrtf(squares);
}

AVX2 float faced_encode(const FacedPanel *vectors, size_t count, size_t pitch, size_t depth,
                        FacedCodes *codes) {
    const float gain = FACED_INPUT_LENGTH / longest(vectors, count, pitch, depth);
    for (size_t plane = 0; plane < depth; plane++, vectors += pitch)
        for (size_t pixel = 0; pixel < count; pixel++) {
            const __m256i mixed =
                _mm256_packs_epi32(_mm256_cvtps_epi32(load(vectors[pixel]) * gain),
                                   _mm256_cvtps_epi32(load(vectors[pixel] + LANES) * gain));
            *(__m256i *)codes++ = _mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(3, 1, 2, 0));
        }
    return 1 / gain;
}

AVX2 static inline __m256 decode_eight(const int32_t *sums, __m256 step, Ending ending) {
    const __m256 sum = _mm256_cvtepi32_ps(*(const __m256i *)sums);
    return activate(_mm256_fmadd_ps(sum, step, ending.bias), ending);
}

AVX2 void faced_decode(const FacedProduct *product, size_t panel, const FacedSums *sums,
                       size_t count, float code_step, FacedPanel *values) {
    const size_t channel = panel * FACED_PANEL;
    const Ending low = ending_at(&product->ending, channel);
    Ending high = ending_at(&product->ending, channel + LANES);
    high.kind = low.kind; // tells the compiler so
    const __m256 low_step = load(product->steps + channel) * code_step;
    const __m256 high_step = load(product->steps + channel + LANES) * code_step;
    for (size_t pixel = 0; pixel < count; pixel++) {
        store(values[pixel], decode_eight(sums[pixel], low_step, low));
        store(values[pixel] + LANES, decode_eight(sums[pixel] + LANES, high_step, high));
    }
}
#endif
