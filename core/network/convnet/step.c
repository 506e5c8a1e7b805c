#include "core/network/convnet/step.h"

#include <math.h>

static const float highest_gain = 1e30f; // for vectors that are all zeros

// The floats of a run stay in the first-level cache until they are quantised.
enum { RUN_PANELS = 448 };

_Static_assert(FACED_MAX_FLAT_VALUES * 2 <= sizeof((FacedScratch *)0)->codes, "A flat map fits");

FacedSpan faced_rows_under(const FacedLayer *layer, int input_height, int y) {
    if (layer->gather == FACED_GATHER_FLAT)
        return (FacedSpan){0, input_height};
    if (layer->gather == FACED_GATHER_UPSAMPLE)
        return (FacedSpan){y / 2, y / 2 + 1};
    const int top = y * layer->window.stride - layer->window.padding;
    return (FacedSpan){top, top + layer->window.side};
}

static FacedRun run_of(const FacedMap *map, int y, FacedSpan columns) {
    return (FacedRun){faced_map_row(map, y) + columns.first, map->width, map->planes,
                      columns.end - columns.first};
}

// ---- Gathering.

FACED_VECTORISED
static void convert(const uint8_t *restrict bytes, size_t count, float *restrict values) {
    for (size_t i = 0; i < count; i++)
        values[i] = bytes[i];
}

// Stands in for a pixel that the image lacks, with the colour that means its value to the network.
// Outside the canvas is the convolution's own padding.
static void fill_in(const FacedStep *step, int x, int y, float *colour) {
    const FacedImagePort *port = step->image_port;
    const bool on_canvas = x >= 0 && y >= 0 && x < step->input.width && y < step->input.height;
    for (int i = 0; i < 3; i++)
        colour[i] = ((on_canvas ? port->beyond : 0) - port->offset[i]) / port->gain[i];
}

static void read_colours(const FacedStep *step, int y, int left, int end, float *colours) {
    const FacedImage *image = step->image;
    for (int x = left, count; x < end; x += count, colours += 3 * count) {
        const bool inside = x >= 0 && y >= 0 && x < image->width && y < image->height;
        count = inside ? FACED_MIN(end, image->width) - x : 1;
        if (inside)
            convert(image->pixels + 3 * ((size_t)y * image->width + x), 3 * (size_t)count, colours);
        else
            fill_in(step, x, y, colours);
    }
}

static FacedRange gather(const FacedStep *step, int y, int x, const FacedRun *run) {
    const FacedLayer *layer = step->layer;
    const FacedSpan under = faced_rows_under(layer, step->input.height, y);
    const int left = x * layer->window.stride - layer->window.padding;
    const int pixels = (run->count - 1) * layer->window.stride + FACED_PATCH_SIDE;
    FacedGathering source; // zeroing all of it would show in the profile
    source.layer = layer;
    source.x = x;
    source.width = step->input.width;
    for (int i = 0, row = under.first; row < under.end; i++, row++)
        if (layer->gather == FACED_GATHER_PATCH) {
            float *colours = step->scratch->colours + 3 * i * pixels;
            read_colours(step, row, left, left + pixels, colours);
            source.colours[i] = colours;
        } else {
            const bool inside = row >= 0 && row < step->input.height;
            source.rows[i] = inside ? faced_map_row(&step->input, row) : NULL;
        }
    return step->kernels->gather(&source, run);
}

// ---- Quantising.

// Spreads the levels over the range, with one to spare so that 0 has a code of its own.
static void set_gain(FacedCodes *codes, FacedRange range, int levels, float highest) {
    const float gain = (float)(levels - 1) / (range.high - range.low);
    codes->gain = FACED_MIN(gain, highest);
    const float zero = -range.low * codes->gain;
    codes->zero = zero > 0 && zero < (float)levels ? (int)(zero + 0.75f) : 0; // unless not finite
}

static float length_of(const FacedMap *map) {
    double squares[FACED_PANEL] = {0}, total = 0;
    for (size_t i = 0; i < faced_map_size(map); i++)
        for (int channel = 0; channel < FACED_PANEL; channel++)
            squares[channel] += (double)map->values[i][channel] * map->values[i][channel];
    for (int channel = 0; channel < FACED_PANEL; channel++)
        total += squares[channel];
    return (float)sqrt(total);
}

