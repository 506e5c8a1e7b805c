#include "core/convnet/layer.h"

#include "core/base/common.h"
#include "core/convnet/multiply.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Zeros, aligned to a cache line.
static void *allocate(size_t bytes) {
    void *memory = aligned_alloc(64, faced_round_up(bytes, 64));
    return memory ? memset(memory, 0, bytes) : NULL;
}

// A value for each channel, padded with zeros.
static float *per_channel(const FacedLayer *layer, const float *values) {
    float *padded = allocate(layer->pitch * sizeof *padded);
    if (padded && values)
        memcpy(padded, values, layer->channels * sizeof *padded);
    return padded;
}

bool faced_layer_set_taps(FacedLayer *layer, const FacedWeights *weights, FacedError *error) {
    layer->taps = allocate((size_t)weights->positions * layer->pitch * sizeof(float));
    layer->after_taps.bias = per_channel(layer, weights->bias);
    if (!layer->taps || !layer->after_taps.bias)
        return faced_out_of_memory(error);
    const float *weight = weights->values;
    for (int channel = 0; channel < weights->outputs; channel++)
        for (int position = 0; position < weights->positions; position++)
            layer->taps[position * layer->pitch + channel] = *weight++;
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

static void encode_row(FacedProduct *product, const FacedWeights *weights, int pitch, int channel) {
    const size_t count = (size_t)weights->inputs * weights->positions;
    const float *weight = weights->values + channel * count;
    const float step = product->steps[channel] = step_for(weight, count);
    int16_t *codes = product->codes + channel / FACED_PANEL * faced_panel_size(product->depth) +
                     2 * (channel % FACED_PANEL);
    for (int input = 0; input < weights->inputs; input++)
        for (int position = 0; position < weights->positions; position++) {
            const int at =
                position * pitch + (weights->reversed ? weights->inputs - 1 - input : input);
            codes[at / 2 * 2 * FACED_PANEL + at % 2] = (int16_t)lrintf(*weight++ / step);
        }
}

bool faced_layer_set_product(FacedLayer *layer, const FacedWeights *weights, int pitch,
                             FacedError *error) {
    FacedProduct *product = &layer->product;
    layer->channels = weights->outputs;
    layer->pitch = (int)faced_round_up(weights->outputs, FACED_PANEL);
    product->depth = (size_t)weights->positions * pitch;
    product->codes =
        allocate(layer->pitch / FACED_PANEL * faced_panel_size(product->depth) * sizeof(int16_t));
    product->steps = per_channel(layer, NULL);
    product->ending.bias = per_channel(layer, weights->bias);
    if (!product->codes || !product->steps || !product->ending.bias)
        return faced_out_of_memory(error);
    for (int channel = 0; channel < weights->outputs; channel++)
        encode_row(product, weights, pitch, channel);
    return true;
}

FacedEnding *faced_layer_ending(FacedLayer *layer) {
    if (layer->product.depth)
        return &layer->product.ending;
    return layer->taps ? &layer->after_taps : NULL;
}

bool faced_layer_set_activation(FacedLayer *layer, const float *slopes, float ceiling,
                                FacedError *error) {
    FacedEnding *ending = faced_layer_ending(layer);
    ending->ceiling = ceiling;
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
