#include "core/face/scan.h"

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

static void drop_unlikely(FacedDetections *candidates, float likely, float tiny_side) {
    faced_detections_merge(candidates);
    size_t kept = 0, faint = 0;
    for (size_t i = 0; i < candidates->count; i++) {
        const FacedDetection face = candidates->faces[i];
        if (face.confidence >= likely ||
            (faced_detection_side(&face) < tiny_side && faint++ < MAX_FAINT))
            candidates->faces[kept++] = face;
    }
    candidates->count = kept;
}

bool faced_propose_faces(const FacedSession *yunet, FacedPhoto *photo, float min_confidence,
                         FacedDetections *candidates, FacedError *error) {
    const float area = (float)photo->full.width * photo->full.height;
    const float scanned_area = fminf(fmaxf(area / 4, MIN_AREA), MAX_AREA);
    const float scale =
        fminf(sqrtf(scanned_area / area), faced_photo_scale_within(photo, MAX_SIDE));
    FacedImage copy = {0};
    const bool done = (area > FULL_DECODE_AREA || faced_photo_decode(photo, 1, error)) &&
                      faced_photo_shrink(photo, scale, &copy, error) &&
                      faced_yunet_detect(yunet, &copy, faint_share * scale * min_confidence,
                                         (FacedSimilarity){.a = 1 / scale}, candidates, error);
    faced_image_free(&copy);
    drop_unlikely(candidates, likely_share * min_confidence, TINY_SIDE / scale);
    return done;
}
