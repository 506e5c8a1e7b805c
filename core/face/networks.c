#include "core/face/networks.h"

#include <stdlib.h>

struct FacedNetwork {
    FacedNetworkInfo info;
};

struct FacedNetworks {
    int threads;
};

FacedNetworks *faced_networks_new(const char *folder, int threads, FacedError *error) {
    (void)folder;
    FacedNetworks *networks = calloc(1, sizeof *networks);
    if (!networks) {
        faced_out_of_memory(error);
        return NULL;
    }
    networks->threads = threads;
    return networks;
}

void faced_networks_free(FacedNetworks *networks) {
    free(networks);
}

const FacedNetwork *faced_networks_get(FacedNetworks *networks, const char *name,
                                       FacedError *error) {
    (void)networks;
    (void)name;
    faced_error_set(error, FACED_UNUSABLE, "photos_unavailable",
                    "This build has no photo support. Run `make models` and build again, or "
                    "create the collection with \"input\": \"crop\".");
    return NULL;
}

const FacedNetworkInfo *faced_network_info(const FacedNetwork *network) {
    return &network->info;
}
