#include "server/service/gallery.h"

#include "core/recognizer/basis.h"
#include "core/recognizer/defaults.h"
#include "server/base/log.h"

#include <stdlib.h>
#include <string.h>

bool spec_resolve(ModelSpec *spec, FacedNetworks *networks, FacedRecipe *recipe,
                  FacedError *error) {
    *recipe = spec->recipe;
    if (recipe->input == FACED_INPUT_PHOTO) {
        recipe->network =
            faced_networks_get(networks, *spec->network ? spec->network : NULL, error);
        if (!recipe->network)
            return false;
        copy_text(spec->network, faced_network_info(recipe->network)->name);
        copy_text(spec->fingerprint, faced_network_info(recipe->network)->fingerprint);
    } else if (*spec->network) {
        return faced_fail(error, FACED_INVALID, "invalid_field",
                          "Only a photo collection takes \"network\".");
    }
    return faced_recipe_check(recipe, error);
}

void spec_apply(ModelSpec *spec, const ModelSpec *change) {
    FacedRecipe *recipe = &spec->recipe;
    if (change->named.descriptor) {
        // A metric that was left to its default follows the descriptor.
        if (recipe->metric == faced_default_metric(recipe->descriptor))
            recipe->metric = faced_default_metric(change->recipe.descriptor);
        recipe->descriptor = change->recipe.descriptor;
    }
    if (change->named.metric)
        recipe->metric = change->recipe.metric;
    if (change->named.normalize)
        recipe->normalize = change->recipe.normalize;
    if (change->named.size)
        recipe->size = change->recipe.size;
    if (change->named.network)
        copy_text(spec->network, change->network);
    spec->named = change->named;
}

bool spec_same_settings(const ModelSpec *a, const ModelSpec *b) {
    return a->recipe.input == b->recipe.input && a->recipe.descriptor == b->recipe.descriptor &&
           a->recipe.size.rows == b->recipe.size.rows &&
           a->recipe.size.columns == b->recipe.size.columns &&
           a->recipe.normalize == b->recipe.normalize && a->recipe.metric == b->recipe.metric &&
           strcmp(a->network, b->network) == 0;
}

bool spec_same_recipe(const ModelSpec *a, const ModelSpec *b) {
    return spec_same_settings(a, b) && (a->recipe.descriptor != FACED_DESCRIPTOR_NETWORK ||
                                        strcmp(a->fingerprint, b->fingerprint) == 0);
}

// A missing or changed network puts one collection out of use, not the daemon.
static bool find_recipe(Gallery *gallery, const ModelSpec *stored, FacedNetworks *networks,
                        FacedError *error) {
    ModelSpec spec = *stored;
    if (!spec_resolve(&spec, networks, &gallery->recipe, error)) {
        gallery->fault = *error;
        gallery->fault.kind = FACED_UNAVAILABLE;
        return strcmp(error->code, "out_of_memory") != 0;
    }
    const FacedNetwork *network = gallery->recipe.network;
    if (network && faced_network_info(network)->detour)
        log_message(LOG_LEVEL_INFO, "The network \"%s\" runs on ONNX Runtime. %s.", spec.network,
                    faced_network_info(network)->detour);
    if (!spec_same_recipe(&spec, stored))
        faced_error_set(&gallery->fault, FACED_UNAVAILABLE, "network_changed",
                        "The files of the network \"%s\" are not those that made this collection's "
                        "features. Its faces are described anew unless another replica has those "
                        "files. Try again later.",
                        spec.network);
    return true;
}

Gallery *gallery_new(const CollectionRecord *collection, const ModelRecord *model,
                     FacedNetworks *networks, const FacedIndexOptions *search, FacedError *error) {
    Gallery *gallery = malloc(sizeof *gallery);
    if (!gallery) {
        faced_out_of_memory(error);
        return NULL;
    }
    *gallery = (Gallery){.id = collection->id,
                         .model_id = model->id,
                         .dimensions = model->dimensions,
                         // Otherwise a steady stream of searches would hold writes off for ever.
                         .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                         .rule.thresholds.status = "none",
                         .references = 1};
    copy_text(gallery->name, collection->name);
    if (find_recipe(gallery, &model->spec, networks, error) &&
        (gallery->index = faced_index_new(gallery->dimensions, search, error)))
        return gallery;
    gallery_release(gallery);
    return NULL;
}

Gallery *gallery_retain(Gallery *gallery) {
    gallery->references++;
    return gallery;
}

void gallery_release(Gallery *gallery) {
    if (!gallery || --gallery->references > 0)
        return;
    faced_recognizer_free(gallery->recognizer);
    faced_index_free(gallery->index);
    name_table_free(&gallery->names);
    pthread_rwlock_destroy(&gallery->lock);
    free(gallery);
}

static void describe_model(const FacedRecognizerInfo *info, GalleryStatus *status) {
    status->options = info->options;
    status->input = faced_model_input(info->model);
    status->output = faced_model_output(info->model);
    status->trained_faces = info->faces;
    status->trained_people = info->people;
    status->fixed = info->fixed;
}

// For a model that cannot be read, whose record alone must tell.
static bool may_have_learned(const ModelRecord *model) {
    return model->version > 0 &&
           (*model->spec.options.method || *faced_default_options(&model->spec.recipe).method);
}

GalleryStatus gallery_status(Gallery *gallery) {
    pthread_rwlock_rdlock(&gallery->lock);
    GalleryStatus status = {.record = gallery->record,
                            .faces = faced_index_faces(gallery->index),
                            .people = gallery->names.people,
                            .thresholds = gallery->rule.thresholds,
                            .changed_at = gallery->changed_at,
                            .unsettled_at = gallery->unsettled_at,
                            .faulty = gallery->fault.code != NULL,
                            .mendable = gallery->mendable};
    const FacedRecognizerInfo *info =
        gallery->recognizer ? faced_recognizer_info(gallery->recognizer) : NULL;
    if (info)
        describe_model(info, &status);
    status.tainted = status.record.erasures > status.record.model.erasures &&
                     (info ? !info->fixed : may_have_learned(&status.record.model));
    status.exposing = status.tainted && (!info || faced_model_reveals_faces(info->model));
    pthread_rwlock_unlock(&gallery->lock);
    return status;
}

bool gallery_usable(const Gallery *gallery, FacedError *error) {
    if (gallery->fault.code)
        *error = gallery->fault;
    return !gallery->fault.code;
}

bool gallery_has_fault(const Gallery *gallery, const char *code) {
    return gallery->fault.code && strcmp(gallery->fault.code, code) == 0;
}

bool gallery_project(Gallery *gallery, const float *matrix, float *features, FacedError *error) {
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = faced_recognizer_project(gallery->recognizer, matrix, 1, features, error);
    pthread_rwlock_unlock(&gallery->lock);
    return ok;
}

int64_t gallery_version(Gallery *gallery) {
    pthread_rwlock_rdlock(&gallery->lock);
    int64_t version = gallery->record.model.version;
    pthread_rwlock_unlock(&gallery->lock);
    return version;
}

bool gallery_draw_basis(Gallery *gallery, size_t index, FacedBuffer *file, FacedError *error) {
    if (!gallery_usable(gallery, error))
        return false;
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok =
        faced_draw_basis(faced_recognizer_info(gallery->recognizer)->model, index, file, error);
    pthread_rwlock_unlock(&gallery->lock);
    return ok;
}
