#include "core/face/network.h"
#include "core/face/yunet.h"
#include "core/network/runtime.h"

#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NETWORKS = 32 };
static const char default_network[] = "sface", detector_file[] = "yunet_n_dynamic.onnx";

struct FacedNetworks {
    char *folder;
    pthread_mutex_t
        loading; // guards the rest, but `bare` and `count` networks may be read without it
    FacedEngines engines;
    FacedSession *detector;
    FacedNetwork *_Atomic bare; // has the detector alone
    FacedNetwork *loaded[MAX_NETWORKS];
    _Atomic size_t count;
};

FacedNetworks *faced_networks_new(const char *folder, FacedPool *pool, FacedError *error) {
    FacedNetworks *networks = calloc(1, sizeof *networks);
    if (networks) {
        pthread_mutex_init(&networks->loading, NULL);
        networks->engines.pool = pool;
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
        faced_network_free(networks->loaded[i]);
    faced_network_free(networks->bare);
    faced_session_free(networks->detector);
    faced_runtime_free(networks->engines.runtime);
    pthread_mutex_destroy(&networks->loading);
    free(networks->folder);
    free(networks);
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

static const FacedNetwork *find_loaded(const FacedNetworks *networks, const char *name) {
    for (size_t i = 0; i < networks->count; i++)
        if (strcmp(faced_network_info(networks->loaded[i])->name, name) == 0)
            return networks->loaded[i];
    return NULL;
}

static bool load_detector(FacedNetworks *networks, FacedError *error) {
    char path[PATH_MAX];
    FacedBuffer file = {0};
    if (faced_model_read(networks->folder, detector_file, path, &file, error))
        networks->detector =
            faced_yunet_open(&networks->engines, path, faced_buffer_bytes(&file), error);
    faced_buffer_free(&file);
    return networks->detector != NULL;
}

static const FacedNetwork *load(FacedNetworks *networks, const char *name, FacedError *error) {
    if (networks->count == MAX_NETWORKS) {
        faced_error_set(error, FACED_UNUSABLE, "photos_unavailable",
                        "%d networks are loaded, which is the limit", MAX_NETWORKS);
        return NULL;
    }
    if (!networks->detector && !load_detector(networks, error))
        return NULL;
    FacedNetwork *network =
        faced_network_load(&networks->engines, networks->detector, networks->folder, name, error);
    if (network) {
        networks->loaded[networks->count] = network;
        networks->count++;
    }
    // Loading makes and frees several copies of the weights.
    malloc_trim(0);
    return network;
}

static void add_remedies(FacedError *error) {
    FacedError cause = *error;
    char *last_stop = strrchr(cause.message, '.');
    if (last_stop && !last_stop[1]) // some causes are whole sentences
        *last_stop = '\0';
    if (cause.kind != FACED_UNAVAILABLE)
        faced_error_set(
            error, FACED_UNUSABLE, "photos_unavailable",
            "%.220s. Get the models with `make models` or `faced-models` and name their folder in "
            "--models, or create the collection with \"input\": \"crop\", which needs none.",
            cause.message);
}

const FacedNetwork *faced_networks_get(FacedNetworks *networks, const char *name,
                                       FacedError *error) {
    name = name ? name : default_network;
    const FacedNetwork *network = find_loaded(networks, name);
    if (network || !check_name(name, error))
        return network;
    pthread_mutex_lock(&networks->loading);
    network = find_loaded(networks, name);
    if (!network)
        network = load(networks, name, error);
    pthread_mutex_unlock(&networks->loading);
    if (!network)
        add_remedies(error);
    return network;
}

const FacedNetwork *faced_networks_detector(FacedNetworks *networks, FacedError *error) {
    if (networks->bare)
        return networks->bare;
    pthread_mutex_lock(&networks->loading);
    if (!networks->bare && (networks->detector || load_detector(networks, error)))
        networks->bare = faced_network_bare(networks->detector, error);
    const FacedNetwork *bare = networks->bare;
    pthread_mutex_unlock(&networks->loading);
    if (!bare)
        add_remedies(error);
    return bare;
}
