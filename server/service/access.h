// Who a request comes from, and what they may do. Safe on any thread.
#pragma once

#include "server/cache/cache.h"

enum { MAX_KEY_SIZE = 256 + 1 };

typedef struct Access Access;

// Keeps only the hash of the admin key. The cache must outlive it.
Access *access_new(Cache *cache, const char *admin_key, FacedError *error);
void access_free(Access *access);

// Finds the key, or the invitation, and refuses one that has expired. One that another replica has
// revoked is refused once the cache is refreshed.
// A client that keeps sending wrong keys waits longer for each refusal, while a right key from the
// same address is never held up.
bool access_authenticate(Access *access, const char *secret, const char *client, Key *key,
                         FacedError *error);
// `collection` is the one that is acted on: NULL for the whole server, "" for none in particular.
bool access_allows(const Key *key, Role role, const char *collection, FacedError *error);

void access_hash(const char *secret, uint8_t hash[KEY_HASH_SIZE]);
