#include "core/face/networks.h"

#include "core/face/liveness.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NETWORKS = 32 };

struct FacedNetworks {
    char *folder;
    const char *remedy;
    FacedPool *pool;
    pthread_mutex_t
        loading; // is held to add a network; those that are there can be read without it
    FacedSession *_Atomic detector, *_Atomic liveness;
    FacedEmbedder *loaded[MAX_NETWORKS];
    _Atomic size_t count;
};

FacedNetworks *faced_networks_new(const char *folder, const char *remedy, FacedPool *pool,
                                  FacedError *error) {
    FacedNetworks *networks = calloc(1, sizeof *networks);
    if (networks) {
        pthread_mutex_init(&networks->loading, NULL);
        networks->remedy = remedy;
        networks->pool = pool;
        if ((networks->folder = strdup(folder)))
            return networks;
    }
    faced_networks_free(networks);
    faced_out_of_memory(error);
    return NULL;
}

void faced_networks_free(FacedNetworks *networks) {
    if (!networks)
        return;
    for (size_t i = 0; i < networks->count; i++)
        faced_embedder_free(networks->loaded[i]);
    faced_session_free(networks->detector);
    faced_session_free(networks->liveness);
    pthread_mutex_destroy(&networks->loading);
    free(networks->folder);
    free(networks);
}

void faced_networks_trim(FacedNetworks *networks) {
    faced_session_trim(networks->detector);
}

// A name becomes part of a path, and must not lead out of the folder.
static bool check_name(const char *name, FacedError *error) {
    const size_t length =
        strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    return (length > 0 && length < FACED_NETWORK_NAME_SIZE && !name[length]) ||
           faced_fail(error, FACED_INVALID, "invalid_network",
                      "A network's name has 1 to %d letters, digits, hyphens or underscores. Give "
                      "the name of its manifest, without \".ini\".",
                      FACED_NETWORK_NAME_SIZE - 1);
}

static const FacedEmbedder *find_loaded(const FacedNetworks *networks, const char *name) {
    for (size_t i = 0; i < networks->count; i++)
        if (strcmp(faced_embedder_info(networks->loaded[i])->name, name) == 0)
            return networks->loaded[i];
    return NULL;
}

// Whatever kept a network from loading becomes one error, unless trying again may help.
static void report_unavailable(const char *remedy, FacedError *error) {
    FacedError cause = *error;
    char *last_stop = strrchr(cause.message, '.');
    if (last_stop && !last_stop[1]) // some causes are whole sentences
        *last_stop = '\0';
    if (strcmp(cause.code, "runtime_missing") == 0) // which has named its own remedy
        error->code = "photos_unavailable";
    else if (cause.kind != FACED_UNAVAILABLE)
        faced_error_set(error, FACED_UNUSABLE, "photos_unavailable", "%.220s. %s", cause.message,
                        remedy);
}

typedef FacedSession *Opener(const char *folder, FacedPool *pool, FacedError *error);

static const FacedSession *open_once(FacedNetworks *networks, FacedSession *_Atomic *kept,
                                     Opener *open, const char *remedy, FacedError *error) {
    if (*kept)
        return *kept;
    pthread_mutex_lock(&networks->loading);
    if (!*kept)
        *kept = open(networks->folder, networks->pool, error);
    const FacedSession *session = *kept;
    pthread_mutex_unlock(&networks->loading);
    if (!session)
        report_unavailable(remedy, error);
    return session;
}

const FacedSession *faced_networks_detector(FacedNetworks *networks, FacedError *error) {
    return open_once(networks, &networks->detector, faced_yunet_open, networks->remedy, error);
}

const FacedSession *faced_networks_liveness(FacedNetworks *networks, const char *remedy,
                                            FacedError *error) {
    return open_once(networks, &networks->liveness, faced_liveness_open, remedy, error);
}

const FacedEmbedder *faced_networks_embedder(FacedNetworks *networks, const char *name,
                                             FacedError *error) {
    name = name ? name : "sface";
    const FacedEmbedder *embedder = find_loaded(networks, name);
    if (embedder || !check_name(name, error) || !faced_networks_detector(networks, error))
        return embedder;
    pthread_mutex_lock(&networks->loading);
    embedder = find_loaded(networks, name);
    if (!embedder && networks->count == MAX_NETWORKS) {
        faced_error_set(error, FACED_UNUSABLE, "photos_unavailable",
                        "%d networks are loaded, which is the limit", MAX_NETWORKS);
    } else if (!embedder) {
        embedder = networks->loaded[networks->count] =
            faced_embedder_load(networks->folder, name, networks->pool, error);
        networks->count += embedder != NULL;
        malloc_trim(0); // loading makes and frees several copies of the weights
    }
    pthread_mutex_unlock(&networks->loading);
    if (!embedder)
        report_unavailable(networks->remedy, error);
    return embedder;
}
