// Pixels go in batches, whose codes stay in the cache while each panel of weights passes them. The
// batches depend only on the layer and its size, so the result does not depend on the threads.
#include "core/network/convnet/step.h"

#ifdef __x86_64__
enum {
    BATCH_PANELS = 256,
    // Work is counted in products of a panel by a panel, each of about ten cycles.
    TASK_WORK = 500,
    MIN_SHARED_TASKS = 5,
};

// A task is some batches, and some panels of their output.
typedef struct {
    const FacedStep *step;
    const FacedPool *pool;
    size_t pixels, batches;
    size_t batch_parts, panel_parts;
} Cut;

typedef struct {
    size_t first, end;
} Span;

FacedMultiply *faced_step_multiplier(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return NULL;
    return __builtin_cpu_supports("avx512vnni") ? faced_multiply_avx512 : faced_multiply_avx2;
}

// One of `parts` nearly equal shares of `total`, in whole units.
static Span share_of(size_t total, size_t unit, size_t part, size_t parts) {
    const size_t units = faced_divide_up(total, unit);
    return (Span){units * part / parts * unit, FACED_MIN(units * (part + 1) / parts * unit, total)};
}

static float encode_batch(const FacedStep *step, size_t first, size_t count,
                          FacedScratch *scratch) {
    const size_t depth = step->layer->product.depth;
    if (step->layer->gather == FACED_GATHER_PIXEL || step->layer->gather == FACED_GATHER_FLAT)
        return faced_encode(step->input.values + first, count, faced_map_pixels(&step->output),
                            depth, scratch->codes);
    faced_gather(step, first, count, scratch->vectors, count);
    return faced_encode(scratch->vectors, count, count, depth, scratch->codes);
}

static void multiply_batch(const FacedStep *step, size_t first, size_t count, Span panels,
                           FacedScratch *scratch) {
    FacedSums *sums = scratch->sums;
    const float code_step = encode_batch(step, first, count, scratch);
    const FacedProduct *product = &step->layer->product;
    FacedFactors factors = {scratch->codes, count, .depth = product->depth,
                            .pitch = faced_map_pixels(&step->output)};
    for (size_t panel = panels.first; panel < panels.end;) {
        factors.weights = product->codes + panel * faced_panel_weights(product->depth);
        factors.panels = FACED_MIN(panels.end - panel, FACED_PANELS_AT_ONCE);
        factors.destination = step->output.values + panel * factors.pitch + first;
        step->multiply(&factors, sums);
        for (size_t i = 0; i < factors.panels; i++, panel++)
            faced_decode(product, panel, sums + i * count, count, code_step,
                         step->output.values + panel * factors.pitch + first);
    }
}

FACED_VECTORISED
static void add(FacedPanel *restrict values, const FacedPanel *restrict addend, size_t count) {
    for (size_t pixel = 0; pixel < count; pixel++)
        for (int channel = 0; channel < FACED_PANEL; channel++)
            values[pixel][channel] += addend[pixel][channel];
}

static void run_batch(const Cut *cut, size_t batch, Span panels, FacedScratch *scratch) {
    const FacedStep *step = cut->step;
    const Span pixels = share_of(cut->pixels, FACED_TILE, batch, cut->batches);
    const size_t count = pixels.end - pixels.first;
    if (step->layer->product.depth)
        multiply_batch(step, pixels.first, count, panels, scratch);
    else
        faced_gather(step, pixels.first, count, step->output.values + pixels.first, cut->pixels);
    for (size_t panel = panels.first; step->addend && panel < panels.end; panel++) {
        const size_t at = panel * cut->pixels + pixels.first;
        add(step->output.values + at, step->addend + at, count);
    }
}

static void run_task(void *context, size_t index) {
    const Cut *cut = context;
    const Span batches = share_of(cut->batches, 1, index / cut->panel_parts, cut->batch_parts);
    const Span panels = share_of(cut->step->output.planes, FACED_PANELS_AT_ONCE,
                                 index % cut->panel_parts, cut->panel_parts);
    FacedScratch *scratch = &cut->step->scratch[faced_pool_thread_index(cut->pool)];
    for (size_t batch = batches.first; batch < batches.end; batch++)
        run_batch(cut, batch, panels, scratch);
}

static size_t count_batches(size_t pixels, size_t depth) {
    const size_t fitting = depth ? BATCH_PANELS / depth / FACED_TILE * FACED_TILE : FACED_MAX_BATCH;
    const size_t batches =
        faced_divide_up(pixels, FACED_MIN(FACED_MAX(fitting, FACED_MIN_BATCH), FACED_MAX_BATCH));
    return batches > 1 ? faced_round_up(batches, 2) : 1; // so that two cores finish together
}

void faced_step_run(const FacedStep *step, FacedPool *pool) {
    const size_t depth = step->layer->product.depth, pixels = faced_map_pixels(&step->output);
    Cut cut = {
        .step = step, .pool = pool, .pixels = pixels, .batches = count_batches(pixels, depth)};
    const size_t tasks =
        faced_divide_up(pixels * (depth + 1) * (step->output.planes + 1), TASK_WORK);
    const size_t threads = tasks >= MIN_SHARED_TASKS ? faced_pool_size(pool) : 1;
    cut.batch_parts = threads > 1 ? FACED_MIN(faced_round_up(tasks, threads), cut.batches) : 1;
    cut.panel_parts = depth ? faced_divide_up(threads, cut.batch_parts) : 1;
    faced_pool_run(pool, cut.batch_parts * cut.panel_parts, run_task, &cut);
}
#else
FacedMultiply *faced_step_multiplier(void) {
    return NULL;
}

void faced_step_run(const FacedStep *step, FacedPool *pool) {
    (void)step, (void)pool;
}
#endif
