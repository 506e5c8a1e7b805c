#include "server/service/access.h"

#include "server/base/clock.h"
#include "server/base/gate.h"
#include "server/store/invitations.h"

#include <nettle/memops.h>
#include <nettle/sha2.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MIN_ADMIN_KEY_LENGTH = 8,
    CLIENT_BUCKETS = 1024,
    FREE_FAILURES = 10, // in a burst; one more is forgiven each second
    MAX_DELAYED = 64,   // beyond this, delays would use up the connections of good clients
};

static const double DELAY_STEP_SECONDS = 0.1, MAX_DELAY_SECONDS = 2;

struct Access {
    Cache *cache;
    Key admin;
    Gate *delayed;
    pthread_mutex_t lock;
    double forgiven_at[CLIENT_BUCKETS]; // on clock_seconds(), by the hash of a client's address
};

void access_hash(const char *secret, uint8_t hash[KEY_HASH_SIZE]) {
    struct sha256_ctx context;
    sha256_init(&context);
    sha256_update(&context, strlen(secret), (const uint8_t *)secret);
    sha256_digest(&context, KEY_HASH_SIZE, hash);
}

Access *access_new(Cache *cache, const char *admin_key, FacedError *error) {
    size_t length = 0;
    while (admin_key[length] > ' ' && admin_key[length] <= '~')
        length++;
    if (admin_key[length] || length < MIN_ADMIN_KEY_LENGTH || length >= MAX_KEY_SIZE) {
        faced_error_set(error, FACED_INVALID, "invalid_setting",
                        "The admin key must have %d to %d ASCII characters and no spaces. Without "
                        "the setting and the file admin.key, one is generated.",
                        MIN_ADMIN_KEY_LENGTH, MAX_KEY_SIZE - 1);
        return NULL;
    }
    Access *access = faced_allocate(sizeof *access, error);
    if (!access)
        return NULL;
    *access = (Access){.cache = cache,
                       .admin = {.id = {"admin"}, .role = ROLE_ADMIN, .expires_at = TIME_NEVER},
                       .delayed = gate_new(MAX_DELAYED, 0, error),
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    access_hash(admin_key, access->admin.hash);
    if (access->delayed)
        return access;
    access_free(access);
    return NULL;
}

void access_free(Access *access) {
    if (access)
        gate_free(access->delayed);
    free(access);
}

// Counts one more failure of the client, and waits as long as its recent failures call for.
static bool refuse_slowly(Access *access, const char *client, FacedError *error) {
    uint8_t hash[KEY_HASH_SIZE];
    access_hash(client, hash);
    double *forgiven_at = &access->forgiven_at[(hash[0] << 8 | hash[1]) % CLIENT_BUCKETS];
    double now = clock_seconds(), most = FREE_FAILURES + MAX_DELAY_SECONDS / DELAY_STEP_SECONDS;
    pthread_mutex_lock(&access->lock);
    double failures = FACED_MIN(FACED_MAX(*forgiven_at - now, 0) + 1, most);
    *forgiven_at = now + failures;
    pthread_mutex_unlock(&access->lock);
    double delay = (failures - FREE_FAILURES) * DELAY_STEP_SECONDS;
    if (delay > 0) {
        if (!gate_enter(access->delayed, 0, error))
            return false;
        usleep((useconds_t)(delay * 1e6));
        gate_leave(access->delayed);
    }
    return faced_fail(error, FACED_UNAUTHENTICATED, "invalid_key",
                      "That key is not known. It may have been revoked.");
}

// There may be an invitation for everyone, and each is used for a minute, so they are not cached.
static bool find_invitation(Access *access, const uint8_t hash[KEY_HASH_SIZE], const char *client,
                            Key *key, FacedError *error) {
    Db *db = store_read_briefly(cache_store(access->cache), error);
    Invitation invitation;
    const bool found = db && store_find_invitation(db, hash, &invitation);
    if (found)
        *key = invitation.key;
    return store_end(db) && (found || refuse_slowly(access, client, error));
}

bool access_authenticate(Access *access, const char *secret, const char *client, Key *key,
                         FacedError *error) {
    uint8_t hash[KEY_HASH_SIZE];
    access_hash(secret, hash);
    if (memeql_sec(hash, access->admin.hash, KEY_HASH_SIZE)) {
        *key = access->admin;
        return true;
    }
    // Another replica may just have made a key that is not in the cache.
    const bool found = cache_key(access->cache, hash, key) ||
                       (cache_refresh(access->cache, error) &&
                        (cache_key(access->cache, hash, key) ||
                         find_invitation(access, hash, client, key, error)));
    return found && (key->expires_at > time(NULL) ||
                     faced_fail(error, FACED_UNAUTHENTICATED, "key_expired",
                                "That %s has expired. Ask an admin for a new one.",
                                key->invitee ? "invitation" : "key"));
}

bool access_allows(const Key *key, Role role, const char *collection, FacedError *error) {
    if (key->role < role)
        return faced_fail(error, FACED_FORBIDDEN, "forbidden",
                          "This needs a key with the role \"%s\", and this key has \"%s\".",
                          role_names[role], role_names[key->role]);
    if (key->collection_id &&
        (!collection || (*collection && strcmp(collection, key->collection) != 0)))
        return faced_fail(error, FACED_FORBIDDEN, "forbidden",
                          "This key is confined to the collection \"%s\".", key->collection);
    return true;
}
