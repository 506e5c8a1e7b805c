// The routes that identify, verify, compare and detect faces.
#include "server/api/v1/inputs.h"
#include "server/api/v1/routes.h"
#include "server/service/people.h"
#include "server/service/tracking.h"

#include <math.h>

static const double LEAST_CONFIDENCE = 0.1;

static FacedExtractOptions read_extract_options(Fields *fields) {
    double confidence = 0;
    int faces = 0;
    fields_number(fields, "min_confidence", LEAST_CONFIDENCE, 1, &confidence);
    fields_integer(fields, "max_faces", 1, MAX_FACES, &faces);
    return (FacedExtractOptions){.min_confidence = (float)confidence, .max_faces = faces};
}

static void write_place(Json *json, FacedInput input, const FacedDetectedFace *face) {
    if (input == FACED_INPUT_MATRIX) {
        json_raw(json, "box", NULL);
        return;
    }
    json_object(json, "box");
    json_integer(json, "x", face->box.x);
    json_integer(json, "y", face->box.y);
    json_integer(json, "width", face->box.width);
    json_integer(json, "height", face->box.height);
    json_end(json);
    if (input == FACED_INPUT_PHOTO)
        json_number(json, "confidence", face->confidence);
    write_quality(json, &face->quality);
}

static void write_comparison(Json *json, const Candidate *candidate) {
    json_text(json, "identity", candidate->identity);
    json_text(json, "face", id_format(candidate->face).text);
    json_number(json, "distance", candidate->distance);
    json_number(json, "score", candidate->score);
}

static void write_liveness(Json *json, const Extraction *faces, size_t face) {
    if (faces->liveness.mode != LIVENESS_OFF)
        json_number(json, "liveness", faces->detected.faces[face].liveness);
}

static void write_metadata(void *json, const char *metadata) {
    json_raw(json, "metadata", metadata);
}

// Why no one is named, or else what the key may learn of the person.
static bool write_verdict(Request *request, const Recognition *found) {
    Json *json = &request->json;
    if (found->reason) {
        json_text(json, "reason", found->reason);
        return true;
    }
    write_optional(json, "display_name", found->candidates->display_name);
    return !request->call.key.sees_metadata ||
           person_metadata(&request->call, found->candidates->person, write_metadata, json);
}

static bool write_recognition(Request *request, const Recognition *found) {
    Json *json = &request->json;
    json_text(json, "identity", found->reason ? NULL : found->candidates->identity);
    if (!write_verdict(request, found))
        return false;
    if (found->reason == faced_verdict_reasons[FACED_TOO_SMALL])
        json_flag(json, "too_small", true);
    json_array(json, "candidates");
    for (size_t i = 0; i < found->count; i++) {
        json_object(json, NULL);
        write_comparison(json, &found->candidates[i]);
        json_end(json);
    }
    json_end(json);
    return true;
}

// Leaves the face's object open.
static bool write_face(Request *request, const Extraction *faces, size_t face,
                       const Recognition *found) {
    Json *json = &request->json;
    json_object(json, NULL);
    write_place(json, collection_recipe(&request->call)->input, &faces->detected.faces[face]);
    write_liveness(json, faces, face);
    return write_recognition(request, found);
}

static bool identify_still(Request *request, FacedBytes file, FacedExtractOptions options,
                           int top_k) {
    Extraction faces;
    bool ok = extract_from_file(&request->call, file, options, &faces);
    for (size_t i = 0; ok && i < faces.detected.count; i++) {
        Recognition found;
        if (!(ok = recognise(&request->call, extraction_probe(&faces, i), top_k, &found)))
            break;
        ok = write_face(request, &faces, i, &found);
        json_end(&request->json);
    }
    extraction_close(&faces);
    return ok;
}

static bool identify_frame(Request *request, FrameOrigin origin, FacedBytes file,
                           FacedExtractOptions options, int top_k) {
    Json *json = &request->json;
    Tracking tracking;
    bool ok = tracking_open(&request->call, origin, file, options, &tracking);
    for (size_t i = 0; ok && i < tracking.faces.detected.count; i++) {
        Recognition found;
        FacedFaceId visit;
        if (!(ok = tracking_recognise(&request->call, &tracking, i, top_k, &found, &visit)))
            break;
        ok = write_face(request, &tracking.faces, i, &found);
        json_text(json, "visit", id_format(visit).text);
        json_end(json);
    }
    json_end(json);
    json_array(json, "ended");
    for (size_t i = 0; ok && i < tracking.source->ended_count; i++)
        json_text(json, NULL, tracking.source->ended[i].text);
    tracking_close(&tracking);
    return ok;
}

