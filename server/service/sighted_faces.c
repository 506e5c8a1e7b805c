#include "server/service/sighted_faces.h"

#include "core/face/embedder.h"

const char *sighted_fingerprint(const SightedFaces *batch) {
    const Gallery *gallery = batch->call->gallery;
    return gallery->recipe.descriptor == FACED_DESCRIPTOR_NETWORK && !gallery->fault.code
               ? faced_embedder_info(gallery->recipe.embedder)->fingerprint
               : "";
}

void sighted_read(SightedFaces *batch, Db *db) {
    while (batch->count < SIGHTED_AT_ONCE &&
           store_next_sighting_face(db, &batch->faces[batch->count]))
        batch->count++;
}

bool sighted_describe(SightedFaces *batch) {
    const Call *call = batch->call;
    Gallery *gallery = call->gallery;
    if (!batch->count)
        return true;
    if (!gallery_usable(gallery, call->error))
        return false;
    const size_t values = faced_shape_size(faced_recipe_shape(&gallery->recipe));
    if (!faced_buffer_reserve(&batch->features,
                              (values + batch->count * gallery->dimensions) * sizeof(float),
                              call->error))
        return false;
    float *matrix = (float *)batch->features.data, *features = matrix + values;
    for (size_t i = 0; i < batch->count; i++, features += gallery->dimensions) {
        FacedSample *sample = &batch->faces[i].sample;
        const bool stale = faced_sample_is_stale(&gallery->recipe, sample);
        FacedError error;
        const bool ok = faced_sample_describe(&gallery->recipe, sample, matrix, &error) &&
                        gallery_project(gallery, matrix, features, &error);
        // One damaged face must not stand in the way of all others.
        if (!ok && error.kind == FACED_UNAVAILABLE) {
            *call->error = error;
            return false;
        }
        batch->probes[i] = (FacedProbe){ok ? features : NULL, sample->quality};
        batch->renewed[i] = ok && stale;
    }
    return true;
}

bool sighted_save(const SightedFaces *batch) {
    const Call *call = batch->call;
    Db *db = NULL;
    for (size_t i = 0; i < batch->count; i++) {
        if (!batch->renewed[i])
            continue;
        if (!db && !(db = store_write(call->service->store, call->error)))
            return false;
        store_update_sighting_face(db, &batch->faces[i]);
    }
    return !db || cache_commit(call->service->cache, db) || call->error->kind == FACED_NO_SPACE;
}

void sighted_free(SightedFaces *batch) {
    for (size_t i = 0; i < SIGHTED_AT_ONCE; i++)
        faced_sample_free(&batch->faces[i].sample);
    faced_buffer_free(&batch->features);
}
