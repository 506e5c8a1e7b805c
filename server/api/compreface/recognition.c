// CompreFace's recognition, detection and verification. Each takes an image, and most have a twin
// that takes the embeddings which the `calculator` plugin gave.
#include "server/api/compreface/routes.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Clients are tuned to a detector that gives 0.8 for a doubtful face and over 0.99 for a clear
// one. Our default confidence becomes 0.8 on that scale, and 0.9, which is usual for a clear
// face, becomes 0.99.
static const double OUR_PIVOT = 0.7, THEIR_PIVOT = 0.8, STEEPNESS = 2.5;
// Below this our detector reports mostly noise.
static const double LEAST_CONFIDENCE = 0.5;

static double odds(double probability) {
    return probability / (1 - probability);
}

// A straight line through the two pivots, in log-odds.
static double rescale(double value, double from, double to, double steepness) {
    return 1 - 1 / (1 + odds(to) * pow(odds(value) / odds(from), steepness));
}

static bool lists(const char *list, const char *name) {
    for (size_t length; *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        if (length == strlen(name) && strncasecmp(list, name, length) == 0)
            return true;
    }
    return false;
}

bool compreface_read_options(Request *request, Options *options) {
    Fields *fields = request->fields;
    int limit = 0;
    double threshold = THEIR_PIVOT;
    const char *plugins = "";
    bool detect = true, status = false;
    // Some clients leave a number empty, which asks for its default.
    if (!fields_empty(fields, "limit"))
        fields_integer(fields, "limit", 0, INT_MAX, &limit);
    if (!fields_empty(fields, "det_prob_threshold"))
        fields_number(fields, "det_prob_threshold", -HUGE_VAL, HUGE_VAL, &threshold);
    fields_text(fields, "face_plugins", &plugins);
    fields_flag(fields, "status", &status);
    fields_flag(fields, "detect_faces", &detect);
    if (!fields_ok(fields))
        return false;
    if (threshold < 0 || threshold > 1)
        return faced_fail(&request->error, FACED_INVALID, "invalid_threshold",
                          "det_prob_threshold must be from 0 to 1");
    double confidence = rescale(threshold, THEIR_PIVOT, OUR_PIVOT, 1 / STEEPNESS);
    *options = (Options){.extract = {.min_confidence = (float)fmax(confidence, LEAST_CONFIDENCE),
                                     .max_faces = FACED_MIN(limit, MAX_FACES),
                                     .whole_image = !detect,
                                     .pick = FACED_PICK_ONLY},
                         .landmarks = lists(plugins, "landmarks"),
                         .embedding = lists(plugins, "calculator"),
                         .pose = lists(plugins, "pose"),
                         .status = status};
    return true;
}

bool compreface_read_image(Request *request, const char *field, FacedBytes *image) {
    if (collection_recipe(&request->call)->input == FACED_INPUT_MATRIX)
        return faced_fail(&request->error, FACED_INVALID, "wrong_input",
                          "This key's collection takes matrices, not images");
    if (fields_file(request->fields, field, image) || !fields_ok(request->fields))
        return fields_ok(request->fields);
    const cJSON *body;
    if (fields_json(request->fields, NULL, &body))
        return faced_fail(&request->error, FACED_INVALID, "missing_content",
                          "Field content cannot be empty");
    return faced_fail(&request->error, FACED_INVALID, "missing_part", "Required part %s is missing",
                      field);
}

// Of an average face seen from the front, in distances between the eyes: how far the nose tip lies
// below the eyes as a share of the way to the mouth, and how far it stands out.
static const double NOSE_DROP = 0.5, NOSE_DEPTH = 0.6;

static double five_decimals(double value) {
    return round(value * 1e5) / 1e5;
}

static double degrees(double radians) {
    return radians * 180 / M_PI;
}

