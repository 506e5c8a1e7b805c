// Faces, their samples and their features. See store.h for failure and lifetimes.
#pragma once

#include "core/pipeline/sample.h"
#include "core/search/index.h"
#include "server/base/names.h"
#include "server/store/store.h"

// A hash of an uploaded file, by which a repeated upload is recognised.
typedef struct {
    uint8_t bytes[16];
} FaceDigest;

typedef struct {
    int64_t id, person, created_at;
    FacedFaceId uuid;
    const char *name;        // of the person
    const char *enrolled_by; // the id of a key
} FaceRecord;

// By the text form of its id. The second fails the transaction if there is none.
bool store_find_face(Db *db, int64_t collection, const char *uuid, FaceRecord *face);
bool store_require_face(Db *db, int64_t collection, const char *uuid, FaceRecord *face);

typedef struct {
    const PersonName *name;
    FaceDigest digest;
    int64_t person;   // the id of the person with that name, or 0
    bool known;       // whether they already have a face with that digest
    FacedFaceId face; // which one, if so
} Upload;

enum { UPLOADS_AT_ONCE = 16 };
// Takes the name and digest of up to that many, and fills in the rest with a single query.
void store_find_uploads(Db *db, int64_t collection, Upload *uploads, size_t count);

// Oldest first, from the one after the id `after`; of one person, or of all for 0. With `after` at
// 0 it reads all of a person's faces to sort them, so go through many by moving `after` on.
void store_list_faces(Db *db, int64_t collection, int64_t person, int64_t after, int limit);
bool store_next_face(Db *db, FaceRecord *face);

// Takes the person, uuid and key from `face`, and returns the id.
int64_t store_add_face(Db *db, int64_t collection, const FaceRecord *face, const FaceDigest *digest,
                       const FacedSample *sample);
// Gives the face a new id but the same uuid, so that galleries follow it as a deletion and an
// addition. It keeps the features of the serving `model`.
void store_move_face(Db *db, int64_t collection, int64_t model, const FaceRecord *face,
                     int64_t person);
void store_delete_face(Db *db, int64_t collection, const FaceRecord *face);

// Replaces the contents of `sample`, which the caller frees. False if the face is gone.
bool store_sample(Db *db, int64_t face, FacedSample *sample);
// Oldest first, from the face after the id `after`.
void store_list_samples(Db *db, int64_t collection, int64_t after, int limit);
bool store_next_sample(Db *db, int64_t *face, FacedSample *sample);
// Keeps a sample's new network output.
void store_update_sample(Db *db, int64_t face, const FacedSample *sample);

// Does nothing if the face has been deleted.
void store_add_features(Db *db, int64_t model, int64_t face, const float *features,
                        size_t dimensions);

// In the order of face ids, from the one after `after`. Rows have only id, person and uuid.
void store_list_features(Db *db, int64_t model, int64_t after, int limit);
bool store_next_features(Db *db, FaceRecord *face, float *features, size_t dimensions);
