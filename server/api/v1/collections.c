// The routes of collections and their models.
#include "server/api/v1/inputs.h"
#include "server/api/v1/routes.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIMS = 65536, MAX_DAYS = 36500 };

// The members of FacedTrainOptions that a request may set and a model's "options" show.
static const struct TrainOption {
    const char *name;
    size_t offset;
    enum { INTEGER, NUMBER, FLAG, CHOICE } type; // an int, a double, a bool or an enum
    int min, max;
    const char *const *choices;
    const char *shown_for; // one method, or "" for any, or NULL for whenever it is not zero
} TRAIN_OPTIONS[] = {
#define OPTION(member) .name = #member, .offset = offsetof(FacedTrainOptions, member)
    {OPTION(ridge), NUMBER, .max = 1000000, .shown_for = ""},
    {OPTION(whiten), FLAG, .shown_for = ""},
    {OPTION(pca_dims), INTEGER, .min = 1, .max = MAX_DIMS},
    {OPTION(iterations), INTEGER, .min = 1, .max = 1000},
    {OPTION(alpha), NUMBER, .max = 1000000},
    {OPTION(pca), FLAG, .shown_for = "lica"},
    {OPTION(unmixing), CHOICE, .choices = faced_unmixing_names, .shown_for = "lica"},
};

// Reads the settings that the request names. `input` is the kind of input if it names none.
static bool read_settings(Request *request, int input, ModelSpec *change) {
    Fields *fields = request->fields;
    int descriptor = 0, metric = 0, normalize = 0, size[2] = {0};
    const char *network = "";
    *change = (ModelSpec){0};
    fields_choice(fields, "input", faced_input_names, &input);
    change->named.descriptor =
        fields_choice(fields, "descriptor", faced_descriptor_names, &descriptor);
    change->named.metric = fields_choice(fields, "metric", faced_metric_names, &metric);
    change->named.normalize = fields_choice(fields, "normalize", faced_normalize_names, &normalize);
    change->named.size = fields_pair(fields, "size", 1, INT_MAX, size);
    change->named.network = fields_text(fields, "network", &network);
    change->recipe = (FacedRecipe){.input = input,
                                   .descriptor = descriptor,
                                   .size = {size[0], size[1] ? size[1] : 1},
                                   .normalize = normalize,
                                   .metric = metric};
    copy_text(change->network, network);
    if (!fields_ok(fields))
        return false;
    return strlen(network) < sizeof change->network ||
           faced_fail(&request->error, FACED_INVALID, "invalid_field",
                      "A network's name has at most %zu bytes.", sizeof change->network - 1);
}

// Reads the settings and the training options, as the last fields.
static bool read_choice(Request *request, ModelSpec *change) {
    if (!read_settings(request, collection_recipe(&request->call)->input, change))
        return false;
    Fields *fields = request->fields;
    FacedTrainOptions *options = &change->options;
    *options = faced_train_options();
    const char *method;
    if (fields_text(fields, "method", &method))
        copy_text(options->method, method);
    int seed;
    if (fields_integer(fields, "seed", 0, INT_MAX, &seed))
        options->seed = seed;
    bool tuned = fields_pair(fields, "dims", 1, MAX_DIMS, options->dims);
    for (size_t i = 0; i < FACED_COUNT(TRAIN_OPTIONS); i++) {
        const struct TrainOption *option = &TRAIN_OPTIONS[i];
        void *value = (char *)options + option->offset;
        if (option->type == INTEGER)
            tuned |= fields_integer(fields, option->name, option->min, option->max, value);
        else if (option->type == NUMBER)
            tuned |= fields_number(fields, option->name, option->min, option->max, value);
        else if (option->type == FLAG)
            tuned |= fields_flag(fields, option->name, value);
        else
            tuned |= fields_choice(fields, option->name, option->choices, value);
    }
    if (fields_ok(fields) && tuned && !*options->method)
        return faced_fail(&request->error, FACED_INVALID, "missing_field",
                          "Options such as \"dims\" need a \"method\". Send {} for the defaults.");
    return fields_done(fields);
}