static void quantise_flat(const FacedStep *step, FacedCodes *codes) {
    const FacedMap *input = &step->input;
    const FacedProduct *product = &step->layer->product;
    const FacedRun all = {input->values, 0, 1, (int)faced_map_size(input)};
    set_gain(codes, step->kernels->measure(&all, (FacedRange){0}), product->levels,
             product->by_length ? fminf(FACED_VECTOR_LENGTH / length_of(input), highest_gain)
                                : highest_gain);
    FacedCodes row = *codes;
    row.pitch = (size_t)input->width * input->height;
    for (int y = 0; y < input->height; y++) {
        const FacedRun run = run_of(input, y, (FacedSpan){0, input->width});
        step->kernels->quantise(&run, &row, product->code_size);
        row.codes += (size_t)input->width * FACED_PANEL * product->code_size;
    }
}

static void quantise_run(const FacedStep *step, int y, FacedSpan columns, FacedCodes *codes) {
    const FacedProduct *product = &step->layer->product;
    const bool in_place = step->layer->gather == FACED_GATHER_PIXEL;
    const FacedRun run = in_place ? run_of(&step->input, y, columns)
                                  : (FacedRun){step->scratch->vectors, codes->pitch, product->depth,
                                               codes->output.count};
    const FacedRange range = in_place ? step->kernels->measure(&run, (FacedRange){0})
                                      : gather(step, y, columns.first, &run);
    set_gain(codes, range, product->levels, highest_gain);
    step->kernels->quantise(&run, codes, product->code_size);
}

// ---- Multiplying.

// Runs that wait to be multiplied together.
typedef struct {
    FacedCodes runs[FACED_BATCH];
    size_t run_count, pixels;
} Batch;

static void add_to_batch(const FacedStep *step, int y, FacedSpan columns, Batch *batch) {
    const size_t pixel_size = faced_product_words(&step->layer->product) * sizeof(uint32_t);
    FacedCodes *codes = &batch->runs[batch->run_count++];
    codes->codes = step->scratch->codes + batch->pixels * pixel_size;
    codes->pitch = columns.end - columns.first;
    codes->output = run_of(&step->output, y, columns);
    batch->pixels += codes->pitch;
    if (step->layer->gather == FACED_GATHER_FLAT)
        quantise_flat(step, codes);
    else
        quantise_run(step, y, columns, codes);
}

static void multiply_batch(const FacedStep *step, Batch *batch, FacedSpan planes) {
    if (batch->run_count)
        step->kernels->multiply(&step->layer->product, batch->runs, batch->run_count,
                                (size_t)planes.first * FACED_PANEL,
                                (size_t)planes.end * FACED_PANEL);
    batch->run_count = batch->pixels = 0;
}

FACED_VECTORISED
static void add(FacedPanel *restrict values, const FacedPanel *restrict addend, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (int channel = 0; channel < FACED_PANEL; channel++)
            values[i][channel] += addend[i][channel];
}

// Nearly equal runs of whole tiles.
static int run_length(size_t depth, size_t width) {
    if (width <= FACED_MAX_RUN && width * depth <= RUN_PANELS)
        return (int)width;
    const size_t fitting = FACED_MIN(RUN_PANELS / FACED_MAX(depth, 1), FACED_MAX_RUN);
    const size_t most = FACED_MAX(fitting / FACED_MAX_TILE, 1) * FACED_MAX_TILE;
    return (int)faced_round_up(faced_divide_up(width, faced_divide_up(width, most)),
                               FACED_MAX_TILE);
}

void faced_step_run(const FacedStep *step, FacedSpan rows, FacedSpan planes) {
    const size_t depth = step->layer->product.depth, width = step->output.width;
    const int length = run_length(depth, width);
    Batch batch;
    batch.run_count = batch.pixels = 0;
    for (int y = rows.first; y < rows.end; y++)
        for (int x = 0; x < (int)width; x += length) {
            const FacedSpan columns = {x, FACED_MIN(x + length, (int)width)};
            if (depth) {
                add_to_batch(step, y, columns, &batch);
            } else {
                const FacedRun run = run_of(&step->output, y, columns);
                gather(step, y, x, &run);
            }
            if (batch.pixels >= FACED_BATCH)
                multiply_batch(step, &batch, planes);
        }
    multiply_batch(step, &batch, planes);
    for (int y = rows.first; step->addend.values && y < rows.end; y++)
        add(faced_map_row(&step->output, y) + planes.first * width,
            faced_map_row(&step->addend, y) + planes.first * width,
            (planes.end - planes.first) * width);
}