// A rough estimate, from where the nose tip lies between the eyes and the mouth.
static void write_pose(Json *json, const FacedPoint *points) {
    FacedPoint left = points[0], right = points[1], nose = points[2];
    double roll = atan2f(right.y - left.y, right.x - left.x);
    double depth = NOSE_DEPTH * hypotf(right.x - left.x, right.y - left.y);
    double x = nose.x -
               ((1 - NOSE_DROP) * (left.x + right.x) + NOSE_DROP * (points[3].x + points[4].x)) / 2;
    double y = nose.y -
               ((1 - NOSE_DROP) * (left.y + right.y) + NOSE_DROP * (points[3].y + points[4].y)) / 2;
    json_object(json, "pose");
    json_number(json, "pitch", degrees(atan2(x * sin(roll) - y * cos(roll), depth)));
    json_number(json, "roll", degrees(roll));
    json_number(json, "yaw", degrees(atan2(x * cos(roll) + y * sin(roll), depth)));
    json_end(json);
}

static void write_embedding(Request *request, const FacedDetectedFace *face) {
    size_t size = faced_shape_size(faced_recipe_shape(collection_recipe(&request->call)));
    json_array(&request->json, "embedding");
    for (size_t i = 0; face->matrix && i < size; i++)
        json_number(&request->json, NULL, face->matrix[i]);
    json_end(&request->json);
}

// Opens a face's object, with its box and what the options ask for.
static void open_face(Request *request, const char *key, const Extraction *faces, size_t position,
                      const Options *options) {
    Json *json = &request->json;
    const FacedDetectedFace *face = &faces->detected.faces[position];
    json_object(json, key);
    json_object(json, "box");
    double probability = rescale(face->confidence, OUR_PIVOT, THEIR_PIVOT, STEEPNESS);
    json_number(json, "probability", five_decimals(probability));
    json_integer(json, "x_max", face->box.x + face->box.width);
    json_integer(json, "y_max", face->box.y + face->box.height);
    json_integer(json, "x_min", face->box.x);
    json_integer(json, "y_min", face->box.y);
    json_end(json);
    if (options->landmarks) {
        json_array(json, "landmarks");
        for (int i = 0; i < FACED_LANDMARKS; i++) {
            json_array(json, NULL);
            json_integer(json, NULL, lroundf(face->landmarks[i].x));
            json_integer(json, NULL, lroundf(face->landmarks[i].y));
            json_end(json);
        }
        json_end(json);
    }
    if (options->pose)
        write_pose(json, face->landmarks);
    if (options->embedding)
        write_embedding(request, face);
    if (options->status) {
        json_object(json, "execution_time");
        json_number(json, "detector", round(faces->extract_seconds * 1000));
        json_number(json, "calculator", round(faces->project_seconds * 1000));
        json_end(json);
    }
}

// The nearest people, as an array of {"subject", "similarity"}.
static bool write_subjects(Request *request, const char *key, Probe probe, int count) {
    Recognition found;
    if (!recognise(&request->call, probe, count, &found))
        return false;
    // Viseron takes the first subject without looking whether there is one.
    if (found.compared && !found.count)
        found.candidates[found.count++] = (Candidate){.identity = "unknown"};
    Json *json = &request->json;
    json_array(json, key);
    for (size_t i = 0; i < found.count; i++) {
        json_object(json, NULL);
        json_text(json, "subject", found.candidates[i].identity);
        json_number(json, "similarity", five_decimals(found.candidates[i].score));
        json_end(json);
    }
    json_end(json);
    return true;
}

static bool read_prediction_count(Request *request, int *count) {
    *count = 1;
    if (!fields_empty(request->fields, "prediction_count"))
        fields_integer(request->fields, "prediction_count", 1, INT_MAX, count);
    return fields_ok(request->fields);
}

// Clients take the first subject of every face, so one too small to compare is left out.
static bool is_listed(const Extraction *faces, size_t face, const Options *options) {
    return options->extract.boxes_only || extraction_probe(faces, face).face.features;
}

