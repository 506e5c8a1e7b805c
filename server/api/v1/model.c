#include "server/api/v1/inputs.h"
#include "server/api/v1/routes.h"
#include "server/service/preview.h"
#include "server/service/trainer.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIMS = 65536, MAX_ITERATIONS = 1000 };

static const double MAX_RIDGE = 1e6, MAX_ALPHA = 1e6;

// True if there are any.
static bool read_method_options(Fields *fields, FacedTrainOptions *options) {
    int unmixing = options->unmixing;
    bool any = fields_pair(fields, "dims", 1, MAX_DIMS, options->dims);
    any |= fields_integer(fields, "pca_dims", 1, MAX_DIMS, &options->pca_dims);
    any |= fields_integer(fields, "iterations", 1, MAX_ITERATIONS, &options->iterations);
    any |= fields_number(fields, "ridge", 0, MAX_RIDGE, &options->ridge);
    any |= fields_flag(fields, "whiten", &options->whiten);
    any |= fields_number(fields, "alpha", 0, MAX_ALPHA, &options->alpha);
    any |= fields_flag(fields, "pca", &options->pca);
    any |= fields_choice(fields, "unmixing", faced_unmixing_names, &unmixing);
    options->unmixing = unmixing;
    return any;
}

static bool read_options(Request *request, FacedTrainOptions *options) {
    Fields *fields = request->fields;
    *options = faced_train_options();
    const char *method;
    if (fields_text(fields, "method", &method))
        copy_text(options->method, method);
    int seed;
    if (fields_integer(fields, "seed", 0, INT_MAX, &seed))
        options->seed = seed;
    bool tuned = read_method_options(fields, options);
    return fields_ok(fields) &&
           (*options->method || !tuned ||
            faced_fail(&request->error, FACED_INVALID, "missing_field",
                       "Options such as \"dims\" need a \"method\". Send {} for the defaults."));
}

static void write_dims(Json *json, const int dims[2]) {
    if (dims[1])
        write_shape(json, "dims", (FacedShape){dims[0], dims[1]});
    else if (dims[0])
        json_integer(json, "dims", dims[0]);
    else
        json_raw(json, "dims", NULL);
}

static void write_options(Json *json, const FacedTrainOptions *options) {
    write_optional(json, "method", options->method);
    write_dims(json, options->dims);
    json_object(json, "options");
    if (*options->method) {
        json_number(json, "ridge", options->ridge);
        json_flag(json, "whiten", options->whiten);
    }
    if (options->pca_dims)
        json_integer(json, "pca_dims", options->pca_dims);
    if (options->iterations)
        json_integer(json, "iterations", options->iterations);
    if (options->alpha > 0)
        json_number(json, "alpha", options->alpha);
    if (strcmp(options->method, "lica") == 0) {
        json_flag(json, "pca", options->pca);
        json_text(json, "unmixing", faced_unmixing_names[options->unmixing]);
    }
    json_end(json);
}

static void write_calibration(Json *json, const GalleryStatus *status) {
    json_object(json, "calibration");
    json_text(json, "status", status->thresholds.status);
    write_optional(json, "reason", status->thresholds.reason);
    json_number(json, "false_match_rate", status->record.policy.false_match_rate);
    json_number(json, "threshold", status->thresholds.search);
    json_number(json, "verify_threshold", status->thresholds.pair);
    json_end(json);
}

static void write_problem(Json *json, const FacedError *error) {
    if (error->code)
        json_error(json, "error", error);
}

static void write_training(Json *json, TrainingStatus training) {
    json_object(json, "training");
    json_text(json, "state", training.state);
    json_flag(json, "automatic", training.automatic);
    json_number(json, "progress", training.progress);
    write_problem(json, &training.error);
    json_end(json);
}

static bool reply_model(Request *request, Gallery *gallery, int code) {
    GalleryStatus status = gallery_status(gallery);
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
    write_calibration(json, &status);
    write_training(json, trainer_status(request->call.service->trainer, &status));
    write_problem(json, &gallery->fault);
    return reply_json(request, code);
}

bool get_model(Request *request) {
    return fields_done(request->fields) && reply_model(request, request->gallery, 200);
}

bool post_train(Request *request) {
    ModelSpec spec = gallery_status(request->gallery).record.model.spec;
    bool wait = false;
    fields_flag(request->fields, "wait", &wait);
    Mirror *mirror = request->call.service->mirror;
    if (!read_recipe_change(request, &spec) || !read_options(request, &spec.options) ||
        !fields_done(request->fields) ||
        !trainer_request(&request->call, request->gallery, &spec, wait) ||
        !mirror_refresh(mirror, &request->error))
        return false;
    Gallery *gallery = mirror_gallery_by_id(mirror, request->gallery->id, &request->error);
    bool ok = gallery && reply_model(request, gallery, wait ? 200 : 202);
    gallery_release(gallery);
    return ok;
}

static void write_rates(Json *json, const char *key, PreviewRates rates) {
    json_object(json, key);
    json_number(json, "known_named", rates.known_named);
    json_number(json, "strangers_named", rates.strangers_named);
    json_end(json);
}

bool post_preview(Request *request) {
    ModelSpec spec = gallery_status(request->gallery).record.model.spec;
    Preview preview;
    if (!read_recipe_change(request, &spec) || !read_options(request, &spec.options) ||
        !fields_done(request->fields) ||
        !preview_choice(&request->call, request->gallery, &spec, &preview))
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
    unsigned long index = strtoul(request->argument, &end, 10);
    if (!fields_done(request->fields))
        return false;
    if (*end || end == request->argument || index >= request->gallery->dimensions)
        return faced_fail(&request->error, FACED_NOT_FOUND, "basis_not_found",
                          "This model's bases are numbered from 0 to %zu.",
                          request->gallery->dimensions - 1);
    return gallery_draw_basis(request->gallery, index, &request->response->body, &request->error) &&
           reply_body(request, "image/png");
}