static FrameOrigin read_origin(Fields *fields) {
    FrameOrigin origin = {NULL, NAN};
    if (fields_moment(fields, "time", &origin.time))
        fields_require(fields, "source");
    fields_text(fields, "source", &origin.source);
    return origin;
}

bool post_identify(Request *request) {
    Call *call = &request->call;
    FacedBytes file = read_input(request->fields, collection_recipe(call));
    FacedExtractOptions options = read_extract_options(request->fields);
    const FrameOrigin origin = read_origin(request->fields);
    int top_k = 1;
    fields_integer(request->fields, "top_k", 1, FACED_MAX_MATCHES, &top_k);
    GroupName group = call->group;
    if (!read_group(request, &group) || !fields_done(request->fields) ||
        !call_confine(call, &group))
        return false;

    Json *json = &request->json;
    json_object(json, NULL);
    json_integer(json, "model", collection_version(call));
    json_array(json, "faces");
    return (origin.source ? identify_frame(request, origin, file, options, top_k)
                          : identify_still(request, file, options, top_k)) &&
           reply_json(request, 200);
}

bool post_verify(Request *request) {
    const Call *call = &request->call;
    const FacedRecipe *recipe = collection_recipe(call);
    FacedBytes file = read_input(request->fields, recipe);
    const char *identity = read_identity(request->fields);
    PersonName name;
    if (!fields_done(request->fields) || !person_name_normalise(identity, &name, &request->error))
        return false;

    Extraction faces;
    Recognition found;
    bool ok = extract_from_file(call, file, (FacedExtractOptions){.max_faces = 1}, &faces) &&
              verify_person(call, &faces, &name, &found);
    if (ok) {
        Json *json = &request->json;
        json_object(json, NULL);
        json_flag(json, "match", !found.reason);
        ok = write_verdict(request, &found);
        if (found.count) {
            write_comparison(json, found.candidates);
        } else { // this key may not learn how near a miss was
            json_text(json, "identity", name.text);
            json_raw(json, "face", NULL);
            json_raw(json, "distance", NULL);
            json_number(json, "score", 0);
        }
        write_place(json, recipe->input, faces.detected.faces);
        write_liveness(json, &faces, 0);
        json_integer(json, "model", collection_version(call));
    }
    extraction_close(&faces);
    return ok && reply_json(request, 200);
}

bool post_compare(Request *request) {
    static const char *const names[] = {"a", "b"};
    FacedBytes files[2] = {0};
    for (int i = 0; i < 2; i++) {
        fields_require(request->fields, names[i]);
        fields_file(request->fields, names[i], &files[i]);
    }
    double rate = faced_default_false_match_rate(FACED_INPUT_PHOTO);
    read_false_match_rate(request->fields, &rate);
    PhotoComparison comparison;
    if (!fields_done(request->fields) || !compare_photos(&request->call, files, rate, &comparison))
        return false;

    Json *json = &request->json;
    json_object(json, NULL);
    json_flag(json, "match", comparison.verdict == FACED_NAMED);
    if (comparison.verdict != FACED_NAMED)
        json_text(json, "reason", faced_verdict_reasons[comparison.verdict]);
    json_number(json, "score", comparison.score);
    json_number(json, "distance", comparison.distance);
    for (int i = 0; i < 2; i++) {
        json_object(json, names[i]);
        write_place(json, FACED_INPUT_PHOTO, &comparison.faces[i]);
        json_end(json);
    }
    return reply_json(request, 200);
}

bool post_detect(Request *request) {
    FacedBytes file = read_input(request->fields, &(FacedRecipe){.input = FACED_INPUT_PHOTO});
    FacedExtractOptions options = read_extract_options(request->fields);
    Extraction faces = {0};
    bool ok = fields_done(request->fields) && detect_faces(&request->call, file, options, &faces);
    Json *json = &request->json;
    json_object(json, NULL);
    json_array(json, "faces");
    for (size_t i = 0; ok && i < faces.detected.count; i++) {
        const FacedDetectedFace *face = &faces.detected.faces[i];
        json_object(json, NULL);
        write_place(json, FACED_INPUT_PHOTO, face);
        json_array(json, "landmarks");
        for (int point = 0; point < FACED_LANDMARKS; point++) {
            json_array(json, NULL);
            json_number(json, NULL, face->landmarks[point].x);
            json_number(json, NULL, face->landmarks[point].y);
            json_end(json);
        }
        json_end(json);
        json_end(json);
    }
    extraction_close(&faces);
    return ok && reply_json(request, 200);
}
