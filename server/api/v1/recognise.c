#include "server/api/v1/inputs.h"
#include "server/api/v1/routes.h"
#include "server/service/recognition.h"

static const double LEAST_CONFIDENCE = 0.1;

static FacedExtractOptions read_look(Fields *fields) {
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

static void write_reason(Json *json, FacedVerdict verdict) {
    if (verdict != FACED_NAMED)
        json_text(json, "reason", faced_verdict_reasons[verdict]);
}

static bool identify_face(Request *request, const Probe *probe, size_t face, size_t wanted) {
    Recognition found;
    if (!recognise(&request->call, probe->gallery, probe_query(probe, face), wanted, &found))
        return false;
    Json *json = &request->json;
    json_object(json, NULL);
    write_place(json, probe->gallery->recipe.input, &probe->detected.faces[face]);
    json_text(json, "identity", found.verdict == FACED_NAMED ? found.candidates->identity : NULL);
    write_reason(json, found.verdict);
    if (found.verdict == FACED_TOO_SMALL)
        json_flag(json, "too_small", true);
    json_array(json, "candidates");
    for (size_t i = 0; i < found.count; i++) {
        json_object(json, NULL);
        write_comparison(json, &found.candidates[i]);
        json_end(json);
    }
    json_end(json);
    json_end(json);
    return true;
}

bool post_identify(Request *request) {
    Gallery *gallery = request->gallery;
    FacedBytes file = read_input(request->fields, &gallery->recipe);
    FacedExtractOptions look = read_look(request->fields);
    int top_k = 1;
    fields_integer(request->fields, "top_k", 1, FACED_MAX_MATCHES, &top_k);
    if (!fields_done(request->fields))
        return false;
    json_object(&request->json, NULL);
    json_integer(&request->json, "model", gallery_version(gallery));
    json_array(&request->json, "faces");
    Probe probe;
    bool ok = probe_open(&request->call, gallery, file, look, &probe);
    for (size_t i = 0; ok && i < probe.detected.count; i++)
        ok = identify_face(request, &probe, i, top_k);
    probe_close(&probe);
    return ok && reply_json(request, 200);
}

static void write_withheld(Json *json, const char *identity) {
    json_text(json, "identity", identity);
    json_raw(json, "face", NULL);
    json_raw(json, "distance", NULL);
    json_number(json, "score", 0);
}

bool post_verify(Request *request) {
    Gallery *gallery = request->gallery;
    FacedBytes file = read_input(request->fields, &gallery->recipe);
    const char *identity = "";
    fields_require(request->fields, "identity");
    fields_text(request->fields, "identity", &identity);
    PersonName name;
    if (!fields_done(request->fields) || !person_name_normalise(identity, &name, &request->error))
        return false;
    Probe probe;
    Recognition found;
    bool ok =
        probe_open(&request->call, gallery, file, (FacedExtractOptions){.max_faces = 1}, &probe) &&
        probe_require_face(&probe, &request->error) &&
        verify_person(&request->call, gallery, probe_query(&probe, 0), &name, &found);
    if (ok) {
        json_object(&request->json, NULL);
        json_flag(&request->json, "match", found.verdict == FACED_NAMED);
        write_reason(&request->json, found.verdict);
        if (found.count)
            write_comparison(&request->json, found.candidates);
        else
            write_withheld(&request->json, name.text);
        write_place(&request->json, gallery->recipe.input, probe.detected.faces);
        json_integer(&request->json, "model", gallery_version(gallery));
    }
    probe_close(&probe);
    return ok && reply_json(request, 200);
}

static void write_detection(Json *json, const FacedDetectedFace *face) {
    json_object(json, NULL);
    write_place(json, FACED_INPUT_PHOTO, face);
    json_array(json, "landmarks");
    for (int i = 0; i < FACED_LANDMARKS; i++) {
        json_array(json, NULL);
        json_number(json, NULL, face->landmarks[i].x);
        json_number(json, NULL, face->landmarks[i].y);
        json_end(json);
    }
    json_end(json);
    json_end(json);
}

bool post_detect(Request *request) {
    FacedBytes file = read_input(request->fields, &(FacedRecipe){.input = FACED_INPUT_PHOTO});
    FacedExtractOptions look = read_look(request->fields);
    FacedDetectedFaces detected;
    if (!fields_done(request->fields) || !detect_faces(&request->call, file, look, &detected))
        return false;
    json_object(&request->json, NULL);
    json_array(&request->json, "faces");
    for (size_t i = 0; i < detected.count; i++)
        write_detection(&request->json, &detected.faces[i]);
    faced_detected_faces_free(&detected);
    return reply_json(request, 200);
}
