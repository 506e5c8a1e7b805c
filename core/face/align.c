// With points as complex numbers, and p and q the two sets less their means, the least-squares
// similarity (Umeyama 1991, without reflection) has a + ib = sum(conj(p) q) / sum(|p|^2).
#include "core/face/align.h"

#include "core/base/common.h"

#include <math.h>

enum { MAX_SAMPLES = 8, ONE = 256 };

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

// Adds the bilinear colour at a point, times ONE squared, to `sum`.
static inline void add_colour(const FacedImage *image, FacedPoint point, uint32_t sum[3]) {
    if (!(point.x >= 0 && point.y >= 0 && point.x < image->width && point.y < image->height))
        return;
    const int x = FACED_MAX((int)(point.x * ONE) - ONE / 2, 0);
    const int y = FACED_MAX((int)(point.y * ONE) - ONE / 2, 0);
    const int column = x / ONE, row = y / ONE, across = x % ONE, down = y % ONE;
    const int right = column + 1 < image->width ? 3 : 0;
    const uint8_t *upper = image->pixels + 3 * ((size_t)row * image->width + column);
    const uint8_t *lower = row + 1 < image->height ? upper + 3 * image->width : upper;
    for (int c = 0; c < 3; c++)
        sum[c] += (upper[c] * (ONE - across) + upper[c + right] * across) * (ONE - down) +
                  (lower[c] * (ONE - across) + lower[c + right] * across) * down;
}

bool faced_warp(const FacedImage *source, FacedSimilarity to_source, int width, int height,
                FacedImage *warped, FacedError *error) {
    if (!faced_image_allocate(warped, width, height, 3, error))
        return false;
    // Against aliasing, a pixel is the mean of a grid of samples at most two source pixels apart.
    const int samples = fminf(faced_similarity_scale(to_source) / 2 + 1, MAX_SAMPLES);
    const float step = 1.0f / samples, weight = step * step / (ONE * ONE);
    uint8_t *pixel = warped->pixels;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            uint32_t sum[3] = {0};
            for (int down = 0; down < samples; down++)
                for (int across = 0; across < samples; across++) {
                    const FacedPoint at = {x + (across + 0.5f) * step, y + (down + 0.5f) * step};
                    add_colour(source, faced_similarity_apply(to_source, at), sum);
                }
            for (int c = 0; c < 3; c++)
                *pixel++ = (uint8_t)(sum[c] * weight + 0.5f);
        }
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
                 int width, int height, FacedImage *aligned, FacedError *error) {
    const FacedSimilarity to_source =
        faced_similarity_inverse(faced_similarity_fit(landmarks, wanted));
    return faced_warp(source, to_source, width, height, aligned, error);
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
