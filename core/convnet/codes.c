// From floats to 16-bit codes, and from their products back to floats. A tile's step is set anew
// for each image by the length of its vectors, so nothing is calibrated and no sum can overflow.
#include "core/convnet/step.h"

#ifdef __x86_64__
#include "core/convnet/lanes.h"

#include <math.h>

// At least the length of each vector: the largest of each lane's squares, summed.
AVX2 static inline float longest(const float *vectors, size_t count, size_t pitch) {
    __m256 most = _mm256_set1_ps(1e-30f);
    for (const float *vector = vectors; vector < vectors + count * pitch; vector += pitch) {
        __m256 low = {0}, high = {0};
        for (const float *at = vector; at < vector + pitch; at += FACED_PANEL) {
            low = _mm256_fmadd_ps(load(at), load(at), low);
            high = _mm256_fmadd_ps(load(at + LANES), load(at + LANES), high);
        }
        most = _mm256_max_ps(most, low + high);
    }
    const __m128 four = _mm256_castps256_ps128(most) + _mm256_extractf128_ps(most, 1);
    const __m128 two = four + _mm_movehl_ps(four, four);
    return sqrtf(two[0] + two[1]);
}

AVX2 void faced_encode(const float *vectors, size_t count, FacedCodes *codes, size_t at) {
    const size_t pitch = codes->pitch;
    float *steps = codes->steps + at / FACED_TILE;
    for (size_t pixel = 0; pixel < count; pixel += FACED_TILE)
        steps[pixel / FACED_TILE] =
            longest(vectors + pixel * pitch, FACED_MIN(FACED_TILE, count - pixel), pitch) *
            (1.0f / FACED_INPUT_LENGTH);
    __m256i *encoded = (__m256i *)(codes->codes + at * pitch);
    for (size_t pixel = 0; pixel < count; pixel += FACED_TILE) {
        const float gain = 1 / *steps++;
        const float *end = vectors + FACED_MIN(FACED_TILE, count - pixel) * pitch;
        for (; vectors < end; vectors += FACED_PANEL) {
            const __m256i mixed =
                _mm256_packs_epi32(_mm256_cvtps_epi32(load(vectors) * gain),
                                   _mm256_cvtps_epi32(load(vectors + LANES) * gain));
            *encoded++ = _mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(3, 1, 2, 0));
        }
    }
}

AVX2 static inline __m256 decode_eight(const int32_t *sums, __m256 step, EightEndings ending) {
    const __m256 sum = _mm256_cvtepi32_ps(_mm256_load_si256((const __m256i *)sums));
    return activate(_mm256_fmadd_ps(sum, step, ending.bias), ending);
}

AVX2 void faced_decode(const FacedStep *step, size_t first, size_t count, const FacedCodes *codes,
                       const FacedSums *sums, size_t channel) {
    const FacedProduct *product = &step->layer->product;
    const EightEndings low = endings_at(&product->ending, channel);
    const EightEndings high = endings_at(&product->ending, channel + LANES);
    const size_t pitch = step->output.pitch, column = channel % FACED_COUNT(*sums);
    float *output = step->output.values + first * pitch + channel;
    for (size_t pixel = 0, tile = 0; pixel < count; tile++) {
        const __m256 low_step = load(product->steps + channel) * codes->steps[tile];
        const __m256 high_step = load(product->steps + channel + LANES) * codes->steps[tile];
        for (const size_t end = FACED_MIN(pixel + FACED_TILE, count); pixel < end;
             pixel++, output += pitch) {
            store(output, decode_eight(sums[pixel] + column, low_step, low));
            store(output + LANES, decode_eight(sums[pixel] + column + LANES, high_step, high));
        }
    }
}
#endif
