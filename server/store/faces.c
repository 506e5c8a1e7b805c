#include "server/store/faces.h"

#include "server/base/ids.h"
#include "server/base/names.h"
#include "server/store/changes.h"
#include "server/store/db.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "floats are stored as they lie in memory");

#define SELECT_FACES                                                                               \
    "SELECT f.id, f.person_id, f.uuid, f.created_at, p.name, f.enrolled_by "                       \
    "FROM faces f JOIN people p ON p.id = f.person_id "
#define SELECT_SAMPLES "SELECT face_id, fingerprint, landmarks, floats, crop FROM samples "
#define PAGE "AND f.id > ?2 ORDER BY f.id LIMIT ?3"

static bool next_face_ids(Db *db, FaceRecord *face) {
    if (!db_next(db))
        return false;
    *face = (FaceRecord){.id = db_integer(db, 0), .person = db_integer(db, 1)};
    db_exact_blob(db, 2, &face->uuid, sizeof face->uuid);
    if (!db_ok(db))
        face->id = 0; // so that the damage is not taken for that of its features
    return db_ok(db);
}

bool store_next_face(Db *db, FaceRecord *face) {
    if (!next_face_ids(db, face))
        return false;
    face->created_at = db_integer(db, 3);
    face->name = db_text(db, 4);
    face->enrolled_by = db_text(db, 5);
    return true;
}

bool store_find_face(Db *db, int64_t collection, const char *uuid, FaceRecord *face) {
    FacedFaceId id;
    if (!id_parse(uuid, &id))
        return false;
    db_query(db, SELECT_FACES "WHERE f.uuid = ?2 AND f.collection_id = ?1", sql_integer(collection),
             sql_blob(&id, sizeof id));
    return store_next_face(db, face);
}

bool store_require_face(Db *db, int64_t collection, const char *uuid, FaceRecord *face) {
    return store_find_face(db, collection, uuid, face) ||
           db_fail(db, FACED_NOT_FOUND, "face_not_found",
                   "The collection has no face with that id.");
}

// Each row is a position, a folded name, a name and a digest.
#define UPLOAD_ROWS                                                                                \
    "VALUES (0, ?2, ?3, ?4), (1, ?5, ?6, ?7), (2, ?8, ?9, ?10), (3, ?11, ?12, ?13), (4, ?14, "     \
    "?15, ?16), (5, ?17, ?18, ?19), (6, ?20, ?21, ?22), (7, ?23, ?24, ?25), (8, ?26, ?27, ?28), "  \
    "(9, ?29, ?30, ?31), (10, ?32, ?33, ?34), (11, ?35, ?36, ?37), (12, ?38, ?39, ?40), (13, "     \
    "?41, ?42, ?43), (14, ?44, ?45, ?46), (15, ?47, ?48, ?49)"

void store_find_uploads(Db *db, int64_t collection, Upload *uploads, size_t count) {
    static const PersonName no_one;
    SqlValue values[1 + 3 * UPLOADS_AT_ONCE] = {sql_integer(collection)};
    for (size_t i = 0; i < UPLOADS_AT_ONCE; i++) {
        const PersonName *name = i < count ? uploads[i].name : &no_one;
        values[1 + 3 * i] = sql_text(name->folded);
        values[2 + 3 * i] = sql_text(name->text);
        values[3 + 3 * i] = sql_blob(&uploads[i < count ? i : 0].digest, sizeof(FaceDigest));
    }
    db_query_values(db,
                    "SELECT column1, p.id, "
                    "(SELECT uuid FROM faces WHERE person_id = p.id AND digest = column4 LIMIT 1) "
                    "FROM (" UPLOAD_ROWS ") v LEFT JOIN people p "
                    "ON p.collection_id = ?1 AND p.folded = column2 AND p.name = column3",
                    values, FACED_COUNT(values));
    while (db_next(db)) {
        size_t i = db_integer(db, 0);
        if (i >= count)
            continue;
        uploads[i].person = db_integer(db, 1);
        if ((uploads[i].known = !db_is_null(db, 2)))
            db_exact_blob(db, 2, &uploads[i].face, sizeof uploads[i].face);
    }
}

// Whether the collection's next faces are the person's often enough to fill a page soon.
static bool lie_close(Db *db, int64_t collection, int64_t person, int64_t after, int limit) {
    enum { MAX_SPREAD = 64 };
    return db_run(db,
                  "SELECT 1 FROM (SELECT person_id FROM faces WHERE collection_id = ?1 AND id > ?2 "
                  "ORDER BY id LIMIT ?3 * ?5) f WHERE person_id = ?4 LIMIT 1 OFFSET ?3 - 1",
                  sql_integer(collection), sql_integer(after), sql_integer(limit),
                  sql_integer(person), sql_integer(MAX_SPREAD));
}