// Gives the number of listed faces, or 0 on failure.
static size_t extract_image(Request *request, const char *field, const Options *options,
                            Extraction *faces) {
    FacedBytes image;
    if (!compreface_read_image(request, field, &image) ||
        !extract_from_file(&request->call, image, options->extract, faces))
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < faces->detected.count; i++)
        count += is_listed(faces, i, options);
    if (!count)
        faced_error_set(&request->error, FACED_UNUSABLE, "no_face", "No face was found.");
    return count;
}

// What to add to each face: its nearest people, or its similarity to one reference.
typedef struct {
    int subjects;
    Probe reference;
    const char *subject; // whose the reference is
} Comparison;

// Ends the reply with the faces of the image in `field`, listed under `key`.
static bool reply_faces(Request *request, const char *field, const char *key,
                        const Options *options, Comparison comparison) {
    Json *json = &request->json;
    Extraction faces = {0};
    bool ok = extract_image(request, field, options, &faces);
    json_array(json, key);
    for (size_t i = 0; ok && i < faces.detected.count; i++) {
        if (!is_listed(&faces, i, options))
            continue;
        const Probe probe = extraction_probe(&faces, i);
        open_face(request, NULL, &faces, i, options);
        if (comparison.subjects)
            ok = write_subjects(request, "subjects", probe, comparison.subjects);
        if (ok && comparison.reference.face.features) {
            double score;
            bool barred;
            ok = compare_faces(&request->call, comparison.reference, probe, &score, &barred);
            if (comparison.subject)
                json_text(json, "subject", barred ? "unknown" : comparison.subject);
            json_number(json, "similarity", five_decimals(score));
        }
        json_end(json);
    }
    json_end(json);
    extraction_close(&faces);
    if (ok && options->status) {
        const FacedRecipe *recipe = collection_recipe(&request->call);
        json_object(json, "plugins_versions");
        json_text(json, "detector", recipe->embedder ? "yunet" : "none");
        json_text(json, "calculator",
                  recipe->descriptor == FACED_DESCRIPTOR_NETWORK
                      ? faced_embedder_info(recipe->embedder)->name
                      : faced_descriptor_names[recipe->descriptor]);
    }
    return ok && reply_json(request, 200);
}

bool compreface_recognize(Request *request) {
    Options options;
    Comparison comparison = {0};
    json_object(&request->json, NULL);
    return compreface_read_options(request, &options) &&
           read_prediction_count(request, &comparison.subjects) &&
           reply_faces(request, "file", "result", &options, comparison);
}

bool compreface_detect(Request *request) {
    Options options;
    if (!compreface_read_options(request, &options))
        return false;
    options.extract.boxes_only = !options.embedding;
    json_object(&request->json, NULL);
    return reply_faces(request, "file", "result", &options, (Comparison){0});
}

bool compreface_verify_example(Request *request) {
    Options options;
    Extraction example = {0};
    char subject[PERSON_NAME_SIZE];
    bool ok = compreface_read_options(request, &options) &&
              extract_from_enrolled(&request->call, request->argument, subject, &example);
    extraction_leave(&example);
    json_object(&request->json, NULL);
    ok = ok &&
         reply_faces(request, "file", "result", &options,
                     (Comparison){.reference = extraction_probe(&example, 0), .subject = subject});
    extraction_close(&example);
    return ok;
}

bool compreface_verify(Request *request) {
    Options options;
    if (!compreface_read_options(request, &options))
        return false;
    Options unlimited = options;
    unlimited.extract.max_faces = 0;
    Extraction source = {0};
    size_t count = extract_image(request, "source_image", &unlimited, &source), face = 0;
    extraction_leave(&source);
    if (count > 1)
        faced_error_set(&request->error, FACED_UNUSABLE, "multiple_faces", "Several faces.");
    bool ok = count == 1;
    if (ok) {
        while (!is_listed(&source, face, &options))
            face++;
        json_object(&request->json, NULL);
        json_array(&request->json, "result");
        json_object(&request->json, NULL);
        open_face(request, "source_image_face", &source, face, &options);
        json_end(&request->json);
        ok = reply_faces(request, "target_image", "face_matches", &options,
                         (Comparison){.reference = extraction_probe(&source, face)});
    }
    extraction_close(&source);
    return ok;
}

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

