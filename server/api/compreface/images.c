// The routes that look at an image: recognition, detection and both verifications.
#include "server/api/compreface/results.h"
#include "server/api/compreface/routes.h"

#include <math.h>

// An image's faces, and what to say of them.
typedef struct {
    Probe probe;
    Options options;
} Look;

// Clients take the first subject of every face, so one too small to compare is left out.
static bool is_listed(const Look *look, size_t face) {
    return look->options.look.boxes_only || probe_query(&look->probe, face).features;
}

static size_t count_listed(const Look *look) {
    size_t count = 0;
    for (size_t i = 0; i < look->probe.detected.count; i++)
        count += is_listed(look, i);
    return count;
}

// Takes the look's options as they are. Its probe is to be closed in any case.
static bool look_at(Request *request, const char *field, Look *look) {
    FacedBytes image;
    if (!compreface_read_image(request, field, &image) ||
        !probe_open(&request->call, request->gallery, image, look->options.look, &look->probe))
        return false;
    return count_listed(look) > 0 ||
           faced_fail(&request->error, FACED_UNUSABLE, "no_face", "No face was found.");
}

static void open_face(Json *json, const char *key, const Look *look, size_t face) {
    json_object(json, key);
    compreface_write_face(json, &look->probe, face, &look->options);
    if (!look->options.status)
        return;
    json_object(json, "execution_time");
    json_number(json, "detector", round(look->probe.look_seconds * 1000));
    json_number(json, "calculator", round(look->probe.project_seconds * 1000));
    json_end(json);
}

static void write_versions(Request *request, const Look *look) {
    if (!look->options.status)
        return;
    const FacedRecipe *recipe = &request->gallery->recipe;
    json_object(&request->json, "plugins_versions");
    json_text(&request->json, "detector", recipe->network ? "yunet" : "none");
    json_text(&request->json, "calculator",
              recipe->descriptor == FACED_DESCRIPTOR_NETWORK
                  ? faced_network_info(recipe->network)->name
                  : faced_descriptor_names[recipe->descriptor]);
    json_end(&request->json);
}

// What to add to each face: its nearest people, or its similarity to one reference.
typedef struct {
    int subjects;
    FacedQuery reference;
    const char *subject; // whose the reference is
} Comparison;

static bool write_faces(Request *request, const char *key, const Look *look,
                        Comparison comparison) {
    Json *json = &request->json;
    json_array(json, key);
    for (size_t i = 0; i < look->probe.detected.count; i++) {
        if (!is_listed(look, i))
            continue;
        const FacedQuery query = probe_query(&look->probe, i);
        open_face(json, NULL, look, i);
        if (comparison.subjects &&
            !compreface_write_subjects(request, "subjects", query, comparison.subjects))
            return false;
        if (comparison.subject)
            json_text(json, "subject", comparison.subject);
        if (comparison.reference.features) {
            double score;
            if (!compare_faces(&request->call, request->gallery, comparison.reference,
                               comparison.subject, query, &score))
                return false;
            compreface_write_similarity(json, score);
        }
        json_end(json);
    }
    json_end(json);
    write_versions(request, look);
    return true;
}

static bool reply_faces(Request *request, Options options, Comparison comparison) {
    Look look = {.options = options};
    json_object(&request->json, NULL);
    bool ok = look_at(request, "file", &look) && write_faces(request, "result", &look, comparison);
    probe_close(&look.probe);
    return ok && reply_json(request, 200);
}

bool compreface_recognize(Request *request) {
    Options options;
    int count;
    return compreface_read_options(request, &options) &&
           compreface_read_prediction_count(request, &count) &&
           reply_faces(request, options, (Comparison){.subjects = count});
}

bool compreface_detect(Request *request) {
    Options options;
    if (!compreface_read_options(request, &options))
        return false;
    options.look.boxes_only = !options.embedding;
    return reply_faces(request, options, (Comparison){0});
}

bool compreface_verify_example(Request *request) {
    Options options;
    Probe example = {0};
    char subject[PERSON_NAME_SIZE];
    bool ok =
        compreface_read_options(request, &options) &&
        probe_open_enrolled(&request->call, request->gallery, request->argument, subject, &example);
    probe_leave(&example);
    ok = ok && reply_faces(request, options,
                           (Comparison){.reference = probe_query(&example, 0), .subject = subject});
    probe_close(&example);
    return ok;
}

static bool write_matches(Request *request, const Look *source, const Look *target) {
    size_t face = 0;
    while (!is_listed(source, face))
        face++;
    Json *json = &request->json;
    json_object(json, NULL);
    json_array(json, "result");
    json_object(json, NULL);
    open_face(json, "source_image_face", source, face);
    json_end(json);
    return write_faces(request, "face_matches", target,
                       (Comparison){.reference = probe_query(&source->probe, face)});
}

bool compreface_verify(Request *request) {
    Look source = {0}, target = {0};
    if (!compreface_read_options(request, &target.options))
        return false;
    source.options = target.options;
    source.options.look.max_faces = 0;
    bool ok = look_at(request, "source_image", &source) &&
              (count_listed(&source) == 1 ||
               faced_fail(&request->error, FACED_UNUSABLE, "multiple_faces", "Several faces."));
    probe_leave(&source.probe);
    ok =
        ok && look_at(request, "target_image", &target) && write_matches(request, &source, &target);
    probe_close(&source.probe);
    probe_close(&target.probe);
    return ok && reply_json(request, 200);
}
