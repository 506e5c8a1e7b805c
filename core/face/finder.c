// The detector, YuNet, costs time in proportion to the area that it is shown, and its landmarks are
// good only for upright faces of middling size. So faces are found in up to four steps:
//
// 1. Scan. One lenient pass over a shrunken copy of the photo proposes candidates.
// 2. Confirm. A second pass over a small window, with the candidate upright and at a fixed size,
//    decides whether it is a face and places its landmarks. It is spared a face that the scan
//    was sure of, and saw as the window would show it.
// 3. Turn. If no face is clearly upright, the scan's strongest responses are tried the other ways
//    up. A photo that proves to be turned is scanned again the right way up.
// 4. Sharpen. A large JPEG is first decoded at a reduced size. If that leaves a face with too few
//    pixels, the part with the faces is decoded again in more detail, and they are confirmed anew.
//
// Some faces on their side give the scan no response at all. So a photo that should show a face and
// seems to have none is scanned every other way up.
//
// A camera's leads confine the scan to a part of the frame, and add candidates of their own.
#include "core/face/finder.h"

#include "core/face/liveness.h"
#include "core/face/photo.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    // A photo is scanned at half size, within these limits. The upper one shows a face of 100
    // pixels in a 4K frame, and keeps a face that fills the frame under the 600 that YuNet sees.
    MIN_SCAN_AREA = 160 * 160,
    MAX_SCAN_AREA = 768 * 432,
    MAX_SCAN_SIDE = 2048,
    // Up to this area, decoding in full is cheaper than the risk of decoding twice.
    FULL_DECODE_AREA = 1280 * 720,
    // YuNet is unsure of faces under this size, so a few faint ones are candidates too.
    TINY_SIDE = 28,
    MAX_FAINT = 8,
    MAX_HINTS = 2,
    WINDOW_SIDE = 128,
    // The window shows a face at 71 pixels, and the landmarks are as good between these sides.
    MIN_CLEAR_SIDE = 56,
    MAX_CLEAR_SIDE = 176,
    // A face with fewer decoded pixels than this is blurred, if the photo has more.
    SHARP_SIDE = 80,
    // Twice the faces wanted and this many more are confirmed at most, which bounds the work on a
    // texture that looks like faces from afar.
    SPARE_CANDIDATES = 16,
};
// The side of a cutout or a window, in units of the longer side of its face's box.
static const float cutout_span = 1.8f;
// The side of what is decoded in detail around a candidate. It has room for the cutout, or for the
// surroundings that liveness needs, wherever the second look may move the face.
static const float detail_span = 3, surroundings_span = 6;
// A candidate needs this share of the confidence that a face needs, and a tiny one the faint share.
// That falls with the scale, since the more a photo is shrunk, the more of its faces are tiny.
static const float likely_share = 0.7f, faint_share = 0.3f;
// 49 of 50 faces on their side reach this confidence in the scan.
static const float least_hint = 0.06f;
// YuNet is this sure of most clear, upright faces, and of nearly no upside-down one.
static const float upright_confidence = 0.915f;
// Under that, a face counts as turned if turning takes away this share of YuNet's doubt, and leaves
// at least this confidence.
static const float doubt_removed = 0.2f, least_turned_confidence = 0.8f;
static const float max_clear_roll = 0.2f; // radians

typedef struct {
    const FacedSession *yunet;
    FacedPhoto photo;
    FacedBox scanned;
    float min_confidence;
    size_t max_faces;
    bool surroundings;
    bool sharpened;
    bool only_scanned;          // every candidate is as the first scan gave it
    FacedDetections candidates; // in pixels of the full photo, like the hints
    // The scan's strongest responses, however faint. A face on its side gives no more than that.
    FacedDetection hints[MAX_HINTS];
    size_t hint_count;
    FacedCutouts *found;
} Finder;

// The scale, at most 1, that brings the longer side down to `side`.
static float scale_within(const FacedFrame *frame, int side) {
    return fminf(1, (float)side / FACED_MAX(frame->width, frame->height));
}

static FacedArea area_around(const FacedDetection *face, float span) {
    const float reach = faced_detection_side(face) * span / 2;
    return (FacedArea){{face->centre.x - reach, face->centre.y - reach},
                       {face->centre.x + reach, face->centre.y + reach}};
}

static float decoded_scale(const Finder *finder, const FacedDetection *face) {
    return faced_photo_pixels(&finder->photo, area_around(face, cutout_span)).scale;
}

