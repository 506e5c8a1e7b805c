// Collections and their models. See store.h for failure and lifetimes.
#pragma once

#include "core/describe/recipe.h"
#include "core/subspace/model.h"
#include "server/base/names.h"
#include "server/store/store.h"

typedef enum { LIVENESS_OFF, LIVENESS_REPORT, LIVENESS_REQUIRE } LivenessMode;
// In order, ended by NULL.
extern const char *const liveness_names[];

enum { CONSENT_TEXT_SIZE = 4000 + 1 };

// The settings that can change without new features.
typedef struct {
    double false_match_rate;
    double threshold; // below zero if the calibration decides
    bool auto_train;
    LivenessMode liveness;
    double liveness_threshold;
    double erase_expired_days; // below zero to keep those who have expired
    double sighting_days;
    char consent_text[CONSENT_TEXT_SIZE]; // or empty
} Policy;

// How a model is made.
typedef struct {
    FacedRecipe recipe;                    // with a NULL network, which the next two fields name
    char network[FACED_NETWORK_NAME_SIZE]; // empty for the default, or for none
    char fingerprint[FACED_FINGERPRINT_SIZE];
    FacedTrainOptions options;
    struct {
        bool descriptor, metric, normalize, size, network;
    } named; // which settings a request gave explicitly; not stored
} ModelSpec;

typedef struct {
    int64_t id;
    int64_t sequence; // of the write that stored its recognizer
    int64_t version, trained_at, dimensions;
    int64_t faces, changes, erasures; // of the collection, when training began
    ModelSpec spec;
} ModelRecord;

typedef struct {
    int64_t id;
    char name[COLLECTION_NAME_SIZE];
    Policy policy;
    ModelRecord model;
    int64_t pending_model; // the id of the one being trained, or 0
    int64_t changes;       // faces ever added, moved or deleted
    int64_t erasures;      // deletions of faces
    int64_t erased_at;     // Unix time of the first deletion since the model's training began, or 0
} CollectionRecord;

// Fails the transaction if there is no such collection.
bool store_collection(Db *db, int64_t id, CollectionRecord *collection);
bool store_has_collection(Db *db, int64_t id);
// The id, or 0.
int64_t store_find_collection(Db *db, const char *name);
// Appends the int64_t ids of those written to after `sequence`, in rising order.
void store_collections_since(Db *db, int64_t sequence, FacedBuffer *ids);
// The lowest id above `after` of a collection with a pending model, or 0.
int64_t store_next_in_training(Db *db, int64_t after);
// A serving or pending model. Fails the transaction if there is none with that id.
bool store_model(Db *db, int64_t id, ModelRecord *model);

// Sets the ids of the collection and its model.
void store_add_collection(Db *db, CollectionRecord *collection, FacedBytes recognizer);
void store_set_policy(Db *db, int64_t collection, const Policy *policy);
// Marks the collection as changed by this write, so that caches follow, and adds to its counters.
void store_touch_collection(Db *db, int64_t collection, int64_t faces, bool erased);
void store_delete_collection(Db *db, int64_t collection);

// The serving model and its calibration, encoded.
FacedBytes store_recognizer(Db *db, int64_t collection);
// Adds a model beside the serving one and sets its id. An earlier pending model is abandoned.
void store_begin_model(Db *db, int64_t collection, ModelRecord *model);
// Makes the pending model serve, or replaces the serving one's record if it has that id.
void store_serve_model(Db *db, int64_t collection, const ModelRecord *model, FacedBytes recognizer);
// One step in deleting the models that do not serve, with their features. False once all are gone.
bool store_delete_spare_models(Db *db, int64_t collection);
// True if the collection has a model that does not serve.
bool store_has_spare_models(Db *db, int64_t collection);

// These two are for a shared store. A claim tells other daemons that this one has the network's
// files with this fingerprint. It ends with the connection, so renew it now and then.
void store_claim_network(Db *db, const ModelSpec *spec);
bool store_network_is_claimed(Db *db, const ModelSpec *spec);
