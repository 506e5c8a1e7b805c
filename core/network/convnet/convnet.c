// Loads and runs a network. translate.c reads the file into the layers of layer.h, and plan.c takes
// an image through them. This file finds the memory for that, and copies the outputs to the caller.
#include "core/network/convnet/convnet.h"

#include "core/network/convnet/plan.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { SPARES = 4 };

// The memory of one run.
typedef struct {
    size_t capacity;
    FacedPanel values[];
} Workspace;

struct FacedConvnet {
    FacedLayers network;
    const FacedKernels *kernels;
    size_t first_output_size;
    // Kept from earlier runs, since fresh pages would cost a third as much as the arithmetic.
    _Atomic(Workspace *) spares[SPARES];
    atomic_bool ran; // since the last trim
};

static size_t count_values(const FacedPlan *plan, const FacedOutputPort *port) {
    const FacedMap *map = &plan->maps[port->layer];
    return (size_t)map->width * map->height * plan->network->layers[port->layer].channels;
}

FacedConvnet *faced_convnet_new(FacedBytes file, const FacedScaling *scaling, int side,
                                const FacedKernels *kernels, FacedError *error) {
    FacedConvnet *net = faced_allocate(sizeof *net, error);
    if (!net)
        return NULL;
    net->kernels = kernels;
    net->network.block = kernels->block;
    FacedPlan plan;
    if (!faced_translate(file, scaling, &net->network, error) ||
        !faced_plan_make(&net->network, side, side, 1, &plan, error)) {
        faced_convnet_free(net);
        return NULL;
    }
    net->first_output_size = count_values(&plan, net->network.outputs);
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

size_t faced_convnet_trim(FacedConvnet *net) {
    if (atomic_exchange(&net->ran, false))
        return 0;
    size_t freed = 0;
    for (int i = 0; i < SPARES; i++) {
        Workspace *spare = atomic_exchange(&net->spares[i], NULL);
        freed += spare ? spare->capacity * sizeof(FacedPanel) : 0;
        free(spare);
    }
    return freed;
}

size_t faced_convnet_output_count(const FacedConvnet *net) {
    return net->first_output_size;
}

// A spare one if that is large enough. NULL if memory ran out. It does not ask for huge pages,
// which would make resident the parts that no thread touches.
static Workspace *take_workspace(FacedConvnet *net, size_t panels) {
    Workspace *workspace = NULL;
    for (int i = 0; !workspace && i < SPARES; i++)
        workspace = atomic_exchange(&net->spares[i], NULL);
    if (workspace && workspace->capacity >= panels)
        return workspace;
    free(workspace);
    workspace = aligned_alloc(_Alignof(Workspace), sizeof *workspace + panels * sizeof(FacedPanel));
    if (workspace)
        workspace->capacity = panels;
    return workspace;
}

static const FacedOutputPort *find_port(const FacedLayers *network, const char *name) {
    for (int i = 0; i < network->output_count; i++)
        if (!name || strcmp(network->outputs[i].name, name) == 0)
            return &network->outputs[i];
    return NULL;
}

static void deliver(const FacedPlan *plan, const FacedOutput *output) {
    const FacedOutputPort *port = find_port(plan->network, output->name);
    const FacedMap *map = &plan->maps[port->layer];
    const size_t channels = plan->network->layers[port->layer].channels, width = map->width;
    const size_t pixel_stride = port->by_pixel ? channels : 1;
    const size_t channel_stride = port->by_pixel ? 1 : width * map->height;
    for (int y = 0; y < map->height; y++)
        for (size_t channel = 0; channel < channels; channel++) {
            const FacedPanel *plane = faced_map_row(map, y) + channel / FACED_PANEL * width;
            float *values = output->values + channel * channel_stride + y * width * pixel_stride;
            for (size_t x = 0; x < width; x++)
                values[x * pixel_stride] = plane[x][channel % FACED_PANEL];
        }
    for (size_t i = 0; port->sigmoid && i < output->count; i++)
        output->values[i] = 1 / (1 + expf(-output->values[i]));
}

bool faced_convnet_run(FacedConvnet *net, const FacedCanvas *input, FacedPool *pool,
                       const FacedOutput *outputs, size_t output_count, FacedError *error) {
    FacedPlan plan;
    if (!faced_plan_make(&net->network, input->width, input->height, faced_pool_size(pool), &plan,
                         error))
        return false;
    for (const FacedOutput *output = outputs; output < outputs + output_count; output++) {
        const FacedOutputPort *port = find_port(&net->network, output->name);
        if (!port || count_values(&plan, port) != output->count)
            return faced_fail(error, FACED_INTERNAL, "network_failed",
                              "The network has no output \"%s\" of %zu values",
                              output->name ? output->name : "", output->count);
    }
    Workspace *workspace = take_workspace(net, faced_plan_size(&plan));
    if (!workspace)
        return faced_out_of_memory(error);
    faced_plan_run(&plan, net->kernels, input->image, pool, workspace->values);
    for (size_t i = 0; i < output_count; i++)
        deliver(&plan, &outputs[i]);
    net->ran = true;
    // This one is warmest in the cache, so it becomes the first spare and pushes the others back.
    for (int i = 0; workspace && i < SPARES; i++)
        workspace = atomic_exchange(&net->spares[i], workspace);
    free(workspace);
    return true;
}
