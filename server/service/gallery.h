// A collection in memory under one model: its recognizer, its index and its people's names.
// Counted references keep it alive after a new model has taken its place.
#pragma once

#include "core/recognizer/recognizer.h"
#include "server/service/name_table.h"
#include "server/store/collections.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    // Constant once the mirror has it.
    int64_t id, model_id;
    char name[COLLECTION_NAME_SIZE];
    FacedRecipe recipe;
    size_t dimensions;
    FacedError fault; // if it has a code: why this daemon cannot run the model

    // Guarded by the lock.
    pthread_rwlock_t lock;
    CollectionRecord record;
    FacedRecognizer *recognizer; // NULL until the model serves, and after a fault
    FacedIndex *index;
    NameTable names;
    FacedRule rule;
    double changed_at, unsettled_at; // on clock_seconds(): the last change, and the first untrained

    // How far it has followed the store. One thread follows at a time.
    int64_t sequence, last_person, last_face;

    atomic_bool mendable;    // training on this daemon would end the fault, and may be done
    atomic_bool recoverable; // loading it anew would end the fault
    int unclaimed_checks;    // the follower's count of those in a row that found no claim
    atomic_int references;
} Gallery;

// What others may know of a gallery at one moment.
typedef struct {
    CollectionRecord record;
    size_t faces, people;
    FacedThresholds thresholds;
    FacedTrainOptions options; // as the model used them
    FacedShape input, output;  // of the model
    size_t trained_faces, trained_people;
    bool fixed;    // the projection has learned from no one
    bool tainted;  // it may have learned from a face that has been deleted since
    bool exposing; // and could reveal that face
    bool faulty, mendable;
    double changed_at, unsettled_at;
} GalleryStatus;

// Of a crop, unless its collection says otherwise.
#define DEFAULT_SIZE ((FacedShape){.rows = 112, .columns = 92})

// Looks up the spec's network and records it there, and gives the checked recipe.
bool spec_resolve(ModelSpec *spec, FacedNetworks *networks, FacedRecipe *recipe, FacedError *error);
// Takes over the settings that `change` names.
void spec_apply(ModelSpec *spec, const ModelSpec *change);
// True if both have the same settings for describing and comparing faces.
bool spec_same_settings(const ModelSpec *a, const ModelSpec *b);
// True if they also mean the same by them, which takes the same network files.
bool spec_same_recipe(const ModelSpec *a, const ModelSpec *b);

// An empty gallery, with one reference, for a serving or pending model of the collection.
Gallery *gallery_new(const CollectionRecord *collection, const ModelRecord *model,
                     FacedNetworks *networks, const FacedIndexOptions *search, FacedError *error);
Gallery *gallery_retain(Gallery *gallery);
void gallery_release(Gallery *gallery);

// Brings it up to the snapshot `db`. After a failure, following again completes it.
bool gallery_follow(Gallery *gallery, Db *db);
// The same for a gallery that no one searches yet, which lets it use a second reader of the store.
bool gallery_load(Gallery *gallery, Store *store, Db *db);

GalleryStatus gallery_status(Gallery *gallery);
// Fails with the gallery's fault, if it has one.
bool gallery_usable(const Gallery *gallery, FacedError *error);
bool gallery_has_fault(const Gallery *gallery, const char *code);
bool gallery_project(Gallery *gallery, const float *matrix, float *features, FacedError *error);
int64_t gallery_version(Gallery *gallery);
// Appends a PNG of the pattern that one feature responds to.
bool gallery_draw_basis(Gallery *gallery, size_t index, FacedBuffer *file, FacedError *error);
