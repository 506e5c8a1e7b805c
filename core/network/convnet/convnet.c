#include "core/network/convnet/convnet.h"

#include "core/base/memory.h"
#include "core/network/convnet/step.h"
#include "core/network/convnet/translate.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MAP_PANELS = 1 << 20, SPARES = 4 };

typedef struct {
    size_t capacity;
    FacedScratch scratch[FACED_MAX_POOL_THREADS];
    FacedPanel values[];
} Workspace;

struct FacedConvnet {
    FacedLayers network;
    FacedMultiply *multiply;
    int slots[FACED_MAX_LAYERS]; // layers whose maps are never needed together share a slot
    size_t output_count;
    // Kept from earlier runs, since fresh pages would cost a third as much as the arithmetic.
    _Atomic(Workspace *) spares[SPARES];
};

static void assign_slots(FacedConvnet *net) {
    const FacedLayers *network = &net->network;
    int last_use[FACED_MAX_LAYERS] = {0}, held_until[FACED_MAX_LAYERS] = {0};
    for (int i = 1; i < network->layer_count; i++) {
        last_use[network->layers[i].input] = i;
        if (network->layers[i].addend != FACED_NO_LAYER)
            last_use[network->layers[i].addend] = i;
    }
    for (int i = 0; i < network->exit_count; i++)
        last_use[network->exits[i].layer] = network->layer_count;
    for (int i = 1; i < network->layer_count; i++) {
        int slot = 0;
        while (held_until[slot] > i)
            slot++;
        net->slots[i] = slot;
        held_until[slot] = last_use[i] + 1;
    }
}

static size_t size_of(const FacedMap *map) {
    return faced_map_pixels(map) * map->planes;
}

static int length_after(const FacedLayer *layer, int length) {
    if (layer->gather == FACED_GATHER_FLAT)
        return 1;
    if (layer->gather == FACED_GATHER_ENLARGED)
        return 2 * length;
    const int spare = length + 2 * layer->window.padding - layer->window.side;
    return spare < 0 ? 0 : spare / layer->window.stride + 1;
}

static bool fits(const FacedLayer *layer, const FacedMap *map, const FacedMap *maps) {
    const FacedMap *addend = layer->addend == FACED_NO_LAYER ? map : &maps[layer->addend];
    return size_of(map) > 0 && size_of(map) <= MAX_MAP_PANELS && addend->width == map->width &&
           addend->height == map->height &&
           (layer->gather != FACED_GATHER_FLAT ||
            size_of(&maps[layer->input]) == layer->product.depth);
}

static bool shape_maps(const FacedLayers *network, int width, int height, FacedMap *maps,
                       FacedError *error) {
    const FacedEntry *entry = &network->entry;
    bool fit =
        (!entry->width || entry->width == width) && (!entry->height || entry->height == height);
    maps[0] = (FacedMap){.width = width, .height = height};
    for (int i = 1; fit && i < network->layer_count; i++) {
        const FacedLayer *layer = &network->layers[i];
        maps[i] = (FacedMap){NULL, length_after(layer, maps[layer->input].width),
                             length_after(layer, maps[layer->input].height),
                             faced_panels(layer->channels)};
        fit = fits(layer, &maps[i], maps);
    }
    return fit || faced_fail(error, FACED_UNSUPPORTED, "network_failed",
                             "The network does not take %d x %d pixels", width, height);
}

static size_t count_values(const FacedLayers *network, const FacedExit *exit,
                           const FacedMap *maps) {
    return faced_map_pixels(&maps[exit->layer]) * network->layers[exit->layer].channels;
}

static bool build(FacedConvnet *net, FacedBytes file, const FacedScaling *scaling, int side,
                  FacedError *error) {
    if (!(net->multiply = faced_step_multiplier()))
        return faced_fail(error, FACED_UNSUPPORTED, "network_failed", "The processor lacks AVX2");
    FacedMap maps[FACED_MAX_LAYERS];
    if (!faced_translate(file, scaling, &net->network, error) ||
        !shape_maps(&net->network, side, side, maps, error))
        return false;
    net->output_count = count_values(&net->network, net->network.exits, maps);
    assign_slots(net);
    return true;
}

FacedConvnet *faced_convnet_new(FacedBytes file, const FacedScaling *scaling, int side,
                                FacedError *error) {
    FacedConvnet *net = calloc(1, sizeof *net);
    if (!net)
        faced_out_of_memory(error);
    else if (build(net, file, scaling, side, error))
        return net;
    faced_convnet_free(net);
    return NULL;
}

void faced_convnet_free(FacedConvnet *net) {
    if (!net)
        return;
    faced_layers_free(&net->network);
    for (int i = 0; i < SPARES; i++)
        free(net->spares[i]);
    free(net);
}

