// A network is a list of layers, each of which makes one map from earlier ones:
//
//   gather -> [product] -> [add another map]
//
// The gather makes a vector for each pixel, and the product multiplies it by a matrix. A depthwise
// convolution and the pointwise one after it are thus one layer, and what passes between them stays
// in the cache. A layer owns its arrays, and is constant once its network is built.
#pragma once

#include "core/convnet/ports.h"

enum {
    FACED_PANEL = 16, // the channels of every map but the image's are padded to a multiple of this
    FACED_MAX_DEPTH = 2048,
    FACED_MAX_FLAT_DEPTH = 65536,
    FACED_MAX_LAYERS = 256,
    FACED_MAX_EXITS = 16,
    FACED_NO_LAYER = -1,
};

typedef enum {
    FACED_GATHER_IMAGE,     // the scaled red, green and blue
    FACED_GATHER_PIXEL,     // the pixel's own channels
    FACED_GATHER_PATCH,     // the pixels of a window, end to end
    FACED_GATHER_FLAT,      // the whole map, as one pixel
    FACED_GATHER_DEPTHWISE, // the weighted sum over a window, for each channel
    FACED_GATHER_LARGEST,   // the largest in a window, for each channel
    FACED_GATHER_ENLARGED,  // the pixel at half the coordinates
} FacedGather;

// y = min(x < 0 ? slope x : x, ceiling), of x = sum + bias. Covers ReLU, ReLU6 and PReLU.
typedef struct {
    float *bias, *slope; // for each channel; without an activation, `slope` is NULL
    float ceiling;
} FacedEnding;

typedef struct {
    int side, stride, padding;
} FacedWindow;

// A matrix in 16-bit integers: weight = code * step.
typedef struct {
    size_t depth;   // of the vectors that it takes; 0 if the layer has no product
    int16_t *codes; // [panel][pair of inputs][channel of the panel][2]
    float *steps;   // for each channel
    FacedEnding ending;
} FacedProduct;

typedef struct {
    FacedGather gather;
    FacedWindow window;
    float *taps; // of a depthwise gather: [row][column][channel]
    FacedEnding after_taps;
    FacedProduct product;
    int input, addend;
    int channels, pitch; // of its map: the true number, and the floats for each pixel
} FacedLayer;

// One output of a network.
typedef struct {
    char *name;
    int layer;
    bool by_pixel; // its values are listed pixel by pixel, and not channel by channel
    bool sigmoid;
} FacedExit;

// Layer 0 reads the image. Owns the layers and the names; all zeros is empty.
typedef struct {
    FacedLayer layers[FACED_MAX_LAYERS];
    FacedExit exits[FACED_MAX_EXITS];
    int layer_count, exit_count;
    float gain[3], offset[3]; // of red, green and blue
    float beyond;             // what the canvas holds outside the image
    int width, height;        // of the only input that it takes; 0 if that is left open
} FacedLayers;

// Weights as a file holds them: [output][input][position].
typedef struct {
    const float *values, *bias; // `bias` may be NULL
    int outputs, inputs, positions;
    bool reversed; // the map holds the inputs in the opposite order
} FacedWeights;

// Each of these leaves what it has allocated in the layer, after a failure too.
bool faced_layer_set_taps(FacedLayer *layer, const FacedWeights *weights, FacedError *error);
// `pitch` is that of the map that the layer gathers from.
bool faced_layer_set_product(FacedLayer *layer, const FacedWeights *weights, int pitch,
                             FacedError *error);
// NULL `slopes` are zeros.
bool faced_layer_set_activation(FacedLayer *layer, const float *slopes, float ceiling,
                                FacedError *error);
// The ending that the layer applies last, or NULL if it has none.
FacedEnding *faced_layer_ending(FacedLayer *layer);
void faced_layers_free(FacedLayers *network);
