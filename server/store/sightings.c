// Every list walks an index from the place where its page starts, so a row costs the same among ten
// million as among a thousand. The known and the unknown lie apart in the indexes, and a list of
// both merges the two runs.
#include "server/base/clock.h"
#include "server/base/ids.h"
#include "server/store/outbox.h"
#include "server/store/sighting_rows.h"

enum {
    STEP_BYTES = 2 << 20,
    // What deleting a row changes beside its face. The oldest rows share most of their pages.
    OLDEST_ROW_BYTES = 4 << 10,
    SCATTERED_ROW_BYTES = 28 << 10,
    MAX_STEP_ROWS = STEP_BYTES / OLDEST_ROW_BYTES,
};

#define SELECT_FROM(tables)                                                                        \
    "SELECT " VISIT_COLUMNS ", uuid, s.collection_id, p.name, p.display_name, s.id, revision, "    \
    "raised FROM " tables JOIN_NAMED
#define SELECT_SIGHTINGS SELECT_FROM("sightings s")

static double share_at(Db *db, int column) {
    return db_is_null(db, column) ? NAN : db_real(db, column);
}

bool db_next_visit(Db *db, Sighting *sighting) {
    if (!db_next(db))
        return false;
    *sighting = (Sighting){.matched = db_integer(db, 0),
                           .person = db_integer(db, 10) ? db_integer(db, 0) : 0,
                           .first_seen = db_integer(db, 3),
                           .last_seen = db_integer(db, 4),
                           .score = share_at(db, 5),
                           .liveness = share_at(db, 6),
                           .quality = share_at(db, 7),
                           .has_face = db_integer(db, 8),
                           .ended = db_integer(db, 9),
                           .collection = db_integer(db, 12)};
    copy_text(sighting->reason, db_text(db, 1));
    copy_text(sighting->source, db_text(db, 2));
    db_exact_blob(db, 11, &sighting->uuid, sizeof sighting->uuid);
    copy_text(sighting->name, db_text(db, 13));
    copy_text(sighting->display_name, db_text(db, 14));
    return db_ok(db);
}

bool store_next_sighting(Db *db, Sighting *sighting) {
    if (!db_next_visit(db, sighting))
        return false;
    sighting->id = db_integer(db, AFTER_VISIT);
    sighting->revision = db_integer(db, AFTER_VISIT + 1);
    sighting->raised = (unsigned)db_integer(db, AFTER_VISIT + 2);
    return true;
}

bool store_find_sighting(Db *db, int64_t collection, const FacedFaceId *uuid, Sighting *sighting) {
    db_query(db, SELECT_SIGHTINGS "WHERE uuid = ?2 AND s.collection_id + 0 = ?1",
             sql_integer(collection), sql_uuid(uuid));
    return store_next_sighting(db, sighting);
}

bool store_require_sighting(Db *db, int64_t collection, const char *uuid, Sighting *sighting) {
    FacedFaceId id;
    return (id_parse(uuid, &id) && store_find_sighting(db, collection, &id, sighting)) ||
           db_fail(db, FACED_NOT_FOUND, "sighting_not_found",
                   "The collection has no sighting with that id. It may have expired.");
}

void store_save_sighting(Db *db, Sighting *sighting, bool is_news) {
    if (!sighting->id)
        sighting->revision = sighting->id = db_new_id(db);
    else if (is_news)
        sighting->revision = db_new_id(db);
    db_run(db,
           "INSERT INTO sightings (" VISIT_COLUMNS ", raised, revision, stored_at, id, "
           "uuid, collection_id) VALUES (" VISIT_PARAMETERS ", ?12, ?13, ?14, ?15, ?16, ?17) "
           "ON CONFLICT (id) DO UPDATE SET (" VISIT_COLUMNS ", raised, revision, stored_at) "
           "= (" VISIT_PARAMETERS ", ?12, ?13, ?14)",
           VISIT_VALUES(sighting), sql_integer(sighting->raised), sql_integer(sighting->revision),
           sql_integer(clock_milliseconds()), sql_integer(sighting->id), sql_uuid(&sighting->uuid),
           sql_integer(sighting->collection));
}

void store_name_sighting(Db *db, int64_t id, int64_t person) {
    db_run(db,
           "UPDATE sightings SET person_id = ?2, known = 1, reason = '', score = NULL "
           "WHERE id = ?1 AND (person_id <> ?2 OR known = 0)",
           sql_integer(id), sql_integer(person));
}