// No index holds one person's faces in the order of their ids, and sorting them for every page
// takes quadratic time. So later pages walk the collection's index where that is quick; the "+ 0"
// keeps the planner off the person's.
void store_list_faces(Db *db, int64_t collection, int64_t person, int64_t after, int limit) {
    const char *sql = SELECT_FACES "WHERE f.person_id = ?4 " PAGE;
    if (!person)
        sql = SELECT_FACES "WHERE f.collection_id = ?1 " PAGE;
    else if (after && lie_close(db, collection, person, after, limit))
        sql = SELECT_FACES "WHERE f.collection_id = ?1 AND f.person_id + 0 = ?4 " PAGE;
    SqlValue values[] = {sql_integer(collection), sql_integer(after), sql_integer(limit),
                         sql_integer(person)};
    db_query_values(db, sql, values, person ? 4 : 3);
}

int64_t store_add_face(Db *db, int64_t collection, const FaceRecord *face, const FaceDigest *digest,
                       const FacedSample *sample) {
    int64_t id = db_new_id(db);
    db_run(
        db,
        "INSERT INTO faces (id, uuid, collection_id, person_id, digest, created_at, enrolled_by) "
        "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        sql_integer(id), sql_blob(&face->uuid, sizeof face->uuid), sql_integer(collection),
        sql_integer(face->person), sql_blob(digest, sizeof *digest), sql_integer(db->now),
        sql_text(face->enrolled_by));
    db_run(db,
           "INSERT INTO samples (face_id, fingerprint, landmarks, floats, crop) "
           "VALUES (?1, ?2, ?3, ?4, ?5)",
           sql_integer(id), sql_text(sample->fingerprint), sql_buffer(&sample->landmarks),
           sql_buffer(&sample->values), sql_buffer(&sample->crop));
    return id;
}

void store_delete_face(Db *db, int64_t collection, const FaceRecord *face) {
    db_run(
        db,
        "DELETE FROM features WHERE model_id IN (SELECT id FROM models WHERE collection_id = ?1) "
        "AND face_id = ?2",
        sql_integer(collection), sql_integer(face->id));
    db_run(db, "DELETE FROM faces WHERE id = ?1", sql_integer(face->id));
    store_log_change(
        db, collection,
        &(Change){.kind = CHANGE_FACE_DELETED, .person = face->person, .face = face->uuid});
}

void store_move_face(Db *db, int64_t collection, int64_t model, const FaceRecord *face,
                     int64_t person) {
    int64_t id = db_new_id(db);
    // The uuid is unique, so the new row takes it only once the old one has gone.
    db_run(
        db,
        "INSERT INTO faces (id, uuid, collection_id, person_id, digest, created_at, enrolled_by) "
        "SELECT ?1, digest, collection_id, ?2, digest, created_at, enrolled_by "
        "FROM faces WHERE id = ?3",
        sql_integer(id), sql_integer(person), sql_integer(face->id));
    db_run(db, "UPDATE samples SET face_id = ?1 WHERE face_id = ?2", sql_integer(id),
           sql_integer(face->id));
    db_run(db, "UPDATE features SET face_id = ?1 WHERE model_id = ?3 AND face_id = ?2",
           sql_integer(id), sql_integer(face->id), sql_integer(model));
    store_delete_face(db, collection, face);
    db_run(db, "UPDATE faces SET uuid = ?2 WHERE id = ?1", sql_integer(id),
           sql_blob(&face->uuid, sizeof face->uuid));
}

bool store_next_sample(Db *db, int64_t *face, FacedSample *sample) {
    if (!db_next(db))
        return false;
    *face = db_integer(db, 0);
    return db_sample(db, 1, sample);
}

bool store_sample(Db *db, int64_t face, FacedSample *sample) {
    db_query(db, SELECT_SAMPLES "WHERE face_id = ?1", sql_integer(face));
    return store_next_sample(db, &face, sample);
}

void store_list_samples(Db *db, int64_t collection, int64_t after, int limit) {
    db_query(db, SELECT_SAMPLES "JOIN faces f ON f.id = face_id WHERE f.collection_id = ?1 " PAGE,
             sql_integer(collection), sql_integer(after), sql_integer(limit));
}

void store_update_sample(Db *db, int64_t face, const FacedSample *sample) {
    db_run(db, "UPDATE samples SET fingerprint = ?2, floats = ?3 WHERE face_id = ?1",
           sql_integer(face), sql_text(sample->fingerprint), sql_buffer(&sample->values));
}

void store_add_features(Db *db, int64_t model, int64_t face, const float *features,
                        size_t dimensions) {
    db_run(db,
           "INSERT INTO features (model_id, face_id, floats) "
           "SELECT ?1, id, ?3 FROM faces WHERE id = ?2",
           sql_integer(model), sql_integer(face), sql_blob(features, dimensions * sizeof(float)));
}

void store_list_features(Db *db, int64_t model, int64_t after, int limit) {
    db_query(db,
             "SELECT f.id, f.person_id, f.uuid, x.floats FROM features x "
             "JOIN faces f ON f.id = x.face_id WHERE x.model_id = ?1 AND x.face_id > ?2 "
             "ORDER BY x.face_id LIMIT ?3",
             sql_integer(model), sql_integer(after), sql_integer(limit));
}

bool store_next_features(Db *db, FaceRecord *face, float *features, size_t dimensions) {
    if (!next_face_ids(db, face))
        return false;
    db_exact_blob(db, 3, features, dimensions * sizeof(float));
    return db_ok(db);
}
