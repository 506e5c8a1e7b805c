#include "server/service/collections.h"

#include "server/api/v1/inputs.h"
#include "server/api/v1/page.h"
#include "server/api/v1/routes.h"
#include "server/service/trainer.h"

#include <float.h>

static const double MIN_FALSE_MATCH_RATE = 1e-9, MAX_FALSE_MATCH_RATE = 0.5;

static void write_collection(Json *json, Gallery *gallery) {
    GalleryStatus status = gallery_status(gallery);
    const ModelSpec *spec = &status.record.model.spec;
    const Policy *policy = &status.record.policy;
    json_object(json, NULL);
    json_text(json, "name", gallery->name);
    json_text(json, "input", faced_input_names[spec->recipe.input]);
    json_text(json, "descriptor", faced_descriptor_names[spec->recipe.descriptor]);
    write_optional(json, "network", spec->network);
    write_shape(json, "size", spec->recipe.size);
    json_text(json, "normalize", faced_normalize_names[spec->recipe.normalize]);
    json_text(json, "metric", faced_metric_names[spec->recipe.metric]);
    json_double(json, "false_match_rate", policy->false_match_rate);
    if (policy->threshold < 0)
        json_raw(json, "threshold", NULL);
    else
        json_double(json, "threshold", policy->threshold);
    json_flag(json, "auto_train", policy->auto_train);
    json_integer(json, "identities", (int64_t)status.people);
    json_integer(json, "faces", (int64_t)status.faces);
    json_integer(json, "model", status.record.model.version);
    json_end(json);
}

// Looks the collection up anew, since the request may have changed its model.
static bool reply_collection(Request *request, int status) {
    Mirror *mirror = request->call.service->mirror;
    Gallery *gallery = mirror_refresh(mirror, &request->error)
                           ? mirror_gallery(mirror, request->collection, &request->error)
                           : NULL;
    if (!gallery)
        return false;
    write_collection(&request->json, gallery);
    gallery_release(gallery);
    return reply_json(request, status);
}

static PolicyChange read_policy(Fields *fields) {
    PolicyChange change = {.policy.threshold = -1};
    Policy *policy = &change.policy;
    change.false_match_rate = fields_number(fields, "false_match_rate", MIN_FALSE_MATCH_RATE,
                                            MAX_FALSE_MATCH_RATE, &policy->false_match_rate);
    change.threshold = fields_null(fields, "threshold") ||
                       fields_number(fields, "threshold", 0, FLT_MAX, &policy->threshold);
    change.auto_train = fields_flag(fields, "auto_train", &policy->auto_train);
    return change;
}

bool list_collections(Request *request) {
    Page page = page_open(request, "collections");
    int64_t id = 0, confined_to = request->key.collection_id;
    if (!fields_done(request->fields) || !page_id(request, &page, &id))
        return false;
    Mirror *mirror = request->call.service->mirror;
    for (Gallery *gallery; !page.more && (gallery = mirror_gallery_after(mirror, id));) {
        id = gallery->id;
        if ((!confined_to || id == confined_to) && page_takes_id(&page, id))
            write_collection(&request->json, gallery);
        gallery_release(gallery);
    }
    return page_reply(request, &page);
}

bool put_collection(Request *request) {
    ModelSpec spec;
    if (!read_new_recipe(request, &spec))
        return false;
    Policy policy = {faced_default_false_match_rate(spec.recipe.input), -1, true};
    PolicyChange change = read_policy(request->fields);
    policy_apply(&policy, &change);
    bool created = false;
    return fields_done(request->fields) &&
           collections_create(&request->call, request->collection, &spec, &policy, &created) &&
           reply_collection(request, created ? 201 : 200);
}

bool get_collection(Request *request) {
    if (!fields_done(request->fields))
        return false;
    write_collection(&request->json, request->gallery);
    return reply_json(request, 200);
}

bool patch_collection(Request *request) {
    const ModelSpec old = gallery_status(request->gallery).record.model.spec;
    ModelSpec spec = old;
    if (!read_recipe_change(request, &spec))
        return false;
    PolicyChange change = read_policy(request->fields);
    return fields_done(request->fields) &&
           (spec_same_settings(&spec, &old)
                ? collections_set_policy(&request->call, request->gallery, &change)
                : trainer_change(&request->call, request->gallery, &spec, &change)) &&
           reply_collection(request, 200);
}

bool delete_collection(Request *request) {
    return fields_done(request->fields) && collections_delete(&request->call, request->gallery) &&
           reply_empty(request);
}
