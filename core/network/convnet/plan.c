#include "core/network/convnet/plan.h"

enum {
    MAX_MAP_PANELS = 1 << 20,
    MAX_CHAIN = 32, // layers
    MIN_CHAINED_BYTES = 128 << 10,
    // Neighbouring threads both make the rows at their border, so each must have many more.
    MIN_CHAINED_ROWS = 24,
    // Work is counted in products of a panel by a panel, each of a few cycles.
    MIN_SHARED_WORK = 4000,
};

// ---- Planning.

static int length_after(const FacedLayer *layer, int length) {
    if (layer->gather == FACED_GATHER_FLAT)
        return 1;
    if (layer->gather == FACED_GATHER_UPSAMPLE)
        return 2 * length;
    const int spare = length + 2 * layer->window.padding - layer->window.side;
    return spare < 0 ? 0 : spare / layer->window.stride + 1;
}

static bool shape_maps(const FacedLayers *network, int width, int height, FacedMap *maps) {
    const FacedImagePort *image_port = &network->image_port;
    bool fit = (!image_port->width || image_port->width == width) &&
               (!image_port->height || image_port->height == height);
    maps[0] = (FacedMap){.width = width, .height = height};
    for (int i = 1; fit && i < network->layer_count; i++) {
        const FacedLayer *layer = &network->layers[i];
        const FacedMap *input = &maps[layer->input], *map = &maps[i];
        const int rows = length_after(layer, input->height);
        maps[i] = (FacedMap){NULL, length_after(layer, input->width), rows, rows,
                             faced_panels(layer->channels)};
        const FacedMap *addend = layer->addend == FACED_NO_LAYER ? map : &maps[layer->addend];
        fit = faced_map_size(map) > 0 && faced_map_size(map) <= MAX_MAP_PANELS &&
              addend->width == map->width && addend->height == map->height &&
              (layer->gather != FACED_GATHER_FLAT || faced_map_size(input) == layer->product.depth);
    }
    return fit;
}

// For each map, the last layer that takes it. An output is taken after them all.
static void find_last_uses(const FacedLayers *network, int *last_use) {
    for (int i = 1; i < network->layer_count; i++) {
        last_use[i] = last_use[network->layers[i].input] = i;
        if (network->layers[i].addend != FACED_NO_LAYER)
            last_use[network->layers[i].addend] = i;
    }
    for (int i = 0; i < network->output_count; i++)
        last_use[network->outputs[i].layer] = network->layer_count;
}

// A chain reads all its weights again for each row, so those must be small beside the map.
static bool repays_chaining(const FacedPlan *plan, int index) {
    const FacedLayer *next = &plan->network->layers[index + 1];
    const FacedMap *map = &plan->maps[index];
    const size_t weights = faced_product_words(&next->product) * next->channels * sizeof(uint32_t);
    return next->input == index && next->addend != index &&
           faced_map_size(map) * sizeof(FacedPanel) > FACED_MAX(MIN_CHAINED_BYTES, 4 * weights) &&
           (plan->threads == 1 || map->height >= MIN_CHAINED_ROWS * plan->threads);
}

static int chain_end(const FacedPlan *plan, int index) {
    while (index < plan->network->layer_count && plan->chained[index])
        index++;
    return index;
}

static void form_chains(FacedPlan *plan, const int *last_use) {
    const FacedLayers *network = plan->network;
    plan->own_size = sizeof(FacedScratch) / sizeof(FacedPanel);
    for (int i = 1; i + 1 < network->layer_count; i++) {
        plan->chained[i] = i % MAX_CHAIN && last_use[i] == i + 1 && repays_chaining(plan, i);
        if (!plan->chained[i])
            continue;
        const FacedSpan under = faced_rows_under(&network->layers[i + 1], plan->maps[i].height, 0);
        plan->maps[i].rows_held = under.end - under.first;
        plan->starts[i] = plan->own_size;
        plan->own_size += faced_map_size(&plan->maps[i]);
    }
}

// Whole maps that are never needed together share a slot.
static void place_whole_maps(FacedPlan *plan, const int *last_use) {
    const int count = plan->network->layer_count;
    int slots[FACED_MAX_LAYERS] = {0}, held_until[FACED_MAX_LAYERS] = {0};
    size_t starts[FACED_MAX_LAYERS + 1] = {0};
    for (int i = chain_end(plan, 1); i < count; i = chain_end(plan, i + 1)) {
        while (held_until[slots[i]] >= i)
            slots[i]++;
        held_until[slots[i]] = chain_end(plan, last_use[i]);
        starts[slots[i] + 1] = FACED_MAX(starts[slots[i] + 1], faced_map_size(&plan->maps[i]));
    }
    for (int slot = 0; slot < count; slot++)
        starts[slot + 1] += starts[slot];
    for (int i = chain_end(plan, 1); i < count; i = chain_end(plan, i + 1))
        plan->starts[i] = starts[slots[i]];
    plan->shared_size = starts[count];
}