// clang-format off
#define NEWEST(condition) \
    "SELECT * FROM (SELECT first_seen AS seen, id FROM sightings WHERE " condition " AND " \
    "first_seen >= ?2 AND (first_seen, id) < (?3, ?4) ORDER BY 1 DESC, 2 DESC LIMIT ?5) AS run "
#define LIST(runs) \
    SELECT_FROM("(" runs "ORDER BY 1 DESC, 2 DESC LIMIT ?5) AS page " \
                "JOIN sightings s ON s.id = page.id") \
    "ORDER BY page.seen DESC, page.id DESC"
#define LIST_BOTH(condition) \
    LIST(NEWEST("known = ?6 AND " condition) "UNION ALL " NEWEST("known = ?7 AND " condition))
// clang-format on

void store_list_sightings(Db *db, int64_t collection, const SightingQuery *query, int64_t before,
                          int limit) {
    const int64_t neither = -1;
    const bool named = query->known == KNOWN_ONLY || (query->person && !query->with_unnamed);
    const SqlValue values[] = {sql_integer(query->person ? query->person : collection),
                               sql_integer(query->since),
                               sql_integer(query->until),
                               sql_integer(before),
                               sql_integer(limit),
                               sql_integer(query->known == UNKNOWN_ONLY ? neither : 1),
                               sql_integer(named ? neither : 0),
                               sql_text(query->source ? query->source : "")};
    const char *sql = query->source ? LIST_BOTH("collection_id = ?1 AND source = ?8")
                                    : LIST_BOTH("collection_id = ?1 AND ?8 = ''");
    if (query->person)
        sql = LIST(NEWEST("person_id = ?1 AND person_id <> 0 AND known IN (?6, ?7) AND "
                          "?8 IN ('', source)"));
    db_query_values(db, sql, values, FACED_COUNT(values));
}

void store_list_revised(Db *db, int64_t collection, int64_t after, int limit) {
    db_query(db,
             SELECT_SIGHTINGS "WHERE s.collection_id = ?1 AND revision > ?2 "
                              "ORDER BY revision LIMIT ?3",
             sql_integer(collection), sql_integer(after), sql_integer(limit));
}

void store_list_abandoned(Db *db, int64_t time, int limit) {
    db_query(db, SELECT_SIGHTINGS "WHERE ended = 0 AND stored_at < ?1 ORDER BY stored_at LIMIT ?2",
             sql_integer(time), sql_integer(limit));
}

int64_t store_next_with_sightings(Db *db, int64_t after) {
    return db_scalar(db,
                     "SELECT collection_id FROM sightings WHERE collection_id > ?1 "
                     "ORDER BY collection_id LIMIT 1",
                     sql_integer(after));
}

int64_t store_last_revision(Db *db, int64_t collection) {
    return db_scalar(
        db,
        "SELECT revision FROM sightings WHERE collection_id = ?1 ORDER BY revision DESC LIMIT 1",
        sql_integer(collection));
}

#define NEXT_SOURCE(known)                                                                         \
    "SELECT * FROM (SELECT source FROM sightings WHERE collection_id = ?1 AND known = " known      \
    " AND source > ?2 ORDER BY source LIMIT 1) AS next" known

bool store_next_source(Db *db, int64_t collection, char source[SOURCE_NAME_SIZE]) {
    if (!db_run(db, NEXT_SOURCE("0") " UNION ALL " NEXT_SOURCE("1") " ORDER BY 1",
                sql_integer(collection), sql_text(source)))
        return false;
    snprintf(source, SOURCE_NAME_SIZE, "%s", db_text(db, 0));
    return true;
}

void store_set_sighting_face(Db *db, int64_t id, const FacedSample *sample) {
    db_run(db,
           "INSERT INTO sighting_faces (sighting_id, recognisability, output_length, fingerprint, "
           "landmarks, floats, crop) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (sighting_id) "
           "DO UPDATE SET (recognisability, output_length, fingerprint, landmarks, floats, crop) = "
           "(?2, ?3, ?4, ?5, ?6, ?7)",
           sql_integer(id), sql_real(sample->quality.recognisability),
           sql_real(sample->quality.length), sql_text(sample->fingerprint),
           sql_buffer(&sample->landmarks), sql_buffer(&sample->values), sql_buffer(&sample->crop));
}

void store_update_sighting_face(Db *db, const SightingFace *face) {
    if (db_run(db, "UPDATE sightings SET quality = ?3 WHERE id = ?1 AND revision = ?2 RETURNING id",
               sql_integer(face->id), sql_integer(face->revision),
               sql_real(face->sample.quality.value)))
        store_set_sighting_face(db, face->id, &face->sample);
}

