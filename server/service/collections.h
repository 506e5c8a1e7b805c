// Collections, their settings and their models. Most calls act on the call's open collection.
//
// A `change` holds the settings that a request names, and always the kind of input.
#pragma once

#include "server/service/service.h"

// How the collection describes faces. It lives as long as the collection stays open.
const FacedRecipe *collection_recipe(const Call *call);
GalleryStatus collection_status(const Call *call);
TrainingStatus collection_training(const Call *call, const GalleryStatus *status);
// The number of the serving model.
int64_t collection_version(const Call *call);
// Fails while the collection is out of use, and says why.
bool collection_usable(const Call *call);

// A confined key sees only its own.
void collections_list(const Call *call, Page *page,
                      void (*visit)(void *context, const GalleryStatus *status), void *context);
// Opens it too. One that exists with these very settings is no error, and leaves `*created` false.
bool collection_create(Call *call, const char *name, const ModelSpec *change,
                       const PolicyChange *policy, bool *created);
// Waits for a new model if the change needs one, and reopens the collection. Then erases the
// sightings that it may no longer keep.
bool collection_change(Call *call, const ModelSpec *change, const PolicyChange *policy);
// Erases it with its people, its sightings and its keys.
bool collection_delete(const Call *call);

// Queues a run with the change's training options, and reopens the collection.
bool collection_train(Call *call, const ModelSpec *change, bool wait);
// Measures what that run would do, and changes nothing.
bool collection_preview(const Call *call, const ModelSpec *change, Preview *preview);
// Appends a PNG of the pattern that one feature responds to.
bool collection_draw_basis(const Call *call, size_t index, FacedBuffer *file);
