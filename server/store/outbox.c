#include "server/store/outbox.h"

#include "server/base/clock.h"
#include "server/store/sighting_rows.h"

enum { EVENTS_DROPPED_AT_ONCE = 200 };

// Each collection c with each receiver r that is told of it.
#define RECEIVERS                                                                                  \
    "receivers r JOIN collections c ON r.enabled = 1 AND r.collection IN ('', c.name) "

#define FORGET_VISITORS(state)                                                                     \
    "UPDATE last_visitors SET state = '" state "', sighting_id = 0, person_id = 0, "               \
    "revision = ?2 WHERE "

static void forget_visitors(Db *db, const char *sql, int64_t key) {
    db_run(db, sql, sql_integer(key), sql_integer(db_new_id(db)));
}

#define BEYOND_NEWEST                                                                              \
    "(receiver_id, collection, source) IN (SELECT receiver_id, collection, source FROM "           \
    "(SELECT *, row_number() OVER (PARTITION BY receiver_id ORDER BY revision DESC) AS place "     \
    "FROM last_visitors WHERE state <> 'removed') AS ranked WHERE place > ?1)"

// The rows that wait to be removed are limited too, since a broker may stay away.
static void set_last_visitor(Db *db, const Sighting *sighting) {
    if (!db_run(
            db,
            "INSERT INTO last_visitors (receiver_id, collection, source, revision, state, "
            "sighting_id, person_id) SELECT r.id, c.name, ?2, ?3, 'seen', ?4, ?5 FROM " RECEIVERS
            "WHERE c.id = ?1 AND r.kind = 'mqtt' AND (SELECT count(*) FROM last_visitors v "
            "WHERE v.receiver_id = r.id AND (v.collection, v.source) <> (c.name, ?2)) < ?6 "
            "ON CONFLICT (receiver_id, collection, source) DO UPDATE "
            "SET (revision, state, sighting_id, person_id) = (?3, 'seen', ?4, ?5) "
            "RETURNING revision",
            sql_integer(sighting->collection), sql_text(sighting->source),
            sql_integer(db_new_id(db)), sql_integer(sighting->id), sql_integer(sighting->person),
            sql_integer(2 * (int64_t)MAX_LAST_VISITORS)))
        return;
    forget_visitors(db, FORGET_VISITORS("removed") BEYOND_NEWEST, MAX_LAST_VISITORS);
}

void store_raise_events(Db *db, const Sighting *sighting, unsigned types, int64_t time) {
    for (unsigned type = 1; type <= types; type *= 2)
        if (types & type)
            db_run(db,
                   "INSERT INTO outbox (" VISIT_COLUMNS ", visit, id, type, created_at, "
                   "receiver_id, collection_id) SELECT " VISIT_PARAMETERS ", ?12, ?13, ?14, ?15, "
                   "r.id, c.id FROM " RECEIVERS "WHERE c.id = ?16 AND (r.events & ?14) <> 0",
                   VISIT_VALUES(sighting), sql_uuid(&sighting->uuid), sql_integer(db_new_id(db)),
                   sql_integer(type), sql_integer(time), sql_integer(sighting->collection));
    if (types & (EVENT_IDENTIFIED | EVENT_UNKNOWN))
        set_last_visitor(db, sighting);
}

void store_retract_visit(Db *db, const FacedFaceId *visit, int64_t sighting) {
    db_run(db, "DELETE FROM outbox WHERE visit = ?1", sql_uuid(visit));
    if (sighting)
        forget_visitors(db, FORGET_VISITORS("erased") "sighting_id = ?1", sighting);
}

void store_retract_person(Db *db, int64_t person) {
    // By visit, which takes in the events from before it had a name.
    db_run(db,
           "DELETE FROM outbox WHERE visit IN "
           "(SELECT visit FROM outbox WHERE person_id = ?1 AND person_id <> 0)",
           sql_integer(person));
    forget_visitors(db, FORGET_VISITORS("erased") "person_id = ?1", person);
}

void store_retract_collection(Db *db, int64_t collection) {
    db_run(db, "DELETE FROM outbox WHERE collection_id = ?1", sql_integer(collection));
    forget_visitors(
        db, FORGET_VISITORS("removed") "collection = (SELECT name FROM collections WHERE id = ?1)",
        collection);
}

void store_redirect_events(Db *db, int64_t from, int64_t into) {
    if (from != into)
        db_run(db, "UPDATE outbox SET person_id = ?2 WHERE person_id = ?1 AND person_id <> 0",
               sql_integer(from), sql_integer(into));
    db_run(db, "UPDATE last_visitors SET person_id = ?2, revision = ?3 WHERE person_id = ?1",
           sql_integer(from), sql_integer(into), sql_integer(db_new_id(db)));
}

