// A collection in memory under one model: its recognizer, the index of its faces' features, and its
// people's names. Counted references keep it alive after a new model has taken its place.
#pragma once

#include "core/recognizer/recognizer.h"
#include "server/cache/name_table.h"
#include "server/cache/spec.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct Gallery {
    // Constant once requests can reach it.
    int64_t id, model_id;
    char name[COLLECTION_NAME_SIZE];
    FacedRecipe recipe;
    size_t dimensions;
    FacedError fault;  // if it has a code: why this daemon cannot use the gallery
    uint32_t encoding; // the version of the stored model's encoding, if that could not be read

    pthread_rwlock_t lock; // guards this group
    CollectionRecord record;
    FacedRecognizer *recognizer; // NULL until the model serves, or if it cannot be loaded
    FacedIndex *index;
    NameTable names;
    FacedRule rule;
    double changed_at;   // on clock_seconds(): the last change of its faces,
    double unsettled_at; // and the first that the model has not been trained on

    // These belong to the one thread that follows the store.
    int64_t sequence, last_person, last_face; // how far it has got
    bool found_damage;                        // in a row of features
    bool skips_features;                      // since they are known to be damaged

    // For a staged gallery; see cache.h.
    struct Gallery *next_staged; // guarded by the cache's lock
    pthread_mutex_t fill_lock;   // held while whoever staged it is filling it
    atomic_bool closed;          // they must not fill it any more

    atomic_bool mendable;    // training on this daemon would end the fault, and may be done
    atomic_bool recoverable; // loading it anew would end the fault
    int unclaimed_checks;    // the follower's count of those in a row that found no claim
    atomic_int references;
} Gallery;

// A copy of a gallery's state at one moment.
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
    FacedError fault;
    bool mendable;
    double changed_at, unsettled_at;
} GalleryStatus;

// An empty gallery, with one reference, for a serving or pending model of the collection.
Gallery *gallery_new(const CollectionRecord *collection, const ModelRecord *model,
                     FacedNetworks *networks, const FacedIndexOptions *search, FacedError *error);
// Both accept NULL.
Gallery *gallery_retain(Gallery *gallery);
void gallery_release(Gallery *gallery);

// Brings it up to the snapshot `db`, while searches go on. One thread may do so at a time. After a
// failure, following again completes it. If no one searches it yet, pass the `store`, so that it
// can use a second reader; otherwise NULL.
bool gallery_follow(Gallery *gallery, Store *store, Db *db);

// These are safe on any thread.
GalleryStatus gallery_status(Gallery *gallery);
// Fails with the gallery's fault, if it has one.
bool gallery_usable(const Gallery *gallery, FacedError *error);
bool gallery_has_fault(const Gallery *gallery, const char *code);
bool gallery_project(Gallery *gallery, const float *matrix, float *features, FacedError *error);
