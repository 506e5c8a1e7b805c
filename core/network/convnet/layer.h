// A network is a list of layers, each of which makes one feature map from earlier ones:
//
//     gather -> [product] -> [add another map]
//
// The gather makes a vector for each pixel, and the product multiplies it by a matrix. A depthwise
// convolution and the pointwise one after it are thus one layer, and what passes between them stays
// in the cache. Channels go in groups of 16, called panels; the last is padded with zeros.
//
// A layer owns its arrays, and is constant once its network is built.
#pragma once

#include "core/base/bytes.h"
#include "core/base/common.h"
#include "core/network/ports.h"

enum {
    FACED_PANEL = 16, // channels
    FACED_PATCH_SIDE = 3,
    FACED_MAX_WINDOW = 15, // its side, and its stride
    FACED_MAX_CHANNELS = 2048,
    FACED_MAX_FLAT_VALUES = 65536,
    FACED_MAX_LAYERS = 256,
    FACED_MAX_OUTPUTS = 16,
    FACED_NO_LAYER = -1,
    // Rounding adds at most 128 to each. By Cauchy-Schwarz no sum can then pass 32,128 x 65,128,
    // which is below 2^31.
    FACED_VECTOR_LENGTH = 32000,
    FACED_WEIGHT_LENGTH = 65000,
};

typedef enum {
    FACED_GATHER_PATCH,     // the weighted sum over a window on the image
    FACED_GATHER_PIXEL,     // the pixel's own channels
    FACED_GATHER_FLAT,      // the whole map, as one pixel
    FACED_GATHER_DEPTHWISE, // the weighted sum over a window, for each channel
    FACED_GATHER_MAX_POOL,  // the largest of 2 x 2 pixels, for each channel
    FACED_GATHER_UPSAMPLE,  // the pixel at half the coordinates
} FacedGather;

// What is applied to a sum: a bias, and perhaps the activation min(x + leak * min(x, 0), ceiling).
// A leak of -1 rectifies.
typedef struct {
    float *bias, *leak; // for each channel
    float ceiling;
    bool activates;
} FacedEpilogue;

typedef struct {
    int side, stride, padding;
} FacedWindow;

// A matrix, quantised to integers: weight = code * scale. Processors multiply a word of 32 bits at
// a time, which holds the codes of two or four consecutive inputs.
typedef struct {
    size_t depth;     // the panels of the vectors that it takes; 0 if the layer has no product
    size_t code_size; // 1 or 2 bytes, for the vectors' codes too
    int levels;       // the vectors' codes may run from 0 to this, and no sum will overflow
    // A whole map has too many values for that to leave 16 bits' precision. Then the Euclidean
    // lengths of the vector's and the weights' codes are limited instead.
    bool by_length;
    uint32_t *words; // [block of channels][word of the inputs][channel of the block]
    float *scales;   // for each channel
    int32_t *totals; // of each channel's codes
    FacedEpilogue epilogue;
} FacedProduct;

typedef struct {
    FacedGather gather;
    FacedWindow window;
    float *taps; // the gather's weights: [panel][row][column][colour, of a patch][channel]
    FacedEpilogue after_taps;
    FacedProduct product;
    int input, addend; // layers whose maps it takes; the addend may be FACED_NO_LAYER
    int channels;      // of its map
} FacedLayer;

// One output of a network.
typedef struct {
    char *name;
    int layer;
    bool by_pixel; // its values are listed pixel by pixel, and not channel by channel
    bool sigmoid;
} FacedOutputPort;

// What the bytes of the image mean to the network. The taps of a patch have this folded in.
typedef struct {
    float gain[3], offset[3]; // of red, green and blue
    float beyond;             // what the canvas holds outside the image
    bool blue_first;          // in the file's weights
    int width, height;        // of the only canvas that the network takes; 0 if that is left open
} FacedImagePort;

// Layer 0 stands for the image, and is never run. Owns the layers and the names of the outputs. All
// zeros is empty.
typedef struct {
    size_t block;     // how many channels of a product the kernels work on at once
    size_t code_size; // of its products
    FacedImagePort image_port;
    FacedLayer layers[FACED_MAX_LAYERS];
    FacedOutputPort outputs[FACED_MAX_OUTPUTS];
    int layer_count, output_count;
} FacedLayers;

// Weights as a file holds them: [output][input][position].
typedef struct {
    const float *values, *bias; // `bias` may be NULL
    int outputs, inputs, positions;
} FacedWeights;

static inline size_t faced_panels(size_t channels) {
    return faced_divide_up(channels, FACED_PANEL);
}

// How many words hold the codes of one vector, or of one channel's weights.
static inline size_t faced_product_words(const FacedProduct *product) {
    return product->depth * FACED_PANEL * product->code_size / sizeof(uint32_t);
}

// Reads an ONNX file into a `network` that has only its `block`, and which the caller frees, after
// a failure too. Fails as FACED_UNSUPPORTED if layers cannot express the file.
bool faced_translate(FacedBytes file, const FacedScaling *scaling, FacedLayers *network,
                     FacedError *error);

// Each of these leaves what it has allocated in the layer, after a failure too.
bool faced_layer_set_taps(FacedLayer *layer, const FacedWeights *weights, FacedError *error);
bool faced_layer_set_patch(FacedLayer *layer, const FacedWeights *weights,
                           const FacedImagePort *image_port, FacedError *error);
bool faced_layer_set_product(FacedLayer *layer, const FacedWeights *weights,
                             const FacedLayers *network, FacedError *error);
// The epilogue that the layer applies last, or NULL if it has none.
FacedEpilogue *faced_layer_epilogue(FacedLayer *layer);
// Makes that multiply negative values by a slope for each channel, or by 0 if `slopes` is NULL.
void faced_layer_activate(FacedLayer *layer, const float *slopes, float ceiling);
void faced_layers_free(FacedLayers *network);