// Copies a face and its margin, as far as the photo has them.
static bool cut_out(const Finder *finder, const FacedDetection *face, FacedImage *cutout,
                    FacedSimilarity *to_photo, FacedError *error) {
    FacedExcerpt copy;
    const bool ok = faced_photo_copy(&finder->photo, area_around(face, cutout_span), 1,
                                     FACED_CUTOUT_SIDE, &copy, error);
    *cutout = copy.image;
    *to_photo = faced_excerpt_to_photo(&copy);
    return ok;
}

static float scan_scale(const FacedFrame *frame) {
    const float area = (float)frame->width * frame->height;
    const float scanned_area = fminf(fmaxf(area / 4, MIN_SCAN_AREA), MAX_SCAN_AREA);
    return fminf(sqrtf(scanned_area / area), scale_within(frame, MAX_SCAN_SIDE));
}

float faced_find_scale(const FacedFrame *frame, const FacedDetection *faces, size_t count) {
    float scale = (float)frame->width * frame->height > FULL_DECODE_AREA ? scan_scale(frame) : 1;
    for (size_t i = 0; i < count; i++)
        scale = fmaxf(scale, SHARP_SIDE / faced_detection_side(&faces[i]));
    return fminf(scale, 1);
}

static bool shrink_scanned(Finder *finder, float scale, FacedExcerpt *copy, FacedError *error) {
    FacedPhoto *photo = &finder->photo;
    const FacedBox part = finder->scanned;
    if (!faced_photo_decode(photo, faced_find_scale(photo->frame, NULL, 0), error))
        return false;
    if (part.width == photo->frame->width && part.height == photo->frame->height)
        return faced_photo_shrink(photo, scale, copy, error);
    const FacedArea area = {{part.x, part.y}, {part.x + part.width, part.y + part.height}};
    return faced_photo_copy(photo, area, scale, MAX_SCAN_SIDE, copy, error);
}

// Adds candidates for faces that are rolled by about these quarter turns.
static bool scan(Finder *finder, int quarter_turns, FacedError *error) {
    if (!finder->scanned.width)
        return true;
    const float scale = scan_scale(finder->photo.frame);
    FacedExcerpt copy = {.scale = scale};
    FacedSimilarity turn = {.a = 1};
    bool ok = shrink_scanned(finder, scale, &copy, error);
    if (ok && quarter_turns) {
        FacedImage unturned = copy.image;
        ok = faced_turn_back(&unturned, quarter_turns, finder->photo.pool, &copy.image, &turn,
                             error);
        faced_image_free(&unturned);
    }
    const FacedSimilarity to_photo = {
        turn.a / copy.scale, turn.b / copy.scale,
        faced_similarity_apply(faced_excerpt_to_photo(&copy), turn.shift)};
    const float faint = faint_share * scale * finder->min_confidence;
    FacedDetections *all = &finder->candidates;
    ok = ok && faced_yunet_detect(finder->yunet, &copy.image, fminf(faint, least_hint), to_photo,
                                  all, error);
    faced_image_free(&copy.image);
    faced_detections_merge(all);

    size_t kept = 0, tiny = 0;
    finder->hint_count = 0;
    for (size_t i = 0; i < all->count; i++) {
        const FacedDetection face = all->faces[i];
        if (i < MAX_HINTS && face.confidence >= least_hint)
            finder->hints[finder->hint_count++] = face;
        const bool is_tiny = faced_detection_side(&face) < TINY_SIDE / scale;
        if (face.confidence >= likely_share * finder->min_confidence ||
            (face.confidence >= faint && is_tiny && tiny++ < MAX_FAINT))
            all->faces[kept++] = face;
    }
    all->count = kept;
    return ok;
}

// Adds the places where the scan has seen nothing. Where it has, it knows better.
static bool follow(Finder *finder, const FacedLeads *leads, FacedError *error) {
    FacedDetections *all = &finder->candidates;
    const size_t scanned = all->count;
    if (!leads || !leads->count)
        return true;
    FacedDetection *faces = realloc(all->faces, (scanned + leads->count) * sizeof *faces);
    if (!faces)
        return faced_out_of_memory(error);
    all->faces = faces;
    for (const FacedDetection *place = leads->places; place < leads->places + leads->count;
         place++) {
        bool seen = false;
        for (size_t i = 0; i < scanned; i++)
            seen |= faced_detections_coincide(&faces[i], place);
        if (!seen)
            faces[all->count++] = *place;
    }
    return true;
}

