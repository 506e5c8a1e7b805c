// Cuts a layer's work into batches of pixels, whose codes stay in the cache while each panel of
// weights is multiplied with them. The batches depend only on the layer and its size, so the result
// is the same on any number of threads.
#include "core/network/convnet/kernels.h"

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
} Plan;

typedef struct {
    size_t first, end;
} Span;

const FacedKernels *faced_best_kernels(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return __builtin_cpu_supports("avx512vnni") ? &faced_kernels_avx512 : &faced_kernels_avx2;
#endif
    return &faced_kernels_portable;
}

// One of `parts` nearly equal shares of `total`, in whole units.
static Span share_of(size_t total, size_t unit, size_t part, size_t parts) {
    const size_t units = faced_divide_up(total, unit);
    return (Span){units * part / parts * unit, FACED_MIN(units * (part + 1) / parts * unit, total)};
}

static void multiply_batch(const FacedStep *step, size_t first, size_t count, Span panels,
                           FacedScratch *scratch) {
    const FacedKernels *kernels = step->kernels;
    const FacedProduct *product = &step->layer->product;
    const size_t depth = product->depth, pitch = faced_map_pixels(&step->output);
    float scale;
    if (step->layer->gather == FACED_GATHER_PIXEL || step->layer->gather == FACED_GATHER_FLAT) {
        scale = kernels->quantise(step->input.values + first, count, pitch, depth, scratch->codes);
    } else {
        kernels->gather(step, first, count, scratch->vectors, count);
        scale = kernels->quantise(scratch->vectors, count, count, depth, scratch->codes);
    }
    FacedFactors factors = {scratch->codes, count, .depth = depth, .pitch = pitch};
    for (size_t panel = panels.first; panel < panels.end;) {
        factors.weights = product->codes + panel * faced_panel_weights(depth);
        factors.panels = FACED_MIN(panels.end - panel, FACED_PANELS_AT_ONCE);
        factors.destination = step->output.values + panel * pitch + first;
        kernels->multiply(&factors, scratch->sums);
        for (size_t i = 0; i < factors.panels; i++, panel++)
            kernels->dequantise(product, panel, scratch->sums + i * count, count, scale,
                                step->output.values + panel * pitch + first);
    }
}

FACED_VECTORISED
static void add(FacedPanel *restrict values, const FacedPanel *restrict addend, size_t count) {
    for (size_t pixel = 0; pixel < count; pixel++)
        for (int channel = 0; channel < FACED_PANEL; channel++)
            values[pixel][channel] += addend[pixel][channel];
}

static void run_task(void *context, size_t index) {
    const Plan *plan = context;
    const FacedStep *step = plan->step;
    const Span batches = share_of(plan->batches, 1, index / plan->panel_parts, plan->batch_parts);
    const Span panels = share_of(step->output.planes, FACED_PANELS_AT_ONCE,
                                 index % plan->panel_parts, plan->panel_parts);
    FacedScratch *scratch = &step->scratch[faced_pool_thread_index(plan->pool)];
    for (size_t batch = batches.first; batch < batches.end; batch++) {
        const Span pixels = share_of(plan->pixels, FACED_TILE, batch, plan->batches);
        const size_t first = pixels.first, count = pixels.end - first;
        if (step->layer->product.depth)
            multiply_batch(step, first, count, panels, scratch);
        else
            step->kernels->gather(step, first, count, step->output.values + first, plan->pixels);
        for (size_t panel = panels.first; step->addend && panel < panels.end; panel++) {
            const size_t at = panel * plan->pixels + first;
            add(step->output.values + at, step->addend + at, count);
        }
    }
}

void faced_step_run(const FacedStep *step, FacedPool *pool) {
    const size_t depth = step->layer->product.depth, pixels = faced_map_pixels(&step->output);
    const size_t fitting = depth ? BATCH_PANELS / depth / FACED_TILE * FACED_TILE : FACED_MAX_BATCH;
    size_t batches =
        faced_divide_up(pixels, FACED_MIN(FACED_MAX(fitting, FACED_MIN_BATCH), FACED_MAX_BATCH));
    batches = batches > 1 ? faced_round_up(batches, 2) : 1; // so that two cores finish together
    const size_t tasks =
        faced_divide_up(pixels * (depth + 1) * (step->output.planes + 1), TASK_WORK);
    const size_t threads = tasks >= MIN_SHARED_TASKS ? faced_pool_size(pool) : 1;
    Plan plan = {.step = step, .pool = pool, .pixels = pixels, .batches = batches};
    plan.batch_parts = threads > 1 ? FACED_MIN(faced_round_up(tasks, threads), batches) : 1;
    // With fewer batches than threads, the panels of a batch are shared too.
    plan.panel_parts = depth ? faced_divide_up(threads, plan.batch_parts) : 1;
    faced_pool_run(pool, plan.batch_parts * plan.panel_parts, run_task, &plan);
}
