// MiniFASNetV2 (Minivision's Silent-Face-Anti-Spoofing) sorts a picture into three classes, of
// which the second is a live face and the others are prints and screens. It goes by texture,
// colour, and the edge of what is held up. So it sees the detector's box enlarged 2.7 times, not
// aligned, and shrunk without anti-aliasing, as it was trained.
#include "core/face/liveness.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

enum { SIDE = 80, CLASSES = 3, LIVE = 1 };
static const float wanted_span = 2.7f;
// The network's answer is no guide if the photo has room for less than this many times the face's
// box, or if it is grey: its channels differ by less than this many levels on average.
static const float least_span = 1.25f, least_colour = 0.75f;

FacedSession *faced_liveness_open(const char *folder, FacedPool *pool, FacedError *error) {
    static const FacedScaling scaling = {.blue_first = true, .deviation = {1, 1, 1}};
    char path[PATH_MAX];
    FacedBuffer file = {0};
    FacedSession *session = NULL;
    if (faced_model_file_read(folder, "minifasnet.onnx", path, &file, error))
        session = faced_session_open(path, faced_buffer_bytes(&file), &scaling, SIDE, pool, error);
    faced_buffer_free(&file);
    return session;
}

// Bilinear, with the edge pixels repeated.
static void sample(const FacedImage *photo, FacedPoint at, uint8_t *colour) {
    const float x = fminf(fmaxf(at.x - 0.5f, 0), photo->width - 1);
    const float y = fminf(fmaxf(at.y - 0.5f, 0), photo->height - 1);
    const int column = (int)x, row = (int)y;
    const size_t right = column + 1 < photo->width ? 3 : 0;
    const uint8_t *upper = photo->pixels + 3 * ((size_t)row * photo->width + column);
    const uint8_t *lower = row + 1 < photo->height ? upper + 3 * (size_t)photo->width : upper;
    for (size_t i = 0; i < 3; i++) {
        const float above = upper[i] + (x - column) * (upper[right + i] - upper[i]);
        const float below = lower[i] + (x - column) * (lower[right + i] - lower[i]);
        const float raised = above + (y - row) * (below - above) + 0.5f;
        colour[i] = (uint8_t)raised;
    }
}

static float colourfulness(const FacedImage *image) {
    int sum = 0;
    for (const uint8_t *pixel = image->pixels; pixel < image->pixels + 3 * SIDE * SIDE; pixel += 3)
        sum += abs(pixel[0] - pixel[1]) + abs(pixel[2] - pixel[1]);
    return (float)sum / (2 * SIDE * SIDE);
}

// Slides an interval until it lies within the photo.
static float centre_within(float centre, float length, int limit) {
    return fminf(fmaxf(centre, length / 2), limit - length / 2);
}

bool faced_liveness_cut(const FacedImage *photo, const FacedDetection *face,
                        FacedImage *surroundings, FacedError *error) {
    *surroundings = (FacedImage){0};
    const float span =
        fminf(wanted_span, fminf(photo->width / face->width, photo->height / face->height));
    if (span < least_span)
        return true;
    if (!faced_image_allocate(surroundings, SIDE, SIDE, 3, error))
        return false;
    const float width = span * face->width, height = span * face->height;
    const FacedPoint centre = {centre_within(face->centre.x, width, photo->width),
                               centre_within(face->centre.y, height, photo->height)};
    static const FacedSimilarity turns[] = {{.a = 1}, {.b = 1}, {.a = -1}, {.b = -1}};
    const FacedSimilarity turn = turns[faced_quarter_turns(face->landmarks)];
    uint8_t *colour = surroundings->pixels;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++, colour += 3) {
            const FacedPoint off = faced_similarity_apply(
                turn, (FacedPoint){(x + 0.5f) / SIDE - 0.5f, (y + 0.5f) / SIDE - 0.5f});
            sample(photo, (FacedPoint){centre.x + off.x * width, centre.y + off.y * height},
                   colour);
        }
    if (colourfulness(surroundings) < least_colour)
        faced_image_free(surroundings);
    return true;
}

bool faced_liveness_judge(const FacedSession *network, const FacedImage *surroundings,
                          float *liveness, FacedError *error) {
    *liveness = NAN;
    if (!surroundings->pixels)
        return true;
    float logits[CLASSES], total = 0;
    if (!faced_session_run(network, &(FacedCanvas){surroundings, SIDE, SIDE},
                           &(FacedOutput){NULL, logits, CLASSES}, 1, error))
        return false;
    for (int i = 0; i < CLASSES; i++)
        total += expf(logits[i] - logits[LIVE]);
    *liveness = 1 / total;
    return true;
}