bool store_next_event(Db *db, int64_t receiver, Event *event) {
    db_query(db,
             "SELECT " VISIT_COLUMNS ", visit, o.collection_id, p.name, p.display_name, o.id, "
             "type, o.created_at, refusals, "
             "(SELECT name FROM collections WHERE id = o.collection_id) "
             "FROM outbox o" JOIN_NAMED
             "WHERE receiver_id = ?1 AND due_at <= ?2 ORDER BY due_at, o.id LIMIT 1",
             sql_integer(receiver), sql_integer(clock_milliseconds()));
    if (!db_next_visit(db, &event->sighting))
        return false;
    event->id = db_integer(db, AFTER_VISIT);
    event->type = (EventType)db_integer(db, AFTER_VISIT + 1);
    event->created_at = db_integer(db, AFTER_VISIT + 2);
    event->refusals = db_integer(db, AFTER_VISIT + 3);
    copy_text(event->collection, db_text(db, AFTER_VISIT + 4));
    return true;
}

void store_delete_event(Db *db, int64_t receiver, int64_t event) {
    db_run(db, "DELETE FROM outbox WHERE receiver_id = ?1 AND id = ?2", sql_integer(receiver),
           sql_integer(event));
}

void store_postpone_event(Db *db, int64_t receiver, int64_t event, int64_t due_at) {
    db_run(db,
           "UPDATE outbox SET refusals = refusals + 1, due_at = ?3 "
           "WHERE receiver_id = ?1 AND id = ?2",
           sql_integer(receiver), sql_integer(event), sql_integer(due_at));
}

void store_hasten_events(Db *db, int64_t receiver) {
    db_run(db, "UPDATE outbox SET due_at = 0 WHERE receiver_id = ?1 AND due_at > 0",
           sql_integer(receiver));
}

int64_t store_count_events(Db *db, int64_t receiver) {
    return db_scalar(db, "SELECT count(*) FROM outbox WHERE receiver_id = ?1",
                     sql_integer(receiver));
}

int64_t store_find_surplus(Db *db, int64_t receiver, int64_t most, int64_t time) {
    int64_t excess = store_count_events(db, receiver) - most, last = 0;
    db_query(db, "SELECT id, created_at FROM outbox WHERE receiver_id = ?1 ORDER BY id LIMIT ?2",
             sql_integer(receiver), sql_integer(EVENTS_DROPPED_AT_ONCE));
    while (db_next(db) && (excess-- > 0 || db_integer(db, 1) < time))
        last = db_integer(db, 0);
    return last;
}

int64_t store_drop_events(Db *db, int64_t receiver, int64_t last) {
    int64_t count = 0;
    db_query(db, "DELETE FROM outbox WHERE receiver_id = ?1 AND id <= ?2 RETURNING id",
             sql_integer(receiver), sql_integer(last));
    while (db_next(db))
        count++;
    db_run(db, "UPDATE receivers SET dropped = dropped + ?2 WHERE id = ?1", sql_integer(receiver),
           sql_integer(count));
    return count;
}

bool store_next_last_visitor(Db *db, int64_t receiver, bool with_seen, LastVisitor *visitor) {
    static const char *const states[] = {"seen", "erased", "removed", NULL};
    if (!db_run(
            db,
            "SELECT v.revision, collection, v.source, state, s.uuid, name, display_name, "
            "first_seen FROM last_visitors v LEFT JOIN people p ON p.id = v.person_id "
            "LEFT JOIN sightings s ON s.id = sighting_id WHERE receiver_id = ?1 "
            "AND (v.revision, collection, v.source) > (?2, ?3, ?4) AND (?5 = 1 OR state <> 'seen') "
            "ORDER BY 1, 2, 3 LIMIT 1",
            sql_integer(receiver), sql_integer(visitor->revision), sql_text(visitor->collection),
            sql_text(visitor->source), sql_integer(with_seen)))
        return false;
    *visitor = (LastVisitor){.revision = db_integer(db, 0),
                             .state = db_choice(db, 3, states),
                             .has_sighting = !db_is_null(db, 4),
                             .seen_at = db_integer(db, 7)};
    copy_text(visitor->collection, db_text(db, 1));
    copy_text(visitor->source, db_text(db, 2));
    if (visitor->has_sighting)
        db_exact_blob(db, 4, &visitor->visit, sizeof visitor->visit);
    copy_text(visitor->name, db_text(db, 5));
    copy_text(visitor->display_name, db_text(db, 6));
    return db_ok(db);
}

void store_republish_last_visitors(Db *db, int64_t receiver) {
    db_run(db, "UPDATE last_visitors SET revision = ?2 WHERE receiver_id = ?1",
           sql_integer(receiver), sql_integer(db_new_id(db)));
}

void store_delete_last_visitor(Db *db, int64_t receiver, const LastVisitor *visitor) {
    db_run(db,
           "DELETE FROM last_visitors WHERE receiver_id = ?1 AND collection = ?2 AND source = ?3 "
           "AND revision = ?4",
           sql_integer(receiver), sql_text(visitor->collection), sql_text(visitor->source),
           sql_integer(visitor->revision));
}
