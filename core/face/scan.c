#include "core/face/scan.h"

#include "core/base/common.h"

#include <math.h>

enum {
    // A photo is scanned at half size, within these limits. The upper one shows a face of 100
    // pixels in a 4K frame, and keeps a face that fills the frame under the 600 that YuNet sees.
    MIN_AREA = 160 * 160,
    MAX_AREA = 768 * 432,
    MAX_SIDE = 2048,
    // Up to this area, decoding in full is cheaper than the risk of decoding twice.
    FULL_DECODE_AREA = 1280 * 720,
    // YuNet is unsure of faces under this size, so a few faint ones get a closer look too.
    TINY_SIDE = 28,
    MAX_FAINT = 8,
};
// Shares of the confidence that a face must have in the end. The faint one falls with the scale,
// since the more a photo is shrunk, the more of its usable faces are tiny.
static const float likely_share = 0.7f, faint_share = 0.3f;
// 49 of 50 faces on their side reach this confidence.
static const float least_hint = 0.06f;

static void take_hints(FacedProposals *proposals) {
    const FacedDetections *all = &proposals->candidates;
    proposals->hint_count = 0;
    for (size_t i = 0; i < FACED_MIN(all->count, FACED_HINTS); i++)
        if (all->faces[i].confidence >= least_hint)
            proposals->hints[proposals->hint_count++] = all->faces[i];
}

static void drop_unlikely(FacedDetections *candidates, float likely, float faint, float tiny_side) {
    size_t kept = 0, tiny = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const FacedDetection face = candidates->faces[i];
        if (face.confidence >= likely ||
            (face.confidence >= faint && faced_detection_side(&face) < tiny_side &&
             tiny++ < MAX_FAINT))
            candidates->faces[kept++] = face;
    }
    candidates->count = kept;
}

// Gives the copy to scan, and what takes its points to the full photo.
static bool copy_photo(FacedPhoto *photo, float scale, int quarter_turns, FacedImage *copy,
                       FacedSimilarity *to_photo, FacedError *error) {
    FacedSimilarity turn = {.a = 1};
    bool done = faced_photo_shrink(photo, scale, copy, error);
    if (done && quarter_turns) {
        FacedImage shrunken = *copy;
        done = faced_turn_back(&shrunken, quarter_turns, photo->pool, copy, &turn, error);
        faced_image_free(&shrunken);
    }
    *to_photo = (FacedSimilarity){
        turn.a / scale, turn.b / scale, {turn.shift.x / scale, turn.shift.y / scale}};
    return done;
}

bool faced_propose_faces(const FacedSession *yunet, FacedPhoto *photo, int quarter_turns,
                         float min_confidence, FacedProposals *proposals, FacedError *error) {
    const float area = (float)photo->frame->width * photo->frame->height;
    const float scanned_area = fminf(fmaxf(area / 4, MIN_AREA), MAX_AREA);
    const float scale =
        fminf(sqrtf(scanned_area / area), faced_photo_scale_within(photo, MAX_SIDE));
    const float faint = faint_share * scale * min_confidence;
    FacedDetections *candidates = &proposals->candidates;
    FacedImage copy = {0};
    FacedSimilarity to_photo;
    const bool done =
        (area > FULL_DECODE_AREA || faced_photo_decode(photo, 1, error)) &&
        copy_photo(photo, scale, quarter_turns, &copy, &to_photo, error) &&
        faced_yunet_detect(yunet, &copy, fminf(faint, least_hint), to_photo, candidates, error);
    faced_image_free(&copy);
    faced_detections_merge(candidates);
    take_hints(proposals);
    drop_unlikely(candidates, likely_share * min_confidence, faint, TINY_SIDE / scale);
    return done;
}
