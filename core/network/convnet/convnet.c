// Loads and runs a network. translate.c reads the file into the layers of layer.h, and a run takes
// them in order through kernels.h. This file works out the size of each layer's feature map for the
// image at hand, finds the memory for the maps, and copies the outputs to the caller.
#include "core/network/convnet/convnet.h"

#include "core/base/memory.h"
#include "core/network/convnet/kernels.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MAP_PANELS = 1 << 20, SPARES = 4 };

// The memory of one run.
typedef struct {
    size_t capacity;
    FacedScratch scratch[FACED_MAX_POOL_THREADS];
    FacedPanel values[];
} Workspace;

struct FacedConvnet {
    FacedLayers network;
    const FacedKernels *kernels;
    int slots[FACED_MAX_LAYERS]; // layers whose maps are never needed together share a slot
    size_t first_output_size;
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
    for (int i = 0; i < network->output_count; i++)
        last_use[network->outputs[i].layer] = network->layer_count;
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
    if (layer->gather == FACED_GATHER_UPSAMPLE)
        return 2 * length;
    const int spare = length + 2 * layer->window.padding - layer->window.side;
    return spare < 0 ? 0 : spare / layer->window.stride + 1;
}

static bool shape_maps(const FacedLayers *network, int width, int height, FacedMap *maps,
                       FacedError *error) {
    const FacedImagePort *image_port = &network->image_port;
    bool fit = (!image_port->width || image_port->width == width) &&
               (!image_port->height || image_port->height == height);
    maps[0] = (FacedMap){.width = width, .height = height};
    for (int i = 1; fit && i < network->layer_count; i++) {
        const FacedLayer *layer = &network->layers[i];
        const FacedMap *input = &maps[layer->input], *map = &maps[i];
        maps[i] = (FacedMap){NULL, length_after(layer, input->width),
                             length_after(layer, input->height), faced_panels(layer->channels)};
        const FacedMap *addend = layer->addend == FACED_NO_LAYER ? map : &maps[layer->addend];
        fit = size_of(map) > 0 && size_of(map) <= MAX_MAP_PANELS && addend->width == map->width &&
              addend->height == map->height &&
              (layer->gather != FACED_GATHER_FLAT || size_of(input) == layer->product.depth);
    }
    return fit || faced_fail(error, FACED_UNSUPPORTED, "network_failed",
                             "The network does not take %d x %d pixels", width, height);
}

static size_t count_values(const FacedLayers *network, const FacedOutputPort *port,
                           const FacedMap *maps) {
    return faced_map_pixels(&maps[port->layer]) * network->layers[port->layer].channels;
}

FacedConvnet *faced_convnet_new(FacedBytes file, const FacedScaling *scaling, int side,
                                FacedError *error) {
    FacedConvnet *net = calloc(1, sizeof *net);
    FacedMap maps[FACED_MAX_LAYERS];
    if (!(net || faced_out_of_memory(error)) ||
        !faced_translate(file, scaling, &net->network, error) ||
        !shape_maps(&net->network, side, side, maps, error)) {
        faced_convnet_free(net);
        return NULL;
    }
    net->kernels = faced_best_kernels();
    net->first_output_size = count_values(&net->network, net->network.outputs, maps);
    assign_slots(net);
    return net;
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
    return net->first_output_size;
}

// Points each map into a workspace, a spare one if that is large enough. NULL if memory ran out.
static Workspace *place_maps(FacedConvnet *net, FacedMap *maps) {
    const int count = net->network.layer_count;
    size_t starts[FACED_MAX_LAYERS + 1] = {0};
    for (int i = 0; i < count; i++) {
        size_t *size = &starts[net->slots[i] + 1];
        *size = FACED_MAX(*size, size_of(&maps[i]));
    }
    for (int slot = 0; slot < count; slot++)
        starts[slot + 1] += starts[slot];
    Workspace *workspace = NULL;
    for (int i = 0; !workspace && i < SPARES; i++)
        workspace = atomic_exchange(&net->spares[i], NULL);
    if (!workspace || workspace->capacity < starts[count]) {
        free(workspace);
        workspace = faced_allocate_aligned(sizeof *workspace + starts[count] * sizeof(FacedPanel));
        if (!workspace)
            return NULL;
        workspace->capacity = starts[count];
    }
    for (int i = 0; i < count; i++)
        maps[i].values = workspace->values + starts[net->slots[i]];
    return workspace;
}

static const FacedOutputPort *find_port(const FacedLayers *network, const char *name) {
    for (int i = 0; i < network->output_count; i++)
        if (!name || strcmp(network->outputs[i].name, name) == 0)
            return &network->outputs[i];
    return NULL;
}

typedef struct {
    const FacedLayers *network;
    const FacedMap *maps;
    const FacedOutput *outputs;
} Delivery;

static void deliver(void *context, size_t index) {
    const Delivery *delivery = context;
    const FacedOutput *output = &delivery->outputs[index];
    const FacedOutputPort *port = find_port(delivery->network, output->name);
    const FacedMap *map = &delivery->maps[port->layer];
    const size_t channels = delivery->network->layers[port->layer].channels;
    const size_t pixels = faced_map_pixels(map), stride = port->by_pixel ? channels : 1;
    for (size_t channel = 0; channel < channels; channel++) {
        const FacedPanel *plane = map->values + channel / FACED_PANEL * pixels;
        float *values = output->values + channel * (port->by_pixel ? 1 : pixels);
        for (size_t pixel = 0; pixel < pixels; pixel++)
            values[pixel * stride] = plane[pixel][channel % FACED_PANEL];
    }
    for (size_t i = 0; port->sigmoid && i < output->count; i++)
        output->values[i] = 1 / (1 + expf(-output->values[i]));
}

bool faced_convnet_run(FacedConvnet *net, const FacedCanvas *input, FacedPool *pool,
                       const FacedOutput *outputs, size_t output_count, FacedError *error) {
    const FacedLayers *network = &net->network;
    FacedMap maps[FACED_MAX_LAYERS];
    if (!shape_maps(network, input->width, input->height, maps, error))
        return false;
    for (const FacedOutput *output = outputs; output < outputs + output_count; output++) {
        const FacedOutputPort *port = find_port(network, output->name);
        if (!port || count_values(network, port, maps) != output->count)
            return faced_fail(error, FACED_INTERNAL, "network_failed",
                              "The network has no output \"%s\" of %zu values",
                              output->name ? output->name : "", output->count);
    }
    Workspace *workspace = place_maps(net, maps);
    if (!workspace)
        return faced_out_of_memory(error);
    for (int i = 1; i < network->layer_count; i++) {
        const FacedLayer *layer = &network->layers[i];
        const FacedPanel *addend =
            layer->addend == FACED_NO_LAYER ? NULL : maps[layer->addend].values;
        faced_step_run(&(FacedStep){&network->image_port, layer, input->image, maps[layer->input],
                                    maps[i], addend, net->kernels, workspace->scratch},
                       pool);
    }
    faced_pool_run(pool, output_count, deliver, &(Delivery){network, maps, outputs});
    // This one is warmest in the cache, so it becomes the first spare and pushes the others back.
    for (int i = 0; workspace && i < SPARES; i++)
        workspace = atomic_exchange(&net->spares[i], workspace);
    free(workspace);
    return true;
}
