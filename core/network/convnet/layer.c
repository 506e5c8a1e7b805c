// Lays out a layer's weights for the kernels, and quantises those of its product.
#include "core/base/memory.h"
#include "core/network/convnet/kernels.h"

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

// The index of a value in a map whose planes have `positions` pixels.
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

static void quantise_row(FacedLayer *layer, const FacedWeights *weights,
                         const FacedImagePort *image_port, int channel) {
    FacedProduct *product = &layer->product;
    const size_t count = (size_t)weights->inputs * weights->positions;
    const float *weight = weights->values + channel * count;
    double squares = 0, largest = 0;
    for (size_t i = 0; i < count; i++) {
        squares += (double)weight[i] * weight[i];
        largest = FACED_MAX(largest, fabsf(weight[i]));
    }
    // The finest scale at which each code fits 16 bits, and the row is not too long for the sums.
    const float scale = product->scales[channel] =
        (float)fmax(fmax(sqrt(squares) / FACED_WEIGHT_LENGTH, largest / INT16_MAX), 1e-30);
    int16_t *codes = product->codes + channel / FACED_PANEL * faced_panel_weights(product->depth) +
                     2 * (channel % FACED_PANEL);
    for (int input = 0; input < weights->inputs; input++)
        for (int position = 0; position < weights->positions; position++) {
            size_t at = place_of(weights, input, position);
            if (layer->gather == FACED_GATHER_PATCH) {
                const int colour = image_port->blue_first ? 2 - input : input;
                at = faced_patch_position(position / FACED_PATCH_SIDE,
                                          3 * (position % FACED_PATCH_SIDE) + colour);
            }
            codes[at / 2 * 2 * FACED_PANEL + at % 2] = (int16_t)lrintf(*weight++ / scale);
        }
}

bool faced_layer_set_product(FacedLayer *layer, const FacedWeights *weights,
                             const FacedImagePort *image_port, FacedError *error) {
    FacedProduct *product = &layer->product;
    layer->channels = weights->outputs;
    product->depth = layer->gather == FACED_GATHER_PATCH
                         ? FACED_PATCH_PANELS
                         : faced_panels(weights->inputs) * weights->positions;
    product->codes = zeros(faced_panels(layer->channels) * faced_panel_weights(product->depth) *
                           sizeof *product->codes);
    product->scales = per_channel(layer, NULL);
    product->epilogue.bias = per_channel(layer, weights->bias);
    if (!product->codes || !product->scales || !product->epilogue.bias)
        return faced_out_of_memory(error);
    for (int channel = 0; channel < weights->outputs; channel++)
        quantise_row(layer, weights, image_port, channel);
    return true;
}

FacedEpilogue *faced_layer_epilogue(FacedLayer *layer) {
    if (layer->product.depth)
        return &layer->product.epilogue;
    return layer->taps ? &layer->after_taps : NULL;
}

bool faced_layer_set_slopes(FacedLayer *layer, const float *slopes, FacedError *error) {
    FacedEpilogue *epilogue = faced_layer_epilogue(layer);
    epilogue->slope = per_channel(layer, slopes);
    return epilogue->slope || faced_out_of_memory(error);
}

void faced_layers_free(FacedLayers *network) {
    for (int i = 0; i < network->layer_count; i++) {
        FacedLayer *layer = &network->layers[i];
        free(layer->taps);
        free(layer->after_taps.bias);
        free(layer->after_taps.slope);
        free(layer->product.codes);
        free(layer->product.scales);
        free(layer->product.epilogue.bias);
        free(layer->product.epilogue.slope);
    }
    for (int i = 0; i < network->output_count; i++)
        free(network->outputs[i].name);
    network->layer_count = network->output_count = 0;
}