bool faced_plan_make(const FacedLayers *network, int width, int height, int threads,
                     FacedPlan *plan, FacedError *error) {
    *plan = (FacedPlan){.network = network, .threads = threads};
    if (!shape_maps(network, width, height, plan->maps))
        return faced_fail(error, FACED_UNSUPPORTED, "network_failed",
                          "The network does not take %d x %d pixels", width, height);
    int last_use[FACED_MAX_LAYERS] = {0};
    find_last_uses(network, last_use);
    form_chains(plan, last_use);
    place_whole_maps(plan, last_use);
    return true;
}

size_t faced_plan_size(const FacedPlan *plan) {
    return plan->shared_size + FACED_MAX_POOL_THREADS * plan->own_size;
}

// ---- Running.

// A task is some rows of the last layer, and some planes of those.
typedef struct {
    const FacedPlan *plan;
    const FacedKernels *kernels;
    const FacedImage *image;
    const FacedPool *pool;
    FacedPanel *memory;
    int first, last; // layers
    int row_parts, plane_parts;
} Chain;

// One of `parts` nearly equal shares of `total`, in whole units.
static FacedSpan share_of(int total, int unit, int part, int parts) {
    const int units = (int)faced_divide_up(total, unit);
    return (FacedSpan){units * part / parts * unit,
                       FACED_MIN(units * (part + 1) / parts * unit, total)};
}

static FacedMap map_of(const Chain *chain, int index, FacedPanel *own) {
    if (index == FACED_NO_LAYER)
        return (FacedMap){0};
    FacedMap map = chain->plan->maps[index];
    map.values = (chain->plan->chained[index] ? own : chain->memory) + chain->plan->starts[index];
    return map;
}

static FacedStep step_of(const Chain *chain, int index, FacedPanel *own) {
    const FacedLayers *network = chain->plan->network;
    const FacedLayer *layer = &network->layers[index];
    return (FacedStep){chain->kernels,
                       &network->image_port,
                       chain->image,
                       layer,
                       map_of(chain, layer->input, own),
                       map_of(chain, index, own),
                       map_of(chain, layer->addend, own),
                       (FacedScratch *)own};
}

// Steps back along the chain until a layer has the input for its next row, and then forward again.
static void pull_rows(const FacedStep *steps, int last, FacedSpan rows) {
    int next_row[MAX_CHAIN] = {0};
    next_row[last] = rows.first;
    for (int i = last; next_row[last] < rows.end;) {
        const FacedStep *step = &steps[i];
        if (i > 0) {
            const FacedSpan under = faced_rows_under(step->layer, step->input.height, next_row[i]);
            next_row[i - 1] = FACED_MAX(next_row[i - 1], under.first);
            if (next_row[i - 1] < FACED_MIN(under.end, step->input.height)) {
                i--;
                continue;
            }
        }
        const int y = next_row[i]++;
        faced_step_run(step, (FacedSpan){y, y + 1}, (FacedSpan){0, (int)step->output.planes});
        i += i < last;
    }
}

static void run_task(void *context, size_t index) {
    const Chain *chain = context;
    const FacedPlan *plan = chain->plan;
    const FacedMap *map = &plan->maps[chain->last];
    const bool alone = chain->row_parts * chain->plane_parts == 1;
    FacedPanel *own = chain->memory + plan->shared_size +
                      (alone ? 0 : faced_pool_thread_index(chain->pool)) * plan->own_size;
    const FacedSpan rows =
        share_of(map->height, 1, (int)index / chain->plane_parts, chain->row_parts);
    const FacedSpan planes = share_of((int)map->planes, (int)faced_panels(chain->kernels->block),
                                      (int)index % chain->plane_parts, chain->plane_parts);
    FacedStep steps[MAX_CHAIN];
    const int last = chain->last - chain->first;
    for (int i = 0; i <= last; i++)
        steps[i] = step_of(chain, chain->first + i, own);
    if (last > 0)
        pull_rows(steps, last, rows);
    else
        faced_step_run(steps, rows, planes);
}

static void run_chain(Chain *chain, FacedPool *pool) {
    const FacedMap *map = &chain->plan->maps[chain->last];
    const size_t depth = chain->plan->network->layers[chain->last].product.depth;
    const bool single = chain->first == chain->last;
    const bool small = single && faced_map_size(map) * (depth + 2) < MIN_SHARED_WORK;
    const int threads = small ? 1 : FACED_MIN(chain->plan->threads, faced_pool_size(pool));
    chain->row_parts = FACED_MIN(threads, map->height);
    // With fewer rows than threads, the planes of a product are shared too.
    chain->plane_parts = single && depth ? threads / chain->row_parts : 1;
    faced_pool_run(pool, (size_t)chain->row_parts * chain->plane_parts, run_task, chain);
}

void faced_plan_run(FacedPlan *plan, const FacedKernels *kernels, const FacedImage *image,
                    FacedPool *pool, FacedPanel *memory) {
    Chain chain = {plan, kernels, image, pool, .memory = memory};
    while ((chain.first = chain.last + 1) < plan->network->layer_count) {
        chain.last = chain_end(plan, chain.first);
        run_chain(&chain, pool);
        plan->maps[chain.last].values = memory + plan->starts[chain.last];
    }
}