static void write_options(Json *json, const FacedTrainOptions *options) {
    const char *method = options->method;
    write_optional(json, "method", method);
    if (options->dims[1])
        write_shape(json, "dims", (FacedShape){options->dims[0], options->dims[1]});
    else if (options->dims[0])
        json_integer(json, "dims", options->dims[0]);
    else
        json_raw(json, "dims", NULL);
    json_object(json, "options");
    for (size_t i = 0; *method && i < FACED_COUNT(TRAIN_OPTIONS); i++) {
        const struct TrainOption *option = &TRAIN_OPTIONS[i];
        const void *value = (const char *)options + option->offset;
        const char *shown_for = option->shown_for;
        if (shown_for && *shown_for && strcmp(shown_for, method) != 0)
            continue;
        if (option->type == INTEGER && (shown_for || *(const int *)value))
            json_integer(json, option->name, *(const int *)value);
        else if (option->type == NUMBER && (shown_for || *(const double *)value > 0))
            json_number(json, option->name, *(const double *)value);
        else if (option->type == FLAG)
            json_flag(json, option->name, *(const bool *)value);
        else if (option->type == CHOICE)
            json_text(json, option->name, option->choices[*(const int *)value]);
    }
    json_end(json);
}

// Reads them as the last fields.
static bool read_policy(Request *request, PolicyChange *change) {
    Fields *fields = request->fields;
    *change = (PolicyChange){.policy = {.threshold = -1, .erase_expired_days = -1}};
    Policy *policy = &change->policy;
    change->false_match_rate = read_false_match_rate(fields, &policy->false_match_rate);
    change->threshold = fields_null(fields, "threshold") ||
                        fields_number(fields, "threshold", 0, FLT_MAX, &policy->threshold);
    change->auto_train = fields_flag(fields, "auto_train", &policy->auto_train);
    int liveness = LIVENESS_OFF;
    change->liveness = fields_choice(fields, "liveness", liveness_names, &liveness);
    policy->liveness = liveness;
    change->liveness_threshold =
        fields_number(fields, "liveness_threshold", 0, 1, &policy->liveness_threshold);
    change->erase_expired_days =
        fields_null(fields, "erase_expired_days") ||
        fields_number(fields, "erase_expired_days", 0, MAX_DAYS, &policy->erase_expired_days);
    change->sighting_days =
        fields_number(fields, "sighting_days", 0, MAX_DAYS, &policy->sighting_days);
    const char *consent = "";
    change->consent_text =
        fields_null(fields, "consent_text") || fields_text(fields, "consent_text", &consent);
    copy_text(policy->consent_text, consent);
    return fields_done(fields) &&
           (strlen(consent) < CONSENT_TEXT_SIZE ||
            faced_fail(&request->error, FACED_INVALID, "invalid_field",
                       "The consent text may have at most %d bytes. Link to a longer one.",
                       CONSENT_TEXT_SIZE - 1));
}

// A value below zero stands for none.
static void write_optional_number(Json *json, const char *key, double value) {
    json_double(json, key, value < 0 ? NAN : value);
}

static void write_collection(void *json, const GalleryStatus *status) {
    const ModelSpec *spec = &status->record.model.spec;
    const Policy *policy = &status->record.policy;
    json_object(json, NULL);
    json_text(json, "name", status->record.name);
    json_text(json, "input", faced_input_names[spec->recipe.input]);
    json_text(json, "descriptor", faced_descriptor_names[spec->recipe.descriptor]);
    write_optional(json, "network", spec->network);
    write_shape(json, "size", spec->recipe.size);
    json_text(json, "normalize", faced_normalize_names[spec->recipe.normalize]);
    json_text(json, "metric", faced_metric_names[spec->recipe.metric]);
    json_double(json, "false_match_rate", policy->false_match_rate);
    write_optional_number(json, "threshold", policy->threshold);
    json_flag(json, "auto_train", policy->auto_train);
    json_text(json, "liveness", liveness_names[policy->liveness]);
    json_double(json, "liveness_threshold", policy->liveness_threshold);
    write_optional(json, "consent_text", policy->consent_text);
    write_optional_number(json, "erase_expired_days", policy->erase_expired_days);
    json_double(json, "sighting_days", policy->sighting_days);
    json_integer(json, "identities", (int64_t)status->people);
    json_integer(json, "faces", (int64_t)status->faces);
    json_integer(json, "model", status->record.model.version);
    json_end(json);
}

static bool reply_collection(Request *request, int code) {
    GalleryStatus status = collection_status(&request->call);
    write_collection(&request->json, &status);
    return reply_json(request, code);
}

