#include "core/network/convnet/layer.h"

#include "core/base/memory.h"
#include "core/network/convnet/multiply.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void *zeros(size_t bytes) {
    void *memory = faced_allocate_aligned(bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

// A value for each channel, padded with zeros.
static float *per_channel(const FacedLayer *layer, const float *values) {
    float *padded = zeros(faced_panels(layer->channels) * FACED_PANEL * sizeof *padded);
    if (padded && values)
        memcpy(padded, values, layer->channels * sizeof *padded);
    return padded;
}

// Among planes of `positions` pixels.
static size_t place_of(const FacedWeights *weights, int channel, int position) {
    return ((size_t)channel / FACED_PANEL * weights->positions + position) * FACED_PANEL +
           channel % FACED_PANEL;
}

bool faced_layer_set_taps(FacedLayer *layer, const FacedWeights *weights, FacedError *error) {
    layer->taps =
        zeros(faced_panels(layer->channels) * weights->positions * FACED_PANEL * sizeof(float));
    layer->after_taps.bias = per_channel(layer, weights->bias);
    if (!layer->taps || !layer->after_taps.bias)
        return faced_out_of_memory(error);
    const float *weight = weights->values;
    for (int channel = 0; channel < weights->outputs; channel++)
        for (int position = 0; position < weights->positions; position++)
            layer->taps[place_of(weights, channel, position)] = *weight++;
    return true;
}

// The finest step at which each code fits 16 bits, and the row keeps to its length.
static float step_for(const float *row, size_t count) {
    double squares = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (double)row[i] * row[i];
        largest = FACED_MAX(largest, fabsf(row[i]));
    }
    return (float)fmax(fmax(sqrt(squares) / FACED_WEIGHT_LENGTH, largest / INT16_MAX), 1e-30);
}

static size_t place_in_patch(const FacedEntry *entry, int input, int position) {
    const int colour = entry->blue_first ? 2 - input : input;
    return faced_patch_position(position / FACED_PATCH_SIDE,
                                3 * (position % FACED_PATCH_SIDE) + colour);
}

static void encode_row(FacedLayer *layer, const FacedWeights *weights, const FacedEntry *entry,
                       int channel) {
    FacedProduct *product = &layer->product;
    const size_t count = (size_t)weights->inputs * weights->positions;
    const float *weight = weights->values + channel * count;
    const float step = product->steps[channel] = step_for(weight, count);
    int16_t *codes = product->codes + channel / FACED_PANEL * faced_panel_weights(product->depth) +
                     2 * (channel % FACED_PANEL);
    for (int input = 0; input < weights->inputs; input++)
        for (int position = 0; position < weights->positions; position++) {
            const size_t at = layer->gather == FACED_GATHER_PATCH
                                  ? place_in_patch(entry, input, position)
                                  : place_of(weights, input, position);
            codes[at / 2 * 2 * FACED_PANEL + at % 2] = (int16_t)lrintf(*weight++ / step);
        }
}

bool faced_layer_set_product(FacedLayer *layer, const FacedWeights *weights,
                             const FacedEntry *entry, FacedError *error) {
    FacedProduct *product = &layer->product;
    layer->channels = weights->outputs;
    product->depth = layer->gather == FACED_GATHER_PATCH
                         ? FACED_PATCH_PANELS
                         : faced_panels(weights->inputs) * weights->positions;
    product->codes = zeros(faced_panels(layer->channels) * faced_panel_weights(product->depth) *
                           sizeof *product->codes);
    product->steps = per_channel(layer, NULL);
    product->ending.bias = per_channel(layer, weights->bias);
    if (!product->codes || !product->steps || !product->ending.bias)
        return faced_out_of_memory(error);
    for (int channel = 0; channel < weights->outputs; channel++)
        encode_row(layer, weights, entry, channel);
    return true;
}

FacedEnding *faced_layer_ending(FacedLayer *layer) {
    if (layer->product.depth)
        return &layer->product.ending;
    return layer->taps ? &layer->after_taps : NULL;
}

bool faced_layer_set_slopes(FacedLayer *layer, const float *slopes, FacedError *error) {
    FacedEnding *ending = faced_layer_ending(layer);
    ending->slope = per_channel(layer, slopes);
    return ending->slope || faced_out_of_memory(error);
}

static void free_ending(FacedEnding *ending) {
    free(ending->bias);
    free(ending->slope);
}

void faced_layers_free(FacedLayers *network) {
    for (FacedLayer *layer = network->layers; layer < network->layers + network->layer_count;
         layer++) {
        free(layer->taps);
        free_ending(&layer->after_taps);
        free(layer->product.codes);
        free(layer->product.steps);
        free_ending(&layer->product.ending);
    }
    for (int i = 0; i < network->exit_count; i++)
        free(network->exits[i].name);
    network->layer_count = network->exit_count = 0;
}
