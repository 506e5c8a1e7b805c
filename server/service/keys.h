// Creating, listing and revoking keys. A confined key may do so only within its collection.
#pragma once

#include "server/service/service.h"

// Gives a key or an invitation its id, its secret and that secret's hash, and lets it expire no
// later than the caller's key.
bool key_mint(const Call *call, Key *key, IdText *secret);
// Fills in the ids, the hash and the time of `key`. The secret is given this once.
bool keys_create(const Call *call, Key *key, IdText *secret);
bool keys_list(const Call *call, Page *page, void (*visit)(void *context, const Key *key),
               void *context);
bool keys_revoke(const Call *call, const char *id);
