// What receivers have yet to be told: their events, and for MQTT each camera's last visitor. Times
// are Unix time in milliseconds. See store.h for failure and lifetimes.
#pragma once

#include "server/store/sightings.h"

// For each MQTT receiver. Beyond these, the one that has gone unchanged for longest is removed.
enum { MAX_LAST_VISITORS = 256 };

typedef struct {
    int64_t id;
    EventType type; // 0 for a test
    int64_t created_at, refusals;
    char collection[COLLECTION_NAME_SIZE];
    Sighting sighting; // as it was then, with the person's present names
} Event;

// Queues each of the EventTypes, as having happened at `time`, for every receiver that wants it.
void store_raise_events(Db *db, const Sighting *sighting, unsigned types, int64_t time);
// Takes back all that has not been delivered of a visit, a person or a collection, and has brokers
// forget them. `sighting` is the id that the visit was stored under, or 0.
void store_retract_visit(Db *db, const FacedFaceId *visit, int64_t sighting);
void store_retract_person(Db *db, int64_t person);
void store_retract_collection(Db *db, int64_t collection);
// Hands a person's events to another, or to themselves under a new name.
void store_redirect_events(Db *db, int64_t from, int64_t into);

// The oldest that has never been refused, or else the one that has been due longest.
bool store_next_event(Db *db, int64_t receiver, Event *event);
void store_delete_event(Db *db, int64_t receiver, int64_t event);
void store_postpone_event(Db *db, int64_t receiver, int64_t event, int64_t due_at);
// Makes them all due.
void store_hasten_events(Db *db, int64_t receiver);
int64_t store_count_events(Db *db, int64_t receiver);
// The id up to which events must go, so that at most `most` are left and none is older than `time`.
// It covers one step's worth at most, and is 0 if none must go.
int64_t store_find_surplus(Db *db, int64_t receiver, int64_t most, int64_t time);
// Deletes those, and counts them as dropped.
int64_t store_drop_events(Db *db, int64_t receiver, int64_t last);

typedef enum { VISITOR_SEEN, VISITOR_ERASED, VISITOR_REMOVED } VisitorState;

typedef struct {
    int64_t revision;
    char collection[COLLECTION_NAME_SIZE], source[SOURCE_NAME_SIZE];
    VisitorState state; // the rest is empty unless they were seen
    char name[PERSON_NAME_SIZE], display_name[PERSON_NAME_SIZE]; // empty for a stranger
    // The visit and its time are known only while the sighting is kept.
    bool has_sighting;
    FacedFaceId visit;
    int64_t seen_at;
} LastVisitor;

// Replaces `visitor`, which starts as all zeros, with the next in the order of their revisions.
bool store_next_last_visitor(Db *db, int64_t receiver, bool with_seen, LastVisitor *visitor);
void store_republish_last_visitors(Db *db, int64_t receiver);
// Deletes the row of one who has been removed, unless it has changed since.
void store_delete_last_visitor(Db *db, int64_t receiver, const LastVisitor *visitor);