bool list_collections(Request *request) {
    Page page = {0};
    if (!read_page(request, "collections", false, &page))
        return false;
    collections_list(&request->call, &page, write_collection, &request->json);
    return reply_page(request, &page);
}

bool put_collection(Request *request) {
    ModelSpec change;
    if (!read_settings(request, FACED_INPUT_PHOTO, &change))
        return false;
    if (change.recipe.input == FACED_INPUT_MATRIX)
        fields_require(request->fields, "size");
    PolicyChange policy;
    bool created = false;
    return read_policy(request, &policy) &&
           collection_create(&request->call, request->collection, &change, &policy, &created) &&
           reply_collection(request, created ? 201 : 200);
}

bool get_collection(Request *request) {
    return fields_done(request->fields) && reply_collection(request, 200);
}

bool patch_collection(Request *request) {
    ModelSpec change;
    if (!read_settings(request, collection_recipe(&request->call)->input, &change))
        return false;
    PolicyChange policy;
    return read_policy(request, &policy) && collection_change(&request->call, &change, &policy) &&
           reply_collection(request, 200);
}

bool delete_collection(Request *request) {
    return fields_done(request->fields) && collection_delete(&request->call) &&
           reply_empty(request);
}

static bool reply_model(Request *request, int code) {
    GalleryStatus status = collection_status(&request->call);
    const ModelRecord *model = &status.record.model;
    Json *json = &request->json;
    json_object(json, NULL);
    json_integer(json, "model", model->version);
    json_text(json, "descriptor", faced_descriptor_names[model->spec.recipe.descriptor]);
    write_optional(json, "network", model->spec.network);
    json_text(json, "metric", faced_metric_names[model->spec.recipe.metric]);
    write_options(json, &status.options);
    write_shape(json, "input_shape", status.input);
    write_shape(json, "shape", status.output);
    write_time(json, "trained_at", model->trained_at);
    json_integer(json, "trained_faces", (int64_t)status.trained_faces);
    json_integer(json, "trained_identities", (int64_t)status.trained_people);
    json_flag(json, "erasure_pending", status.tainted);

    json_object(json, "calibration");
    json_text(json, "status", status.thresholds.status);
    write_optional(json, "reason", status.thresholds.reason);
    json_number(json, "false_match_rate", status.record.policy.false_match_rate);
    json_number(json, "threshold", status.thresholds.search);
    json_number(json, "verify_threshold", status.thresholds.pair);
    json_end(json);

    TrainingStatus training = collection_training(&request->call, &status);
    json_object(json, "training");
    json_text(json, "state", training.state);
    json_flag(json, "automatic", training.automatic);
    json_number(json, "progress", training.progress);
    if (training.error.code)
        json_error(json, "error", &training.error);
    json_end(json);
    if (status.fault.code)
        json_error(json, "error", &status.fault);
    return reply_json(request, code);
}

bool get_model(Request *request) {
    return fields_done(request->fields) && reply_model(request, 200);
}

bool post_train(Request *request) {
    bool wait = false;
    fields_flag(request->fields, "wait", &wait);
    ModelSpec change;
    return read_choice(request, &change) && collection_train(&request->call, &change, wait) &&
           reply_model(request, wait ? 200 : 202);
}

static void write_rates(Json *json, const char *key, PreviewRates rates) {
    json_object(json, key);
    json_number(json, "known_named", rates.known_named);
    json_number(json, "strangers_named", rates.strangers_named);
    json_end(json);
}

bool post_preview(Request *request) {
    ModelSpec change;
    Preview preview;
    if (!read_choice(request, &change) || !collection_preview(&request->call, &change, &preview))
        return false;
    Json *json = &request->json;
    json_object(json, NULL);
    json_integer(json, "faces", (int64_t)preview.faces);
    json_integer(json, "identities", (int64_t)preview.people);
    if (preview.has_serving)
        write_rates(json, "serving", preview.serving);
    else
        json_raw(json, "serving", NULL);
    write_rates(json, "proposed", preview.proposed);
    return reply_json(request, 200);
}

bool get_basis(Request *request) {
    char *end;
    size_t index = strtoul(request->argument, &end, 10);
    if (*end || end == request->argument)
        index = SIZE_MAX; // refused, as any number past the last is
    return fields_done(request->fields) &&
           collection_draw_basis(&request->call, index, &request->response->body) &&
           reply_body(request, "image/png");
}
