// Alignment warps a face so that its five landmarks come nearest to those of a template, since a
// descriptor expects the eyes and the mouth in fixed places. The warp is the least-squares
// similarity (Umeyama 1991, without reflection). With points as complex numbers, and p and q the
// two sets less their means, it has a + ib = sum(conj(p) q) / sum(|p|^2). Pixels are sampled
// bilinearly, and several times each where the warp shrinks.
#include "core/face/align.h"

#include <endian.h>
#include <math.h>
#include <string.h>

enum { MAX_SAMPLES = 8, ONE = 256, BAND = 8, STRIP = 32 };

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
} Warp;

// Bilinear samples for a strip of pixels. Only the fetching of their corners does not vectorise.
typedef struct {
    int column[STRIP], row[STRIP];
    uint32_t across[STRIP], down[STRIP]; // the shares of the right and lower corners, of ONE
    uint32_t inside[STRIP];              // all ones, or 0 for a sample that is black
    uint32_t corners[4][STRIP];          // red, green and blue bytes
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

FACED_INLINED void locate(const Warp *warp, FacedPoint first, Samples *samples) {
    const int width = warp->source.width, height = warp->source.height;
    const FacedSimilarity to_source = warp->to_source;
    for (int i = 0; i < STRIP; i++) {
        const FacedPoint at = faced_similarity_apply(to_source, (FacedPoint){first.x + i, first.y});
        const int inside = -((at.x >= 0) & (at.y >= 0) & (at.x < width) & (at.y < height));
        const int x = FACED_MAX((int)(masked(at.x, inside) * ONE) - ONE / 2, 0);
        const int y = FACED_MAX((int)(masked(at.y, inside) * ONE) - ONE / 2, 0);
        samples->inside[i] = inside;
        samples->column[i] = x / ONE;
        samples->row[i] = y / ONE;
        samples->across[i] = x % ONE;
        samples->down[i] = y % ONE;
    }
}

static inline uint32_t load_colour(const uint8_t *pixel) {
    uint16_t red_green;
    memcpy(&red_green, pixel, sizeof red_green);
    return le16toh(red_green) | pixel[2] << 16;
}

FACED_INLINED void fetch(FacedImage source, Samples *samples) {
    const size_t width = source.width;
    for (int i = 0; i < STRIP; i++) {
        const size_t right = samples->column[i] + 1 < source.width ? 3 : 0;
        const uint8_t *upper = source.pixels + 3 * (samples->row[i] * width + samples->column[i]);
        const uint8_t *lower = samples->row[i] + 1 < source.height ? upper + 3 * width : upper;
        samples->corners[0][i] = load_colour(upper);
        samples->corners[1][i] = load_colour(upper + right);
        samples->corners[2][i] = load_colour(lower);
        samples->corners[3][i] = load_colour(lower + right);
    }
}

// Blends two colours at once, each held in the low byte of a 16-bit half of the word.
static inline uint32_t mix(uint32_t first, uint32_t second, uint32_t share) {
    const uint32_t halves = 0x00010001;
    return ((first & 0xFF * halves) * (ONE - share) + (second & 0xFF * halves) * share +
            ONE / 2 * halves) /
               ONE &
           0xFF * halves;
}

// Adds red and blue for a shift of 0, and green for a shift of 8.
FACED_INLINED void blend(const Samples *samples, int shift, uint32_t *sums) {
    const uint32_t(*corners)[STRIP] = samples->corners;
    for (int i = 0; i < STRIP; i++) {
        const uint32_t upper =
            mix(corners[0][i] >> shift, corners[1][i] >> shift, samples->across[i]);
        const uint32_t lower =
            mix(corners[2][i] >> shift, corners[3][i] >> shift, samples->across[i]);
        sums[i] += mix(upper, lower, samples->down[i]) & samples->inside[i];
    }
}

static inline uint8_t mean_of_samples(int sum, float share) {
    const float raised = sum * share + 0.5f; // so that cutting off rounds, and vectorises
    return (uint8_t)(int)raised;
}

// Each pixel is the mean of a square grid of samples, at most two source pixels apart.
FACED_VECTORISED static void warp_strip(const Warp *warp, int left, int y, int side) {
    uint32_t red_blue[STRIP] = {0}, green[STRIP] = {0};
    for (int i = 0; i < side * side; i++) {
        const int across = i % side, down = i / side;
        Samples samples;
        locate(warp, (FacedPoint){left + (across + 0.5f) / side, y + (down + 0.5f) / side},
               &samples);
        fetch(warp->source, &samples);
        blend(&samples, 0, red_blue);
        blend(&samples, 8, green);
    }
    const float share = 1.0f / (side * side);
    uint8_t colours[STRIP][3];
    for (int i = 0; i < STRIP; i++) {
        colours[i][0] = mean_of_samples(red_blue[i] & 0xFFFF, share);
        colours[i][1] = mean_of_samples(green[i], share);
        colours[i][2] = mean_of_samples(red_blue[i] >> 16, share);
    }
    const int width = warp->warped.width;
    memcpy(warp->warped.pixels + 3 * ((size_t)y * width + left), colours,
           sizeof *colours * FACED_MIN(STRIP, width - left));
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
    if (!faced_image_allocate(warped, width, height, 3, error))
        return false;
    faced_pool_run(pool, faced_divide_up(height, BAND), warp_band,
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
