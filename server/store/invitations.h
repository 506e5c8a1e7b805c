// Invitations, of whose keys only hashes are kept, and the consent that is given through them.
// Both go with their person. See store.h for failure and lifetimes.
#pragma once

#include "server/store/keys.h"

typedef struct {
    Key key; // with its person, and its position as the row's id
    int64_t faces_left;
    int64_t refusals; // of faces that were not the person's
} Invitation;

// Each such refusal tells the holder that a face is, or is not, enrolled. So a few end it.
static inline bool invitation_is_blocked(const Invitation *invitation) {
    return invitation->refusals >= 10;
}

// Sets the key's position and time.
void store_add_invitation(Db *db, Invitation *invitation);
bool store_find_invitation(Db *db, const uint8_t hash[KEY_HASH_SIZE], Invitation *invitation);
// Oldest first.
void store_list_invitations(Db *db, int64_t person);
bool store_next_invitation(Db *db, Invitation *invitation);
// Keeps its two counts.
void store_update_invitation(Db *db, const Invitation *invitation);
void store_delete_invitations(Db *db, int64_t person);

typedef struct {
    int64_t created_at;
    const char *invitation; // its id
    const char *text;
} Consent;

// True if this text has been agreed to through this invitation.
bool store_has_consent(Db *db, const Key *invitation, const char *text);
void store_add_consent(Db *db, const Key *invitation, const char *text);
// Oldest first.
void store_list_consents(Db *db, int64_t person);
bool store_next_consent(Db *db, Consent *consent);