// Makes a face of each embedding in the field's list, or of its one embedding.
static bool open_embeddings(Request *request, const char *field, bool is_list, Extraction *faces) {
    const cJSON *value = NULL;
    FacedError *error = &request->error;
    fields_json(request->fields, field, &value);
    if (!fields_ok(request->fields) || !collection_usable(&request->call))
        return false;
    int count = !cJSON_IsArray(value) ? 0 : is_list ? cJSON_GetArraySize(value) : 1;
    if (count < 1 || count > MAX_FACES)
        return faced_fail(error, FACED_INVALID, "invalid_embeddings",
                          "Expected 1 to %d embeddings in \"%s\", but got %d", MAX_FACES, field,
                          count);
    size_t size = faced_shape_size(faced_recipe_shape(collection_recipe(&request->call)));
    FacedBuffer floats = {0};
    const cJSON *embedding = is_list ? value->child : value;
    bool ok = true;
    for (int i = 0; ok && i < count; i++, embedding = embedding->next)
        ok = append_embedding(embedding, size, &floats, error);
    ok = ok && extract_from_matrices(&request->call, (const float *)floats.data, count, faces);
    faced_buffer_free(&floats);
    return ok;
}

bool compreface_recognize_embeddings(Request *request) {
    Json *json = &request->json;
    Extraction faces = {0};
    int count;
    bool ok = read_prediction_count(request, &count) &&
              open_embeddings(request, "embeddings", true, &faces);
    json_object(json, NULL);
    json_array(json, "result");
    for (size_t i = 0; ok && i < faces.detected.count; i++) {
        json_object(json, NULL);
        write_embedding(request, &faces.detected.faces[i]);
        ok = write_subjects(request, "similarities", extraction_probe(&faces, i), count);
        json_end(json);
    }
    extraction_close(&faces);
    return ok && reply_json(request, 200);
}

typedef struct {
    size_t position;
    double score;
} Match;

static int best_first(const void *a, const void *b) {
    double first = ((const Match *)a)->score, second = ((const Match *)b)->score;
    return (first < second) - (first > second);
}

// Compares the one face of `source` with each embedding in `field`.
static bool reply_matches(Request *request, Extraction *source, const char *field) {
    extraction_leave(source);
    Extraction targets = {0};
    Match matches[MAX_FACES];
    bool ok = open_embeddings(request, field, true, &targets);
    const size_t count = targets.detected.count;
    for (size_t i = 0; ok && i < count; i++) {
        matches[i].position = i;
        bool barred;
        ok = compare_faces(&request->call, extraction_probe(source, 0),
                           extraction_probe(&targets, i), &matches[i].score, &barred);
    }
    if (ok)
        qsort(matches, count, sizeof *matches, best_first);
    Json *json = &request->json;
    json_object(json, NULL);
    json_array(json, "result");
    for (size_t i = 0; ok && i < count; i++) {
        json_object(json, NULL);
        write_embedding(request, &targets.detected.faces[matches[i].position]);
        json_number(json, "similarity", five_decimals(matches[i].score));
        json_end(json);
    }
    extraction_close(&targets);
    return ok && reply_json(request, 200);
}

bool compreface_verify_example_embeddings(Request *request) {
    Extraction example;
    char subject[PERSON_NAME_SIZE];
    bool ok = extract_from_enrolled(&request->call, request->argument, subject, &example) &&
              reply_matches(request, &example, "embeddings");
    extraction_close(&example);
    return ok;
}

bool compreface_verify_embeddings(Request *request) {
    Extraction source = {0};
    bool ok = open_embeddings(request, "source", false, &source) &&
              reply_matches(request, &source, "targets");
    extraction_close(&source);
    return ok;
}
