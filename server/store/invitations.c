#include "server/store/invitations.h"

#include "server/store/db.h"

#define SELECT_INVITATIONS                                                                         \
    "SELECT i.id, uuid, hash, person_id, c.id, c.name, i.created_at, i.expires_at, faces_left, "   \
    "refusals FROM invitations i JOIN people p ON p.id = i.person_id "                             \
    "JOIN collections c ON c.id = p.collection_id "

void store_add_invitation(Db *db, Invitation *invitation) {
    Key *key = &invitation->key;
    key->position = db_new_id(db);
    key->created_at = db->now;
    db_run(db,
           "INSERT INTO invitations (id, uuid, hash, person_id, created_at, expires_at, "
           "faces_left, refusals) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 0)",
           sql_integer(key->position), sql_text(key->id.text), sql_blob(key->hash, KEY_HASH_SIZE),
           sql_integer(key->invitee), sql_integer(key->created_at), sql_integer(key->expires_at),
           sql_integer(invitation->faces_left));
}

bool store_find_invitation(Db *db, const uint8_t hash[KEY_HASH_SIZE], Invitation *invitation) {
    db_query(db, SELECT_INVITATIONS "WHERE hash = ?1", sql_blob(hash, KEY_HASH_SIZE));
    return store_next_invitation(db, invitation);
}

void store_list_invitations(Db *db, int64_t person) {
    db_query(db, SELECT_INVITATIONS "WHERE person_id = ?1 ORDER BY i.id", sql_integer(person));
}

bool store_next_invitation(Db *db, Invitation *invitation) {
    if (!db_next(db))
        return false;
    *invitation = (Invitation){{.position = db_integer(db, 0),
                                .role = ROLE_ENROLL,
                                .invitee = db_integer(db, 3),
                                .collection_id = db_integer(db, 4),
                                .created_at = db_integer(db, 6),
                                .expires_at = db_integer(db, 7)},
                               db_integer(db, 8),
                               db_integer(db, 9)};
    Key *key = &invitation->key;
    copy_text(key->id.text, db_text(db, 1));
    db_exact_blob(db, 2, key->hash, sizeof key->hash);
    copy_text(key->collection, db_text(db, 5));
    return db_ok(db);
}

void store_update_invitation(Db *db, const Invitation *invitation) {
    db_run(db, "UPDATE invitations SET faces_left = ?2, refusals = ?3 WHERE id = ?1",
           sql_integer(invitation->key.position), sql_integer(invitation->faces_left),
           sql_integer(invitation->refusals));
}

void store_delete_invitations(Db *db, int64_t person) {
    db_run(db, "DELETE FROM invitations WHERE person_id = ?1", sql_integer(person));
}

bool store_has_consent(Db *db, const Key *invitation, const char *text) {
    return db_run(db,
                  "SELECT id FROM consents WHERE person_id = ?1 AND invitation = ?2 "
                  "AND wording = ?3",
                  sql_integer(invitation->invitee), sql_text(invitation->id.text), sql_text(text));
}

void store_add_consent(Db *db, const Key *invitation, const char *text) {
    int64_t id = db_new_id(db);
    db_run(db,
           "INSERT INTO consents (id, person_id, invitation, created_at, wording) "
           "VALUES (?1, ?2, ?3, ?4, ?5)",
           sql_integer(id), sql_integer(invitation->invitee), sql_text(invitation->id.text),
           sql_integer(db->now), sql_text(text));
}

void store_list_consents(Db *db, int64_t person) {
    db_query(db,
             "SELECT created_at, invitation, wording FROM consents WHERE person_id = ?1 "
             "ORDER BY id",
             sql_integer(person));
}

bool store_next_consent(Db *db, Consent *consent) {
    if (!db_next(db))
        return false;
    *consent = (Consent){db_integer(db, 0), db_text(db, 1), db_text(db, 2)};
    return true;
}