// Runs YuNet on a window of the cutout in which the candidate is central and, but for the quarter
// turns, upright. Gives the face that it finds there, or one of confidence 0.
static bool detect_in_window(const Finder *finder, const FacedImage *cutout,
                             const FacedDetection *candidate, int quarter_turns,
                             float min_confidence, FacedDetection *face, FacedError *error) {
    const float roll = faced_roll(candidate->landmarks) + quarter_turns * (float)M_PI_2;
    const float step = faced_detection_side(candidate) * cutout_span / WINDOW_SIDE;
    FacedSimilarity to_cutout = {step * cosf(roll), step * sinf(roll), candidate->centre};
    to_cutout.shift =
        faced_similarity_apply(to_cutout, (FacedPoint){-WINDOW_SIDE / 2.0f, -WINDOW_SIDE / 2.0f});
    FacedImage window = {0};
    FacedDetections seen = {0};
    const bool ok =
        faced_warp(cutout, to_cutout, WINDOW_SIDE, WINDOW_SIDE, finder->photo.pool, &window,
                   error) &&
        faced_yunet_detect(finder->yunet, &window, min_confidence, to_cutout, &seen, error);
    faced_detections_merge(&seen);
    *face = (FacedDetection){0};
    for (size_t i = 0; i < seen.count; i++) {
        const FacedDetection *each = &seen.faces[i];
        const float apart =
            hypotf(each->centre.x - candidate->centre.x, each->centre.y - candidate->centre.y);
        // The box around a face on its side is often twice too large, so there the centre decides.
        const bool same = faced_detections_coincide(each, candidate) ||
                          (quarter_turns && apart < faced_detection_side(each) / 2);
        if (same && each->confidence > face->confidence)
            *face = *each;
    }
    free(seen.faces);
    faced_image_free(&window);
    return ok;
}

// Replaces `face` with the candidate another way up, if that is clearly better. YuNet gives an
// upside-down face upright landmarks, and all faces that are aligned so look alike to an embedder.
static bool try_turns(const Finder *finder, const FacedImage *cutout,
                      const FacedDetection *candidate, FacedDetection *face, FacedError *error) {
    static const int turns[] = {2, 1, 3};
    float needed = fmaxf(1 - (1 - face->confidence) * (1 - doubt_removed), least_turned_confidence);
    for (size_t i = 0; i < FACED_COUNT(turns) && face->confidence < upright_confidence; i++) {
        FacedDetection turned;
        if (!detect_in_window(finder, cutout, candidate, turns[i], needed, &turned, error))
            return false;
        if (turned.confidence > 0) {
            *face = turned;
            needed = turned.confidence;
        }
    }
    return true;
}

// `scale` is that of the pixels in which the face was seen.
static bool is_blurred(const Finder *finder, const FacedDetection *face, float scale) {
    return !finder->sharpened && scale < 1 && faced_detection_side(face) * scale < SHARP_SIDE;
}

static bool is_found(const FacedCutouts *found, const FacedDetection *face) {
    for (size_t i = 0; i < found->count; i++)
        if (faced_detections_coincide(&found->faces[i].in_photo, face))
            return true;
    return false;
}

static bool is_beyond_doubt(const Finder *finder, const FacedDetection *candidate) {
    const float side = faced_detection_side(candidate) * scan_scale(finder->photo.frame);
    return finder->only_scanned && candidate->confidence >= upright_confidence &&
           candidate->confidence >= finder->min_confidence && side >= MIN_CLEAR_SIDE &&
           side <= MAX_CLEAR_SIDE && fabsf(faced_roll(candidate->landmarks)) < max_clear_roll;
}

// Candidates that are confirmed at once, each into a cutout of its own.
typedef struct {
    const Finder *finder;
    const FacedDetection *candidates;
    FacedCutout *faces;
} Batch;

static bool confirm(void *context, size_t index, FacedError *error) {
    const Batch *batch = context;
    const Finder *finder = batch->finder;
    const FacedDetection *candidate = &batch->candidates[index];
    FacedCutout *face = &batch->faces[index];
    FacedSimilarity to_photo;
    if (!cut_out(finder, candidate, &face->image, &to_photo, error))
        return false;
    face->decoded_scale = decoded_scale(finder, candidate);
    const FacedDetection in_cutout =
        faced_detection_moved(candidate, faced_similarity_inverse(to_photo));
    FacedDetection seen = in_cutout;
    const bool ok =
        is_beyond_doubt(finder, candidate) ||
        (detect_in_window(finder, &face->image, &in_cutout, 0,
                          likely_share * finder->min_confidence, &seen, error) &&
         (seen.confidence == 0 || try_turns(finder, &face->image, &in_cutout, &seen, error)));
    face->in_photo = faced_detection_moved(&seen, to_photo);
    memcpy(face->landmarks, seen.landmarks, sizeof face->landmarks);
    return ok;
}

