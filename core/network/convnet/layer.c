// Lays out a layer's weights for the kernels, and quantises those of its product.
#include "core/network/convnet/layer.h"

#include "core/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void *zeros(size_t bytes) {
    void *memory = faced_allocate_aligned(bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

// Room for `count` numbers of 32 bits for each channel, and for those that pad the last panel.
static void *per_channel(const FacedLayer *layer, size_t count) {
    return zeros(faced_round_up(layer->channels, FACED_PANEL) * count * sizeof(float));
}

static bool start_epilogue(const FacedLayer *layer, const float *bias, FacedEpilogue *epilogue) {
    *epilogue = (FacedEpilogue){per_channel(layer, 1), per_channel(layer, 1), INFINITY, false};
    if (epilogue->bias && bias)
        memcpy(epilogue->bias, bias, layer->channels * sizeof *bias);
    return epilogue->bias && epilogue->leak;
}

// The index of a value in an array of [panel][position][channel of the panel].
static size_t place_of(int channel, int position, int positions) {
    return ((size_t)channel / FACED_PANEL * positions + position) * FACED_PANEL +
           channel % FACED_PANEL;
}

// Rearranges weights of [channel][position] in that way.
static void arrange(const float *weights, int channels, int positions, float *arranged) {
    for (int channel = 0; channel < channels; channel++)
        for (int position = 0; position < positions; position++)
            arranged[place_of(channel, position, positions)] = *weights++;
}

static bool start_taps(FacedLayer *layer, const FacedWeights *weights, FacedError *error) {
    layer->channels = weights->outputs;
    layer->taps = per_channel(layer, (size_t)weights->inputs * weights->positions);
    return (layer->taps && start_epilogue(layer, weights->bias, &layer->after_taps)) ||
           faced_out_of_memory(error);
}

bool faced_layer_set_taps(FacedLayer *layer, const FacedWeights *weights, FacedError *error) {
    if (!start_taps(layer, weights, error))
        return false;
    arrange(weights->values, weights->outputs, weights->positions, layer->taps);
    return true;
}

bool faced_layer_set_patch(FacedLayer *layer, const FacedWeights *weights,
                           const FacedImagePort *image_port, FacedError *error) {
    if (!start_taps(layer, weights, error))
        return false;
    const int count = 3 * weights->positions;
    for (int channel = 0; channel < weights->outputs; channel++) {
        double bias = layer->after_taps.bias[channel];
        for (int i = 0; i < count; i++) {
            const int plane = i / weights->positions, position = i % weights->positions;
            const int colour = image_port->blue_first ? 2 - plane : plane;
            const float weight = weights->values[channel * count + i];
            layer->taps[place_of(channel, 3 * position + colour, count)] =
                weight * image_port->gain[colour];
            bias += (double)weight * image_port->offset[colour];
        }
        layer->after_taps.bias[channel] = (float)bias;
    }
    return true;
}

// A sum has 31 bits for the levels, the weights' codes and their number. At 16 bits, this share
// makes the rounding errors of vectors and weights about equal.
static int levels_of(const FacedProduct *product) {
    if (product->code_size == 1)
        return UINT8_MAX;
    const double shared = 255000 / sqrt((double)product->depth * FACED_PANEL);
    return product->by_length ? INT16_MAX : (int)fmin(INT16_MAX, shared);
}

// The finest scale at which each code fits its bits, and no sum can overflow. At 8 bits, the sum of
// two neighbours must fit too, since AVX2 adds their products in 16 bits.
static float scale_of(const FacedProduct *product, const float *row, size_t count) {
    double largest = 0, largest_pair = 0, total = 0, magnitude = 0, squares = 0;
    for (size_t i = 0; i < count; i += 2) {
        const double first = row[i], second = row[i + 1];
        largest = FACED_MAX(largest, FACED_MAX(fabs(first), fabs(second)));
        largest_pair = FACED_MAX(largest_pair, fabs(first + second));
        total += first + second;
        magnitude += fabs(first) + fabs(second);
        squares += first * first + second * second;
    }
    const double of_one_sign = (magnitude + fabs(total)) / 2;
    const double for_sums =
        product->by_length ? sqrt(squares) / FACED_WEIGHT_LENGTH
                           : of_one_sign / ((double)INT32_MAX / product->levels - (double)count);
    const double for_codes =
        product->code_size == 1 ? fmax(largest, largest_pair) / INT8_MAX : largest / INT16_MAX;
    return (float)fmax(fmax(for_sums, for_codes), 1e-30);
}

static void quantise_row(FacedProduct *product, size_t block, int channel, const float *row) {
    const size_t words = faced_product_words(product);
    const size_t per_word = sizeof(uint32_t) / product->code_size;
    const float scale = product->scales[channel] = scale_of(product, row, words * per_word);
    uint32_t *word = product->words + channel / block * block * words + channel % block;
    int32_t total = 0;
    for (size_t i = 0; i < words; i++, word += block) {
        union {
            int8_t narrow[4];
            int16_t wide[2];
            uint32_t word;
        } codes = {0};
        for (size_t at = 0; at < per_word; at++) {
            const int code = (int)lrintf(*row++ / scale);
            if (product->code_size == 1)
                codes.narrow[at] = (int8_t)code;
            else
                codes.wide[at] = (int16_t)code;
            total += code;
        }
        *word = codes.word;
    }
    product->totals[channel] = total;
}

bool faced_layer_set_product(FacedLayer *layer, const FacedWeights *weights,
                             const FacedLayers *network, FacedError *error) {
    FacedProduct *product = &layer->product;
    layer->channels = weights->outputs;
    product->depth = faced_panels(weights->inputs) * weights->positions;
    product->code_size = network->code_size;
    product->by_length = layer->gather == FACED_GATHER_FLAT && product->code_size == 2;
    product->levels = levels_of(product);
    product->words = zeros(faced_round_up(layer->channels, FACED_MAX(network->block, FACED_PANEL)) *
                           faced_product_words(product) * sizeof *product->words);
    product->scales = per_channel(layer, 1);
    product->totals = per_channel(layer, 1);
    float *row = calloc(product->depth * FACED_PANEL, sizeof *row);
    const bool ok = row && product->words && product->scales && product->totals &&
                    start_epilogue(layer, weights->bias, &product->epilogue);
    const size_t count = (size_t)weights->inputs * weights->positions;
    for (int channel = 0; ok && channel < weights->outputs; channel++) {
        arrange(weights->values + channel * count, weights->inputs, weights->positions, row);
        quantise_row(product, network->block, channel, row);
    }
    free(row);
    return ok || faced_out_of_memory(error);
}

FacedEpilogue *faced_layer_epilogue(FacedLayer *layer) {
    if (layer->product.depth)
        return &layer->product.epilogue;
    return layer->taps ? &layer->after_taps : NULL;
}

void faced_layer_activate(FacedLayer *layer, const float *slopes, float ceiling) {
    FacedEpilogue *epilogue = faced_layer_epilogue(layer);
    for (int channel = 0; channel < layer->channels; channel++)
        epilogue->leak[channel] = (slopes ? slopes[channel] : 0) - 1;
    epilogue->ceiling = ceiling;
    epilogue->activates = true;
}

void faced_layers_free(FacedLayers *network) {
    for (int i = 0; i < network->layer_count; i++) {
        FacedLayer *layer = &network->layers[i];
        free(layer->taps);
        free(layer->after_taps.bias);
        free(layer->after_taps.leak);
        free(layer->product.words);
        free(layer->product.scales);
        free(layer->product.totals);
        free(layer->product.epilogue.bias);
        free(layer->product.epilogue.leak);
    }
    for (int i = 0; i < network->output_count; i++)
        free(network->outputs[i].name);
    network->layer_count = network->output_count = 0;
}
