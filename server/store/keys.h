// API keys, of which only hashes are kept. See store.h for failure and lifetimes.
#pragma once

#include "server/base/clock.h"
#include "server/base/groups.h"
#include "server/base/ids.h"
#include "server/base/names.h"
#include "server/store/store.h"

// Each role may do all that those before it may.
typedef enum { ROLE_IDENTIFY, ROLE_ENROLL, ROLE_ADMIN } Role;
// In order, ended by NULL.
extern const char *const role_names[];

enum { KEY_HASH_SIZE = 32, KEY_LABEL_SIZE = 100 + 1 };

typedef struct {
    int64_t position; // orders a list
    IdText id;
    uint8_t hash[KEY_HASH_SIZE];
    Role role;
    int64_t collection_id;                 // 0 if the key is not confined to one
    char collection[COLLECTION_NAME_SIZE]; // or empty
    char label[KEY_LABEL_SIZE];
    int64_t created_at, expires_at;
    GroupName group;    // whose members alone it finds and enrols
    bool sees_metadata; // of the people whom it names
    int64_t invitee;    // for an invitation's key: the one person to whom it adds faces; else 0
} Key;

// Oldest first, from the one after the position `after`; of one collection, or all for 0.
void store_list_keys(Db *db, int64_t collection, int64_t after, int limit);
bool store_next_key(Db *db, Key *key);
bool store_find_key(Db *db, const char *id, Key *key);
int64_t store_count_keys(Db *db);

// Sets the position and the time.
void store_add_key(Db *db, Key *key);
void store_delete_key(Db *db, const Key *key);