#define SELECT_FACES                                                                               \
    "SELECT id, revision, quality, recognisability, output_length, fingerprint, landmarks, "       \
    "floats, CASE WHEN ?2 = '' OR fingerprint <> ?2 THEN crop END "                                \
    "FROM sightings JOIN sighting_faces ON sighting_id = id "

void store_list_sighting_face(Db *db, int64_t id, const char *fingerprint) {
    db_query(db, SELECT_FACES "WHERE id = ?1", sql_integer(id), sql_text(fingerprint));
}

void store_list_unknown_faces(Db *db, int64_t collection, int64_t after, const char *fingerprint,
                              int limit) {
    db_query(db,
             SELECT_FACES "WHERE collection_id = ?1 AND revision > ?3 AND known + 0 = 0 "
                          "ORDER BY revision LIMIT ?4",
             sql_integer(collection), sql_text(fingerprint), sql_integer(after),
             sql_integer(limit));
}

bool store_next_sighting_face(Db *db, SightingFace *face) {
    if (!db_next(db))
        return false;
    face->id = db_integer(db, 0);
    face->revision = db_integer(db, 1);
    face->sample.quality = (FacedQuality){.judged = !db_is_null(db, 2),
                                          .value = (float)db_real(db, 2),
                                          .recognisability = (float)db_real(db, 3),
                                          .length = (float)db_real(db, 4)};
    return db_sample(db, 5, &face->sample);
}

void store_erase_sighting(Db *db, int64_t id) {
    if (!db_run(db, "DELETE FROM sightings WHERE id = ?1 RETURNING uuid", sql_integer(id)))
        return;
    FacedFaceId uuid;
    db_exact_blob(db, 0, &uuid, sizeof uuid);
    store_retract_visit(db, &uuid, id);
}

#define FACE_BYTES                                                                                 \
    "(SELECT length(crop) + length(floats) FROM sighting_faces WHERE sighting_id = chosen.id)"

// Of the rows of an open query for ids, their faces' sizes and revisions, takes a step's worth.
static size_t take_step(Db *db, int64_t row_bytes, int64_t ids[MAX_STEP_ROWS], int64_t *revision) {
    size_t count = 0;
    for (int64_t bytes = 0; bytes < STEP_BYTES && db_next(db);) {
        ids[count++] = db_integer(db, 0);
        bytes += row_bytes + db_integer(db, 1);
        *revision = db_integer(db, 2);
    }
    return count;
}

bool store_erase_sightings_of(Db *db, int64_t person) {
    db_query(db,
             "SELECT id, " FACE_BYTES ", revision FROM sightings AS chosen "
             "WHERE person_id = ?1 AND person_id <> 0 LIMIT ?2",
             sql_integer(person), sql_integer(STEP_BYTES / SCATTERED_ROW_BYTES));
    int64_t ids[MAX_STEP_ROWS], revision;
    const size_t count = take_step(db, SCATTERED_ROW_BYTES, ids, &revision);
    for (size_t i = 0; i < count; i++)
        store_erase_sighting(db, ids[i]);
    return count;
}

// Times rise with revisions, but for visits that still go on. So the oldest are among these.
// An open one stays unless all must go, since its absence would be taken for an erasure.
#define EXPIRED                                                                                    \
    "FROM (SELECT id, revision, stored_at, ended FROM sightings WHERE collection_id = ?1 "         \
    "AND revision > ?3 ORDER BY revision LIMIT ?4) AS chosen WHERE stored_at < ?2 "                \
    "AND (ended = 1 OR ?2 = 9223372036854775807) "

bool store_has_expired_sightings(Db *db, int64_t collection, int64_t time) {
    return db_run(db, "SELECT id " EXPIRED "LIMIT 1", sql_integer(collection), sql_integer(time),
                  sql_integer(0), sql_integer(MAX_STEP_ROWS));
}

bool store_expire_sightings(Db *db, int64_t collection, int64_t time, int64_t *after) {
    db_query(db, "SELECT id, " FACE_BYTES ", revision " EXPIRED "ORDER BY revision",
             sql_integer(collection), sql_integer(time), sql_integer(*after),
             sql_integer(MAX_STEP_ROWS));
    int64_t ids[MAX_STEP_ROWS];
    const size_t count = take_step(db, OLDEST_ROW_BYTES, ids, after);
    for (size_t i = 0; i < count; i++)
        db_run(db, "DELETE FROM sightings WHERE id = ?1", sql_integer(ids[i]));
    return count;
}
