// A step is cut into tasks of whole tiles, so its result does not depend on the cut. Within a task
// the pixels go in batches whose codes stay in the cache while each panel of weights passes them.
#include "core/convnet/step.h"

#ifdef __x86_64__
enum {
    MIN_BATCH = 5 * FACED_TILE, // repays the fetching of a panel
    MAX_BATCH = 24 * FACED_TILE,
    BATCH_VALUES = 4096,
    TASK_WORK = 300000, // products, of which a core makes 25 in a cycle
    GATHER_WORK = 32,   // the cost of gathering or storing a value, in products
};

typedef struct {
    const FacedStep *step;
    size_t pixels, tiles, batch;
    size_t pitch; // of the vectors
    size_t pixel_parts, channel_parts;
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
    const size_t units = (total + unit - 1) / unit;
    return (Span){units * part / parts * unit, FACED_MIN(units * (part + 1) / parts * unit, total)};
}

static void encode_batch(const Cut *cut, size_t first, size_t count, FacedCodes *codes) {
    const FacedStep *step = cut->step;
    if (step->layer->gather == FACED_GATHER_PIXEL || step->layer->gather == FACED_GATHER_FLAT) {
        faced_encode(step->input.values + first * cut->pitch, count, codes, 0);
        return;
    }
    enum { ROOM = FACED_TILE * FACED_MAX_DEPTH };
    _Alignas(64) float vectors[ROOM + FACED_PANEL];
    const size_t at_once = ROOM / cut->pitch / FACED_TILE * FACED_TILE;
    for (size_t at = 0; at < count; at += at_once) {
        faced_gather(step, first + at, FACED_MIN(at_once, count - at), cut->pitch, vectors);
        faced_encode(vectors, FACED_MIN(at_once, count - at), codes, at);
    }
}

static void multiply_batch(const Cut *cut, size_t first, size_t count, Span channels) {
    _Alignas(64) int16_t encoded[FACED_MAX(FACED_MAX_FLAT_DEPTH, MIN_BATCH * FACED_MAX_DEPTH)];
    float steps[MAX_BATCH / FACED_TILE];
    FacedSums sums[MAX_BATCH];
    FacedCodes codes = {encoded, steps, cut->pitch};
    encode_batch(cut, first, count, &codes);
    const FacedProduct *product = &cut->step->layer->product;
    // The sums of a tile's spare places are never read. A lone pixel takes all of them.
    FacedFactors factors = {.inputs = encoded,
                            .pitch = count > 1 ? cut->pitch : 0,
                            .depth = product->depth,
                            .tiles = (count + FACED_TILE - 1) / FACED_TILE};
    for (size_t channel = channels.first; channel < channels.end;) {
        factors.weights = product->codes + channel / FACED_PANEL * faced_panel_size(product->depth);
        factors.panels = FACED_MIN((channels.end - channel) / FACED_PANEL, FACED_PANELS_AT_ONCE);
        cut->step->multiply(&factors, sums);
        for (size_t i = 0; i < factors.panels; i++, channel += FACED_PANEL)
            faced_decode(cut->step, first, count, &codes, sums, channel);
    }
}

FACED_VECTORISED
static void add(const FacedStep *step, size_t first, size_t count, Span channels) {
    const size_t pitch = step->output.pitch;
    float *restrict output = step->output.values + first * pitch;
    const float *restrict addend = step->addend + first * pitch;
    for (size_t pixel = 0; pixel < count; pixel++, output += pitch, addend += pitch)
        for (size_t channel = channels.first; channel < channels.end; channel++)
            output[channel] += addend[channel];
}

static void run_task(void *context, size_t index) {
    const Cut *cut = context;
    const FacedStep *step = cut->step;
    const size_t pitch = step->output.pitch;
    const Span pixels =
        share_of(cut->pixels, FACED_TILE, index / cut->channel_parts, cut->pixel_parts);
    const Span channels = share_of(pitch, FACED_PANELS_AT_ONCE * FACED_PANEL,
                                   index % cut->channel_parts, cut->channel_parts);
    for (size_t first = pixels.first; first < pixels.end; first += cut->batch) {
        const size_t count = FACED_MIN(cut->batch, pixels.end - first);
        if (step->layer->product.depth)
            multiply_batch(cut, first, count, channels);
        else
            faced_gather(step, first, count, pitch, step->output.values + first * pitch);
        if (step->addend)
            add(step, first, count, channels);
    }
}

static Cut cut_up(const FacedStep *step, size_t threads) {
    const size_t depth = step->layer->product.depth, channels = step->output.pitch;
    Cut cut = {.step = step,
               .pixels = (size_t)step->output.width * step->output.height,
               .pitch = depth ? faced_round_up(depth, FACED_PANEL) : channels,
               .channel_parts = 1};
    cut.tiles = (cut.pixels + FACED_TILE - 1) / FACED_TILE;
    cut.batch = FACED_MIN(FACED_MAX(BATCH_VALUES / cut.pitch / FACED_TILE * FACED_TILE, MIN_BATCH),
                          MAX_BATCH);
    const size_t work = cut.pixels * (depth * channels + GATHER_WORK * (cut.pitch + channels));
    const size_t batches = (cut.pixels + cut.batch - 1) / cut.batch;
    const size_t parts = FACED_MIN(batches, work / TASK_WORK + 1);
    cut.pixel_parts =
        work < TASK_WORK / 4 ? 1 : FACED_MIN(faced_round_up(parts, threads), cut.tiles);
    if (depth && cut.pixel_parts < threads && work >= TASK_WORK)
        cut.channel_parts = threads / cut.pixel_parts;
    return cut;
}

void faced_step_run(const FacedStep *step, FacedCrew *crew) {
    Cut cut = cut_up(step, faced_crew_size(crew));
    faced_crew_share(crew, cut.pixel_parts * cut.channel_parts, run_task, &cut);
}
#else
FacedMultiply *faced_step_multiplier(void) {
    return NULL;
}

void faced_step_run(const FacedStep *step, FacedCrew *crew) {
    (void)step, (void)crew;
}
#endif