// Adds those of the candidates that are faces to the faces found, which must have room for them
// all. A doubtful face that is blurred is kept for now, since it will be confirmed in more detail.
static bool confirm_batch(Finder *finder, const FacedDetection *candidates, size_t count,
                          FacedError *error) {
    FacedCutouts *found = finder->found;
    Batch batch = {finder, candidates, found->faces + found->count};
    memset(batch.faces, 0, count * sizeof *batch.faces);
    const bool ok = faced_pool_try(finder->photo.pool, count, confirm, &batch, error);
    for (size_t i = 0; i < count; i++) {
        const FacedDetection *face = &batch.faces[i].in_photo;
        const bool is_face =
            face->confidence >= finder->min_confidence ||
            (face->confidence > 0 && is_blurred(finder, face, batch.faces[i].decoded_scale));
        if (is_face && !is_found(found, face))
            found->faces[found->count++] = batch.faces[i];
        else
            faced_image_free(&batch.faces[i].image);
    }
    return ok;
}

// Sorts detections, and cutouts too, which begin with one.
static int largest_first(const void *first, const void *second) {
    const FacedDetection *a = first, *b = second;
    const float difference = b->width * b->height - a->width * a->height;
    return (difference > 0) - (difference < 0);
}

static bool confirm_all(Finder *finder, FacedError *error) {
    FacedDetections *candidates = &finder->candidates;
    FacedCutouts *found = finder->found;
    if (!candidates->count)
        return true;
    if (!(found->faces = calloc(candidates->count, sizeof *found->faces)))
        return faced_out_of_memory(error);
    qsort(candidates->faces, candidates->count, sizeof *candidates->faces, largest_first);
    const size_t tries = FACED_MIN(candidates->count, 2 * finder->max_faces + SPARE_CANDIDATES);
    bool ok = true;
    for (size_t tried = 0; ok && tried < tries && found->count < finder->max_faces;) {
        const size_t count = FACED_MIN(tries - tried, finder->max_faces - found->count);
        ok = confirm_batch(finder, candidates->faces + tried, count, error);
        tried += count;
    }
    qsort(found->faces, found->count, sizeof *found->faces, largest_first);
    return ok;
}

// Makes the faces found the only candidates, to be confirmed anew.
static void reopen(Finder *finder) {
    finder->only_scanned = false;
    finder->candidates.count = finder->found->count;
    for (size_t i = 0; i < finder->found->count; i++)
        finder->candidates.faces[i] = finder->found->faces[i].in_photo;
    faced_cutouts_free(finder->found);
}

// The most confident face, found or hinted at, tells how the photo is turned.
static bool scan_again_if_turned(Finder *finder, FacedError *error) {
    const FacedCutouts *found = finder->found;
    FacedDetection best = {0};
    for (size_t i = 0; i < found->count; i++)
        if (found->faces[i].in_photo.confidence > best.confidence)
            best = found->faces[i].in_photo;
    for (size_t i = 0; i < finder->hint_count && best.confidence < upright_confidence; i++) {
        if (is_found(found, &finder->hints[i]))
            continue;
        FacedImage cutout = {0};
        FacedSimilarity to_photo;
        if (!cut_out(finder, &finder->hints[i], &cutout, &to_photo, error))
            return false;
        const FacedDetection hint =
            faced_detection_moved(&finder->hints[i], faced_similarity_inverse(to_photo));
        FacedDetection turned = {0};
        const bool ok = try_turns(finder, &cutout, &hint, &turned, error);
        faced_image_free(&cutout);
        if (!ok)
            return false;
        if (turned.confidence > best.confidence)
            best = turned;
    }
    const int quarter_turns = best.confidence > 0 ? faced_quarter_turns(best.landmarks) : 0;
    if (!quarter_turns)
        return true;
    reopen(finder);
    return scan(finder, quarter_turns, error) && confirm_all(finder, error);
}

