// Sightings and their best faces. See store.h for failure and lifetimes.
#pragma once

#include "core/pipeline/sample.h"
#include "core/search/index.h"
#include "server/base/names.h"
#include "server/store/store.h"

// Stored by number, and combined as bits.
typedef enum { EVENT_IDENTIFIED = 1, EVENT_UNKNOWN = 2, EVENT_ENDED = 4, EVENT_ANY = 7 } EventType;

// It owns no memory, and borrows none. Its times are Unix time in milliseconds.
typedef struct {
    int64_t id, revision; // set by the store
    FacedFaceId uuid;
    int64_t collection, person; // whose name it bears, or 0
    int64_t matched;            // whom it is of, with or without their name. It is never shown
    char name[PERSON_NAME_SIZE], display_name[PERSON_NAME_SIZE]; // set by the store
    char reason[16];                                             // empty if there is a person
    char source[SOURCE_NAME_SIZE];
    int64_t first_seen, last_seen;
    double score, liveness, quality; // NAN for none
    bool has_face, ended;
    unsigned raised; // the EventTypes that it has raised
} Sighting;

bool store_find_sighting(Db *db, int64_t collection, const FacedFaceId *uuid, Sighting *sighting);
// By the text form of its id. Fails the transaction if there is none.
bool store_require_sighting(Db *db, int64_t collection, const char *uuid, Sighting *sighting);

// Adds it if it has no id. With `is_news`, those who follow revisions see it again.
void store_save_sighting(Db *db, Sighting *sighting, bool is_news);
// Gives it a person whom an admin has chosen.
void store_name_sighting(Db *db, int64_t id, int64_t person);

typedef enum { KNOWN_OR_NOT, KNOWN_ONLY, UNKNOWN_ONLY } KnownFilter;

typedef struct {
    int64_t person;     // 0 for all
    const char *source; // NULL for all
    KnownFilter known;
    bool with_unnamed;    // also those of the person that do not bear their name
    int64_t since, until; // the earliest `first_seen` that is listed, and the first that is not
} SightingQuery;

// Newest first. For a later page, `until` and `before` are the time and id of the last one listed.
void store_list_sightings(Db *db, int64_t collection, const SightingQuery *query, int64_t before,
                          int limit);
// In the order of revisions, from the one after `after`.
void store_list_revised(Db *db, int64_t collection, int64_t after, int limit);
// Of any collection: those that have not ended, and have had no report since `time`.
void store_list_abandoned(Db *db, int64_t time, int limit);
bool store_next_sighting(Db *db, Sighting *sighting);
// The lowest id above `after` of a collection that has sightings, or 0.
int64_t store_next_with_sightings(Db *db, int64_t after);
// The newest revision, or 0.
int64_t store_last_revision(Db *db, int64_t collection);

// Replaces `source` with the next in the order of their bytes. False after the last.
bool store_next_source(Db *db, int64_t collection, char source[SOURCE_NAME_SIZE]);

// A sighting's best face. Its owner frees the sample.
typedef struct {
    int64_t id, revision; // of the sighting
    FacedSample sample;
} SightingFace;

void store_set_sighting_face(Db *db, int64_t id, const FacedSample *sample);
// Keeps a new network's output, unless the sighting has changed since it was read.
void store_update_sighting_face(Db *db, const SightingFace *face);
// These two leave out the crop of a face whose output has the `fingerprint`, which may be empty.
// The second lists the faces of unknown sightings in the order of revisions.
void store_list_sighting_face(Db *db, int64_t id, const char *fingerprint);
void store_list_unknown_faces(Db *db, int64_t collection, int64_t after, const char *fingerprint,
                              int limit);
// Replaces the contents of `face`.
bool store_next_sighting_face(Db *db, SightingFace *face);

// These also delete the events that have not been delivered, and the last visitors.
void store_erase_sighting(Db *db, int64_t id);
// One step in erasing a person's. False if there were none left.
bool store_erase_sightings_of(Db *db, int64_t person);

// Of the sightings that ended before `time`, or all if that is INT64_MAX: whether the oldest are
// among them, and one step in deleting them, false if there were none. `after` starts at 0.
bool store_has_expired_sightings(Db *db, int64_t collection, int64_t time);
bool store_expire_sightings(Db *db, int64_t collection, int64_t time, int64_t *after);
