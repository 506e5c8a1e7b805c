// Alignment warps a face so that its five landmarks come nearest to those of a template, since a
// descriptor expects the eyes and the mouth in fixed places. The warp is the least-squares
// similarity (Umeyama 1991, without reflection). With points as complex numbers, and p and q the
// two sets less their means, it has a + ib = sum(conj(p) q) / sum(|p|^2). Pixels are sampled
// bilinearly, and several times each where the warp shrinks.
#include "core/face/align.h"

#include <endian.h>
#include <math.h>
#include <string.h>

enum { MAX_SAMPLES = 8, ONE = 256, HALVES = 0x00010001, BAND = 8, STRIP = 128 };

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

typedef struct {
    FacedImage source, warped;
    FacedSimilarity to_source;
    int columns; // in the source's memory: its width, but at least 2
} Warp;

// Bilinear samples for a strip of pixels. Only the fetching of their corners does not vectorise.
typedef struct {
    uint32_t upper[STRIP], lower[STRIP]; // where the left corners are among the source's bytes
    uint32_t across[STRIP], down[STRIP]; // the shares of the right and lower corners, of ONE
    uint32_t inside[STRIP];              // all ones, or 0 for a sample that is black
    // Red, green and blue: the low bytes of a left corner's word, and the high ones of a right
    // one's.
    uint32_t corners[4][STRIP];
} Samples;

// The value or 0, without the branch that would keep a loop from vectorising.
static inline float masked(float value, int mask) {
    union {
        float value;
        int bits;
    } number = {value};
    number.bits &= mask;
    return number.value;
}

FACED_INLINED void locate(const Warp *warp, FacedPoint first, int count, Samples *samples) {
    const int width = warp->source.width, height = warp->source.height;
    const int last_column = warp->columns - 2; // that has one to its right
    const uint32_t pitch = 3 * warp->columns;
    const FacedSimilarity to_source = warp->to_source;
    for (int i = 0; i < count; i++) {
        const FacedPoint at = faced_similarity_apply(to_source, (FacedPoint){first.x + i, first.y});
        const int inside = -((at.x >= 0) & (at.y >= 0) & (at.x < width) & (at.y < height));
        const int x = FACED_MAX((int)(masked(at.x, inside) * ONE) - ONE / 2, 0);
        const int y = FACED_MAX((int)(masked(at.y, inside) * ONE) - ONE / 2, 0);
        samples->inside[i] = inside;
        const int column = FACED_MIN(x / ONE, last_column), row = y / ONE;
        samples->upper[i] = row * pitch + 3 * column;
        samples->lower[i] = samples->upper[i] + (row + 1 < height ? pitch : 0);
        samples->across[i] = FACED_MIN(x - column * ONE, ONE);
        samples->down[i] = y % ONE;
    }
}

static inline uint32_t load_word(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return le32toh(word);
}

// Two neighbours have six bytes, which two overlapping words cover.
FACED_INLINED void fetch(const uint8_t *restrict pixels, int count, Samples *restrict samples) {
    for (int i = 0; i < count; i++) {
        samples->corners[0][i] = load_word(pixels + samples->upper[i]);
        samples->corners[1][i] = load_word(pixels + samples->upper[i] + 2);
        samples->corners[2][i] = load_word(pixels + samples->lower[i]);
        samples->corners[3][i] = load_word(pixels + samples->lower[i] + 2);
    }
}

// Blends two colours at once, each held in the low byte of a 16-bit half of the word.
static inline uint32_t mix(uint32_t first, uint32_t second, uint32_t share) {
    return ((first * ONE + (second - first) * share + ONE / 2 * HALVES) / ONE) & 0xFF * HALVES;
}

// Red and blue for a shift of 0, and green for a shift of 8.
FACED_INLINED uint32_t blend(const Samples *samples, int i, int shift) {
    const uint32_t(*corners)[STRIP] = samples->corners;
    const uint32_t mask = shift ? 0xFF : 0xFF * HALVES;
    const uint32_t upper =
        mix(corners[0][i] >> shift & mask, corners[1][i] >> (8 + shift) & mask, samples->across[i]);
    const uint32_t lower =
        mix(corners[2][i] >> shift & mask, corners[3][i] >> (8 + shift) & mask, samples->across[i]);
    return mix(upper, lower, samples->down[i]) & samples->inside[i];
}

static inline uint32_t mean_of_samples(int sum, float share) {
    const float raised = sum * share + 0.5f; // so that cutting off rounds, and vectorises
    return (int)raised;
}