static bool decode_candidates(Finder *finder, float scale, FacedError *error) {
    const FacedDetections *candidates = &finder->candidates;
    FacedArea all = {{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
    for (size_t i = 0; i < candidates->count; i++) {
        const FacedArea own = area_around(&candidates->faces[i],
                                          finder->surroundings ? surroundings_span : detail_span);
        all = (FacedArea){{fminf(all.from.x, own.from.x), fminf(all.from.y, own.from.y)},
                          {fmaxf(all.to.x, own.to.x), fmaxf(all.to.y, own.to.y)}};
    }
    return faced_photo_decode_area(&finder->photo, all, scale, error);
}

// Decodes in the detail that the scan's sure faces will need, so that they are confirmed only once.
static bool anticipate(Finder *finder, FacedError *error) {
    float scale = 0;
    for (size_t i = 0; i < finder->candidates.count; i++) {
        const FacedDetection *face = &finder->candidates.faces[i];
        if (face->confidence >= finder->min_confidence &&
            is_blurred(finder, face, decoded_scale(finder, face)))
            scale = fmaxf(scale, SHARP_SIDE / faced_detection_side(face));
    }
    return scale == 0 || decode_candidates(finder, scale, error);
}

static bool sharpen(Finder *finder, FacedError *error) {
    const FacedCutouts *found = finder->found;
    float scale = 0;
    bool blurred = false;
    for (size_t i = 0; i < found->count; i++) {
        const FacedCutout *face = &found->faces[i];
        blurred |= is_blurred(finder, &face->in_photo, face->decoded_scale);
        scale = fmaxf(scale, SHARP_SIDE / faced_detection_side(&face->in_photo));
    }
    if (!blurred)
        return true;
    finder->sharpened = true;
    reopen(finder);
    return decode_candidates(finder, scale, error) && confirm_all(finder, error);
}

static bool scan_every_turn_if_none(Finder *finder, FacedError *error) {
    if (finder->found->count)
        return true;
    reopen(finder);
    finder->sharpened = false;
    finder->min_confidence = fmaxf(finder->min_confidence, least_turned_confidence);
    return scan(finder, 1, error) && scan(finder, 2, error) && scan(finder, 3, error) &&
           confirm_all(finder, error) && sharpen(finder, error);
}

static bool cut_surroundings(const Finder *finder, FacedError *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < finder->found->count; i++) {
        FacedCutout *face = &finder->found->faces[i];
        const FacedExcerpt pixels =
            faced_photo_pixels(&finder->photo, area_around(&face->in_photo, cutout_span));
        const FacedDetection decoded = faced_detection_moved(
            &face->in_photo, faced_similarity_inverse(faced_excerpt_to_photo(&pixels)));
        ok = faced_liveness_cut(&pixels.image, &decoded, &face->surroundings, error);
    }
    return ok;
}

bool faced_find_faces(const FacedSession *yunet, const FacedFrame *frame,
                      const FacedFindOptions *options, FacedCutouts *found, FacedError *error) {
    *found = (FacedCutouts){0};
    const FacedLeads *leads = options->leads;
    Finder finder = {
        yunet,
        {frame, faced_session_pool(yunet), .whole = leads ? leads->decoded : (FacedImage){0}},
        leads ? leads->changed : (FacedBox){0, 0, frame->width, frame->height},
        .min_confidence = options->min_confidence,
        .max_faces = options->max_faces,
        .surroundings = options->surroundings,
        .only_scanned = !leads,
        .found = found};
    const bool ok = scan(&finder, 0, error) && follow(&finder, leads, error) &&
                    anticipate(&finder, error) && confirm_all(&finder, error) &&
                    scan_again_if_turned(&finder, error) && sharpen(&finder, error) &&
                    (!options->face_expected || scan_every_turn_if_none(&finder, error)) &&
                    (!options->surroundings || cut_surroundings(&finder, error));
    free(finder.candidates.faces);
    faced_photo_free(&finder.photo);
    return ok;
}

bool faced_assume_face(const FacedFrame *frame, FacedCutouts *found, FacedError *error) {
    FacedCutout *face = calloc(1, sizeof *face);
    *found = (FacedCutouts){face, face != NULL};
    if (!face)
        return faced_out_of_memory(error);
    FacedPhoto photo = {.frame = frame};
    FacedExcerpt copy;
    const bool ok =
        faced_photo_shrink(&photo, scale_within(frame, FACED_CUTOUT_SIDE), &copy, error);
    faced_photo_free(&photo);
    face->image = copy.image;
    const int width = frame->width, height = frame->height;
    face->in_photo =
        (FacedDetection){{width / 2.0f, height / 2.0f}, width, height, .confidence = 1};
    faced_standard_landmarks(width, height, face->in_photo.landmarks);
    faced_standard_landmarks(face->image.width, face->image.height, face->landmarks);
    return ok;
}

void faced_cutouts_free(FacedCutouts *found) {
    for (size_t i = 0; i < found->count; i++) {
        faced_image_free(&found->faces[i].image);
        faced_image_free(&found->faces[i].surroundings);
    }
    free(found->faces);
    *found = (FacedCutouts){0};
}
