// A face's quality is the lower of two judgements. The embedder's output shows best whether a face
// can be recognised, but not why it cannot. Simple measures of the aligned face (sharpness,
// exposure, yaw and cropping) name the likely cause, and set lenient limits of their own.
#include "core/face/quality.h"

#include <math.h>
#include <stdlib.h>

// Of a face that is aligned to 64 x 64, the part from the brows to the chin is measured. Only that
// and a margin are cut out, and these are its edges in the cutout.
enum { ALIGNED_SIDE = 64, CUT_LEFT = 8, CUT_TOP = 19, WIDTH = 48, HEIGHT = 42 };
enum { LEFT = 8, RIGHT = 40, TOP = 3, BOTTOM = 39 };
enum { AREA = (RIGHT - LEFT) * (BOTTOM - TOP), LEVELS = 256, BLOWN_LEVEL = 245, COARSE_STEP = 3 };

// A measure is suspect from one value on, and too poor to enrol from another.
static const struct {
    float suspect, limit;
    const char *advice;
} flaws[] = {
    [FACED_FLAW_BLURRED] = {0.22f, 0.105f, "blurred. Hold still, come closer, or focus the camera"},
    [FACED_FLAW_DARK] = {70, 32, "too dark. Light it from the front"},
    [FACED_FLAW_OVEREXPOSED] = {0.25f, 0.85f,
                                "too bright. Lower the exposure, or step out of the glare"},
    [FACED_FLAW_TURNED_AWAY] = {40, 70, "turned away. Look at the camera"},
    [FACED_FLAW_CUT_OFF] = {0.08f, 0.4f, "cut off by the edge of the photo. Show all of it"},
    [FACED_FLAW_COVERED] = {.advice = "covered or unclear. Take off any mask, sunglasses or hat, "
                                      "and keep hair and hands away from it"},
};

FacedQuality faced_quality_of(float recognisability, float length) {
    return (FacedQuality){true, 1 / (1 + expf(-recognisability)), FACED_FLAW_COVERED,
                          recognisability, length};
}

static float curvature(const uint8_t *grey, int step) {
    int sum = 1;
    for (int y = TOP; y < BOTTOM; y++)
        for (int at = y * WIDTH + LEFT; at < y * WIDTH + RIGHT; at++)
            sum += abs(grey[at - step] - 2 * grey[at] + grey[at + step]);
    return (float)sum;
}

// Fine detail over coarse, in the direction that has least, since motion smears only one.
static float sharpness(const uint8_t *grey) {
    static const int steps[] = {1, WIDTH - 1, WIDTH, WIDTH + 1};
    const float rounding = 0.6f * AREA; // the fine detail that whole grey levels make of none
    float least = INFINITY;
    for (size_t i = 0; i < FACED_COUNT(steps); i++)
        least = fminf(least, (curvature(grey, steps[i]) - rounding) /
                                 curvature(grey, COARSE_STEP * steps[i]));
    return least;
}

// Darkness is judged by the brightest tenth, which dark skin has too in good light.
static void measure_exposure(const uint8_t *grey, float *measures) {
    int counts[LEVELS] = {0}, brighter = 0;
    for (int y = TOP; y < BOTTOM; y++)
        for (int x = LEFT; x < RIGHT; x++)
            counts[grey[y * WIDTH + x]]++;
    for (int level = LEVELS - 1; level >= 0; level--) {
        if (brighter < AREA / 10)
            measures[FACED_FLAW_DARK] = (float)level;
        brighter += counts[level];
        if (level == BLOWN_LEVEL)
            measures[FACED_FLAW_OVEREXPOSED] = (float)brighter / AREA;
    }
}

// In degrees, from how far the nose tip lies beside the other landmarks.
static float yaw(const FacedPoint *points) {
    const FacedPoint eyes = {points[1].x - points[0].x, points[1].y - points[0].y};
    const float x = points[2].x - (points[0].x + points[1].x + points[3].x + points[4].x) / 4;
    const float y = points[2].y - (points[0].y + points[1].y + points[3].y + points[4].y) / 4;
    return 88 * fabsf(x * eyes.x + y * eyes.y) / fmaxf(eyes.x * eyes.x + eyes.y * eyes.y, 1);
}

static float share_outside(const FacedImage *image, FacedSimilarity to_image) {
    int outside = 0;
    for (int y = TOP; y < BOTTOM; y++)
        for (int x = LEFT; x < RIGHT; x++) {
            const FacedPoint at = faced_similarity_apply(to_image, (FacedPoint){x, y});
            outside += at.x < 0 || at.y < 0 || at.x > image->width || at.y > image->height;
        }
    return (float)outside / AREA;
}

static bool cut_out(const FacedImage *image, const FacedPoint *landmarks, FacedImage *grey,
                    FacedSimilarity *to_image, FacedError *error) {
    FacedPoint wanted[FACED_LANDMARKS];
    faced_standard_landmarks(ALIGNED_SIDE, ALIGNED_SIDE, wanted);
    *to_image = faced_similarity_inverse(faced_similarity_fit(landmarks, wanted));
    to_image->shift = faced_similarity_apply(*to_image, (FacedPoint){CUT_LEFT, CUT_TOP});
    FacedImage colour = {0};
    const bool ok = faced_warp(image, *to_image, WIDTH, HEIGHT, NULL, &colour, error) &&
                    faced_image_convert(&colour, 1, grey, error);
    faced_image_free(&colour);
    return ok;
}

bool faced_quality_inspect(const FacedImage *image, const FacedPoint *landmarks,
                           FacedQuality *quality, FacedError *error) {
    FacedImage grey = {0};
    FacedSimilarity to_image;
    if (!cut_out(image, landmarks, &grey, &to_image, error))
        return false;
    float measures[FACED_FLAW_COVERED] = {[FACED_FLAW_BLURRED] = sharpness(grey.pixels),
                                          [FACED_FLAW_TURNED_AWAY] = yaw(landmarks),
                                          [FACED_FLAW_CUT_OFF] = share_outside(image, to_image)};
    measure_exposure(grey.pixels, measures);
    faced_image_free(&grey);

    float least = 1;
    for (FacedFlaw flaw = 0; flaw < FACED_FLAW_COVERED; flaw++) {
        const float fitness = 0.5f + 0.5f * (measures[flaw] - flaws[flaw].limit) /
                                         (flaws[flaw].suspect - flaws[flaw].limit);
        if (fitness < least) {
            least = fitness;
            quality->flaw = flaw;
        }
    }
    quality->value = fminf(quality->value, fmaxf(least, 0));
    return true;
}

bool faced_quality_check(const FacedQuality *quality, FacedError *error) {
    return !faced_quality_is_poor(quality) ||
           faced_fail(error, FACED_UNUSABLE, "low_quality", "The face is %s.",
                      flaws[quality->flaw].advice);
}