size_t faced_convnet_output_count(const FacedConvnet *net) {
    return net->output_count;
}

static Workspace *take_workspace(FacedConvnet *net, size_t capacity) {
    Workspace *workspace = NULL;
    for (int i = 0; !workspace && i < SPARES; i++)
        workspace = atomic_exchange(&net->spares[i], NULL);
    if (workspace && workspace->capacity >= capacity)
        return workspace;
    free(workspace);
    workspace = faced_allocate_aligned(sizeof *workspace + capacity * sizeof(FacedPanel));
    if (workspace)
        workspace->capacity = capacity;
    return workspace;
}

// The warmest goes first.
static void keep_workspace(FacedConvnet *net, Workspace *workspace) {
    for (int i = 0; workspace && i < SPARES; i++)
        workspace = atomic_exchange(&net->spares[i], workspace);
    free(workspace);
}

// NULL if memory ran out.
static Workspace *place_maps(FacedConvnet *net, FacedMap *maps) {
    const int count = net->network.layer_count;
    size_t starts[FACED_MAX_LAYERS + 1] = {0};
    for (int i = 0; i < count; i++) {
        size_t *size = &starts[net->slots[i] + 1];
        *size = FACED_MAX(*size, size_of(&maps[i]));
    }
    for (int slot = 0; slot < count; slot++)
        starts[slot + 1] += starts[slot];
    Workspace *workspace = take_workspace(net, starts[count]);
    for (int i = 0; workspace && i < count; i++)
        maps[i].values = workspace->values + starts[net->slots[i]];
    return workspace;
}

static const FacedExit *find_exit(const FacedLayers *network, const char *name) {
    for (int i = 0; i < network->exit_count; i++)
        if (!name || strcmp(network->exits[i].name, name) == 0)
            return &network->exits[i];
    return NULL;
}

static void list_values(const FacedMap *map, size_t channels, bool by_pixel, float *values) {
    const size_t pixels = faced_map_pixels(map), stride = by_pixel ? channels : 1;
    for (size_t channel = 0; channel < channels; channel++, values += by_pixel ? 1 : pixels) {
        const FacedPanel *plane = map->values + channel / FACED_PANEL * pixels;
        for (size_t pixel = 0; pixel < pixels; pixel++)
            values[pixel * stride] = plane[pixel][channel % FACED_PANEL];
    }
}

typedef struct {
    const FacedLayers *network;
    const FacedMap *maps;
    const FacedOutput *outputs;
} Delivery;

static void deliver(void *context, size_t index) {
    const Delivery *delivery = context;
    const FacedOutput *output = &delivery->outputs[index];
    const FacedExit *exit = find_exit(delivery->network, output->name);
    list_values(&delivery->maps[exit->layer], delivery->network->layers[exit->layer].channels,
                exit->by_pixel, output->values);
    for (size_t i = 0; exit->sigmoid && i < output->count; i++)
        output->values[i] = 1 / (1 + expf(-output->values[i]));
}

static bool check_outputs(const FacedLayers *network, const FacedMap *maps,
                          const FacedOutput *outputs, size_t count, FacedError *error) {
    for (const FacedOutput *output = outputs; output < outputs + count; output++) {
        const FacedExit *exit = find_exit(network, output->name);
        if (!exit || count_values(network, exit, maps) != output->count)
            return faced_fail(error, FACED_INTERNAL, "network_failed",
                              "The network has no output \"%s\" of %zu values",
                              output->name ? output->name : "", output->count);
    }
    return true;
}

bool faced_convnet_run(FacedConvnet *net, const FacedCanvas *input, FacedPool *pool,
                       const FacedOutput *outputs, size_t output_count, FacedError *error) {
    const FacedLayers *network = &net->network;
    FacedMap maps[FACED_MAX_LAYERS];
    if (!shape_maps(network, input->width, input->height, maps, error) ||
        !check_outputs(network, maps, outputs, output_count, error))
        return false;
    Workspace *workspace = place_maps(net, maps);
    if (!workspace)
        return faced_out_of_memory(error);
    for (int i = 1; i < network->layer_count; i++) {
        const FacedLayer *layer = &network->layers[i];
        const FacedPanel *addend =
            layer->addend == FACED_NO_LAYER ? NULL : maps[layer->addend].values;
        faced_step_run(&(FacedStep){&network->entry, layer, input->image, maps[layer->input],
                                    maps[i], addend, net->multiply, workspace->scratch},
                       pool);
    }
    faced_pool_run(pool, output_count, deliver, &(Delivery){network, maps, outputs});
    keep_workspace(net, workspace);
    return true;
}
