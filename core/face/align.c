// With points as complex numbers, and p and q the two sets less their means, the least-squares
// similarity (Umeyama 1991, without reflection) has a + ib = sum(conj(p) q) / sum(|p|^2).
#include "core/face/align.h"

#include "core/base/common.h"

#include <math.h>

enum { MAX_SAMPLES = 8, ONE = 256, BAND = 8 };

static FacedPoint mean_of(const FacedPoint *points) {
    FacedPoint sum = {0, 0};
    for (int i = 0; i < FACED_LANDMARKS; i++)
        sum = (FacedPoint){sum.x + points[i].x, sum.y + points[i].y};
    return (FacedPoint){sum.x / FACED_LANDMARKS, sum.y / FACED_LANDMARKS};
}

FacedSimilarity faced_similarity_fit(const FacedPoint *from, const FacedPoint *to) {
    const FacedPoint from_mean = mean_of(from), to_mean = mean_of(to);
    float dot = 0, cross = 0, spread = 0;
    for (int i = 0; i < FACED_LANDMARKS; i++) {
        const FacedPoint p = {from[i].x - from_mean.x, from[i].y - from_mean.y};
        const FacedPoint q = {to[i].x - to_mean.x, to[i].y - to_mean.y};
        dot += p.x * q.x + p.y * q.y;
        cross += p.x * q.y - p.y * q.x;
        spread += p.x * p.x + p.y * p.y;
    }
    FacedSimilarity fit = {.a = dot / spread, .b = cross / spread};
    const FacedPoint turned = faced_similarity_apply(fit, from_mean);
    fit.shift = (FacedPoint){to_mean.x - turned.x, to_mean.y - turned.y};
    return fit;
}

FacedPoint faced_similarity_apply(FacedSimilarity similarity, FacedPoint point) {
    return (FacedPoint){similarity.a * point.x - similarity.b * point.y + similarity.shift.x,
                        similarity.b * point.x + similarity.a * point.y + similarity.shift.y};
}

float faced_similarity_scale(FacedSimilarity similarity) {
    return hypotf(similarity.a, similarity.b);
}

// A colour is three 16-bit lanes of one integer, so that one multiplication weighs them all.
static inline uint64_t load_colour(const uint8_t *pixel) {
    return pixel[0] | (uint64_t)pixel[1] << 16 | (uint64_t)pixel[2] << 32;
}

// `share` runs from 0 to ONE.
static inline uint64_t mix(uint64_t first, uint64_t second, uint64_t share) {
    const uint64_t lanes = 0x000100010001;
    return (first * (ONE - share) + second * share + ONE / 2 * lanes) / ONE & 0xFF * lanes;
}

// Bilinear, and black outside the image.
static inline uint64_t colour_at(const FacedImage *image, FacedPoint point) {
    if (!(point.x >= 0 && point.y >= 0 && point.x < image->width && point.y < image->height))
        return 0;
    const size_t x = FACED_MAX((int)(point.x * ONE) - ONE / 2, 0), column = x / ONE;
    const size_t y = FACED_MAX((int)(point.y * ONE) - ONE / 2, 0), row = y / ONE;
    const size_t width = image->width, right = column + 1 < width ? 3 : 0;
    const uint8_t *upper = image->pixels + 3 * (row * width + column);
    const uint8_t *lower = row + 1 < (size_t)image->height ? upper + 3 * width : upper;
    return mix(mix(load_colour(upper), load_colour(upper + right), x % ONE),
               mix(load_colour(lower), load_colour(lower + right), x % ONE), y % ONE);
}

typedef struct {
    FacedImage source, warped;
    FacedSimilarity to_source;
} Warp;

// Each pixel is the mean of a square grid of samples. The warp is a copy, which the compiler can
// keep in registers while bytes are written.
static inline void warp_sampled(Warp warp, int top, int samples) {
    const float step = 1.0f / samples;
    const unsigned count = samples * samples;
    uint8_t *pixel = warp.warped.pixels + 3 * (size_t)top * warp.warped.width;
    for (int y = top; y < FACED_MIN(top + BAND, warp.warped.height); y++)
        for (int x = 0; x < warp.warped.width; x++) {
            uint64_t sum = 0;
            for (int down = 0; down < samples; down++)
                for (int across = 0; across < samples; across++) {
                    const FacedPoint at = {x + (across + 0.5f) * step, y + (down + 0.5f) * step};
                    sum += colour_at(&warp.source, faced_similarity_apply(warp.to_source, at));
                }
            for (int c = 0; c < 3; c++, sum >>= 16)
                *pixel++ = ((uint16_t)sum + count / 2) / count;
        }
}

static void warp_band(void *context, size_t band) {
    const Warp *warp = context;
    // Against aliasing, samples are at most two source pixels apart.
    const int samples = fminf(faced_similarity_scale(warp->to_source) / 2 + 1, MAX_SAMPLES);
    if (samples == 1) // the usual case, compiled without its inner loops
        warp_sampled(*warp, (int)band * BAND, 1);
    else
        warp_sampled(*warp, (int)band * BAND, samples);
}

bool faced_warp(const FacedImage *source, FacedSimilarity to_source, int width, int height,
                FacedCrew *crew, FacedImage *warped, FacedError *error) {
    if (!faced_image_allocate(warped, width, height, 3, error))
        return false;
    faced_crew_share(crew, (height + BAND - 1) / BAND, warp_band,
                     &(Warp){*source, *warped, to_source});
    return true;
}

FacedSimilarity faced_similarity_inverse(FacedSimilarity forward) {
    const float squared_scale = forward.a * forward.a + forward.b * forward.b;
    FacedSimilarity back = {.a = forward.a / squared_scale, .b = -forward.b / squared_scale};
    back.shift = faced_similarity_apply(back, (FacedPoint){-forward.shift.x, -forward.shift.y});
    return back;
}

// The error is least in the aligned image, as when the networks were trained.
bool faced_align(const FacedImage *source, const FacedPoint *landmarks, const FacedPoint *wanted,
                 int width, int height, FacedCrew *crew, FacedImage *aligned, FacedError *error) {
    const FacedSimilarity to_source =
        faced_similarity_inverse(faced_similarity_fit(landmarks, wanted));
    return faced_warp(source, to_source, width, height, crew, aligned, error);
}

void faced_standard_landmarks(int width, int height, FacedPoint *landmarks) {
    // ArcFace's template (Deng et al. 2019), from the centre, in units of the image's side.
    static const FacedPoint standard[FACED_LANDMARKS] = {
        {-0.157f, -0.039f}, {0.157f, -0.039f}, {0, 0.140f}, {-0.130f, 0.324f}, {0.130f, 0.324f}};
    const float side = FACED_MAX(width, height);
    for (int i = 0; i < FACED_LANDMARKS; i++)
        landmarks[i] =
            (FacedPoint){width / 2.0f + side * standard[i].x, height / 2.0f + side * standard[i].y};
}
