// The routes that take what the `calculator` plugin gave, in place of an image.
#include "server/api/compreface/results.h"
#include "server/api/compreface/routes.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    size_t position;
    double score;
} Match;

static bool append_embedding(const cJSON *embedding, size_t size, FacedBuffer *floats,
                             FacedError *error) {
    size_t given = cJSON_IsArray(embedding) ? cJSON_GetArraySize(embedding) : 0;
    if (given != size)
        return faced_fail(error, FACED_INVALID, "invalid_embeddings",
                          "An embedding has %zu values, and this collection's have %zu. Those of "
                          "another server cannot be used",
                          given, size);
    const cJSON *item;
    cJSON_ArrayForEach(item, embedding) {
        float value = (float)cJSON_GetNumberValue(item);
        if (!isfinite(value))
            return faced_fail(error, FACED_INVALID, "invalid_embeddings",
                              "An embedding may hold only finite numbers");
        if (!faced_buffer_append(floats, &value, sizeof value, error))
            return false;
    }
    return true;
}

// Opens a probe of the field's list of embeddings, or of its one embedding.
static bool open_embeddings(Request *request, const char *field, bool is_list, Probe *probe) {
    const cJSON *value = NULL;
    FacedError *error = &request->error;
    fields_json(request->fields, field, &value);
    if (!fields_ok(request->fields) || !gallery_usable(request->gallery, error))
        return false;
    int count = !cJSON_IsArray(value) ? 0 : is_list ? cJSON_GetArraySize(value) : 1;
    if (count < 1 || count > MAX_FACES)
        return faced_fail(error, FACED_INVALID, "invalid_embeddings",
                          "Expected 1 to %d embeddings in \"%s\", but got %d", MAX_FACES, field,
                          count);
    size_t size = faced_shape_size(faced_recipe_shape(&request->gallery->recipe));
    FacedBuffer floats = {0};
    const cJSON *embedding = is_list ? value->child : value;
    bool ok = true;
    for (int i = 0; ok && i < count; i++, embedding = embedding->next)
        ok = append_embedding(embedding, size, &floats, error);
    ok = ok && probe_open_matrices(&request->call, request->gallery, (const float *)floats.data,
                                   count, probe);
    faced_buffer_free(&floats);
    return ok;
}

bool compreface_recognize_embeddings(Request *request) {
    Json *json = &request->json;
    Probe probe = {0};
    int count;
    bool ok = compreface_read_prediction_count(request, &count) &&
              open_embeddings(request, "embeddings", true, &probe);
    json_object(json, NULL);
    json_array(json, "result");
    for (size_t i = 0; ok && i < probe.detected.count; i++) {
        json_object(json, NULL);
        compreface_write_embedding(json, &probe, i);
        ok = compreface_write_subjects(request, "similarities", probe_query(&probe, i), count);
        json_end(json);
    }
    probe_close(&probe);
    return ok && reply_json(request, 200);
}

static int best_first(const void *a, const void *b) {
    double first = ((const Match *)a)->score, second = ((const Match *)b)->score;
    return (first < second) - (first > second);
}

static bool write_matches(Request *request, FacedQuery reference, bool enrolled,
                          const Probe *targets) {
    Json *json = &request->json;
    Match matches[MAX_FACES];
    size_t count = targets->detected.count;
    for (size_t i = 0; i < count; i++) {
        matches[i].position = i;
        if (!compare_faces(&request->call, targets->gallery, reference, enrolled,
                           probe_query(targets, i), &matches[i].score))
            return false;
    }
    qsort(matches, count, sizeof *matches, best_first);
    json_object(json, NULL);
    json_array(json, "result");
    for (size_t i = 0; i < count; i++) {
        json_object(json, NULL);
        compreface_write_embedding(json, targets, matches[i].position);
        compreface_write_similarity(json, matches[i].score);
        json_end(json);
    }
    return true;
}

static bool reply_matches(Request *request, Probe *source, bool enrolled, const char *field) {
    probe_leave(source);
    Probe targets = {0};
    bool ok = open_embeddings(request, field, true, &targets) &&
              write_matches(request, probe_query(source, 0), enrolled, &targets);
    probe_close(&targets);
    return ok && reply_json(request, 200);
}

bool compreface_verify_example_embeddings(Request *request) {
    Probe example;
    char subject[PERSON_NAME_SIZE];
    bool ok = probe_open_enrolled(&request->call, request->gallery, request->argument, subject,
                                  &example) &&
              reply_matches(request, &example, true, "embeddings");
    probe_close(&example);
    return ok;
}

bool compreface_verify_embeddings(Request *request) {
    Probe source = {0};
    bool ok = open_embeddings(request, "source", false, &source) &&
              reply_matches(request, &source, false, "targets");
    probe_close(&source);
    return ok;
}
