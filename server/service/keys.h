// Creating, listing and revoking keys. A confined key may do so only within its collection.
#pragma once

#include "server/service/service.h"

// Fills in the ids, the hash and the time of `key`. The secret is given this once. The new key
// expires no later than the caller's.
bool keys_create(const Call *call, Key *key, IdText *secret);
bool keys_list(const Call *call, Page *page, void (*visit)(void *context, const Key *key),
               void *context);
bool keys_revoke(const Call *call, const char *id);