// Each pixel is the mean of a square grid of samples, at most two source pixels apart.
FACED_VECTORISED static void warp_strip(const Warp *warp, int left, int y, int side) {
    const int count = FACED_MIN(STRIP, warp->warped.width - left);
    uint32_t red_blue[STRIP] = {0}, green[STRIP] = {0};
    for (int sample = 0; sample < side * side; sample++) {
        const int across = sample % side, down = sample / side;
        Samples samples;
        locate(warp, (FacedPoint){left + (across + 0.5f) / side, y + (down + 0.5f) / side}, count,
               &samples);
        fetch(warp->source.pixels, count, &samples);
        for (int i = 0; i < count; i++) {
            red_blue[i] += blend(&samples, i, 0);
            green[i] += blend(&samples, i, 8);
        }
    }
    const float share = 1.0f / (side * side);
    for (int i = 0; side > 1 && i < count; i++) {
        red_blue[i] = mean_of_samples(red_blue[i] & 0xFFFF, share) |
                      mean_of_samples(red_blue[i] >> 16, share) << 16;
        green[i] = mean_of_samples(green[i], share);
    }
    uint8_t colours[3 * STRIP + 1]; // each word's fourth byte is overwritten by the next
    FACED_UNROLLED
    for (int i = 0; i < count; i++)
        memcpy(colours + 3 * i, &(uint32_t){htole32(red_blue[i] | green[i] << 8)},
               sizeof(uint32_t));
    memcpy(warp->warped.pixels + 3 * ((size_t)y * warp->warped.width + left), colours,
           3 * (size_t)count);
}

static void warp_band(void *context, size_t band) {
    const Warp *warp = context;
    const int side = fminf(faced_similarity_scale(warp->to_source) / 2 + 1, MAX_SAMPLES);
    const int top = (int)band * BAND;
    for (int y = top; y < FACED_MIN(top + BAND, warp->warped.height); y++)
        for (int left = 0; left < warp->warped.width; left += STRIP)
            warp_strip(warp, left, y, side);
}

bool faced_warp(const FacedImage *source, FacedSimilarity to_source, int width, int height,
                FacedPool *pool, FacedImage *warped, FacedError *error) {
    Warp warp = {*source, .to_source = to_source, .columns = FACED_MAX(source->width, 2)};
    FacedImage doubled = {0};
    if (source->width == 1) {
        if (!faced_image_resize(source, 2, source->height, NULL, &doubled, error))
            return false;
        warp.source.pixels = doubled.pixels;
    }
    const bool ok = faced_image_allocate(warped, width, height, 3, error);
    if (ok) {
        warp.warped = *warped;
        faced_pool_run(pool, faced_divide_up(height, BAND), warp_band, &warp);
    }
    faced_image_free(&doubled);
    return ok;
}

FacedSimilarity faced_similarity_inverse(FacedSimilarity forward) {
    const float squared_scale = forward.a * forward.a + forward.b * forward.b;
    FacedSimilarity back = {.a = forward.a / squared_scale, .b = -forward.b / squared_scale};
    back.shift = faced_similarity_apply(back, (FacedPoint){-forward.shift.x, -forward.shift.y});
    return back;
}

// The error is least in the aligned image, as when the networks were trained.
bool faced_align(const FacedImage *source, const FacedPoint *landmarks, const FacedPoint *wanted,
                 int width, int height, FacedPool *pool, FacedImage *aligned, FacedError *error) {
    const FacedSimilarity to_source =
        faced_similarity_inverse(faced_similarity_fit(landmarks, wanted));
    return faced_warp(source, to_source, width, height, pool, aligned, error);
}

bool faced_align_grey(const FacedImage *source, const FacedPoint *landmarks, FacedShape size,
                      FacedImage *grey, FacedSimilarity *to_source, FacedError *error) {
    FacedPoint wanted[FACED_LANDMARKS];
    faced_standard_landmarks(size.columns, size.rows, wanted);
    if (to_source)
        *to_source = faced_similarity_inverse(faced_similarity_fit(landmarks, wanted));
    FacedImage aligned = {0};
    const bool ok =
        faced_align(source, landmarks, wanted, size.columns, size.rows, NULL, &aligned, error) &&
        faced_image_convert(&aligned, 1, grey, error);
    faced_image_free(&aligned);
    return ok;
}

bool faced_turn_back(const FacedImage *source, int quarter_turns, FacedPool *pool,
                     FacedImage *turned, FacedSimilarity *to_source, FacedError *error) {
    const float width = source->width, height = source->height;
    const FacedSimilarity turns[] = {
        {1, 0, {0, 0}}, {0, 1, {width, 0}}, {-1, 0, {width, height}}, {0, -1, {0, height}}};
    const bool sideways = quarter_turns % 2;
    *to_source = turns[quarter_turns];
    if (!quarter_turns)
        return faced_image_convert(source, 3, turned, error);
    return faced_warp(source, *to_source, sideways ? source->height : source->width,
                      sideways ? source->width : source->height, pool, turned, error);
}

float faced_roll(const FacedPoint *landmarks) {
    FacedPoint upright[FACED_LANDMARKS];
    faced_standard_landmarks(1, 1, upright);
    const FacedSimilarity pose = faced_similarity_fit(upright, landmarks);
    return atan2f(pose.b, pose.a);
}

int faced_quarter_turns(const FacedPoint *landmarks) {
    return (int)(lroundf(faced_roll(landmarks) / (float)M_PI_2) & 3);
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
