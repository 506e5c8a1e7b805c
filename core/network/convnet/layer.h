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
    FACED_PATCH_PANELS = 2,
    FACED_MAX_CHANNELS = 2048,
    FACED_MAX_FLAT_VALUES = 65536,
    FACED_MAX_LAYERS = 256,
    FACED_MAX_OUTPUTS = 16,
    FACED_NO_LAYER = -1,
};

typedef enum {
    FACED_GATHER_PATCH,     // a window on the image, in the order of faced_patch_position()
    FACED_GATHER_PIXEL,     // the pixel's own channels
    FACED_GATHER_FLAT,      // the whole map, as one pixel
    FACED_GATHER_DEPTHWISE, // the weighted sum over a window, for each channel
    FACED_GATHER_MAX_POOL,  // the largest of 2 x 2 pixels, for each channel
    FACED_GATHER_UPSAMPLE,  // the pixel at half the coordinates
} FacedGather;

// What is applied to a sum: a bias, and then at most one of two activations.
typedef struct {
    float *bias;   // for each channel
    float *slope;  // for each channel, by which a negative value is multiplied; or NULL
    float ceiling; // if positive, values are clamped between 0 and this
} FacedEpilogue;

typedef struct {
    int side, stride, padding;
} FacedWindow;

// A matrix, quantised to 16-bit integers: weight = code * scale.
typedef struct {
    size_t depth;   // the panels of the vectors that it takes; 0 if the layer has no product
    int16_t *codes; // [panel][pair of inputs][channel of the panel][2]
    float *scales;  // for each channel
    FacedEpilogue epilogue;
} FacedProduct;

typedef struct {
    FacedGather gather;
    FacedWindow window;
    float *taps; // the weights of a depthwise gather: [panel][row][column][channel of the panel]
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

// How the bytes of the image become floats.
typedef struct {
    float gain[3], offset[3]; // of red, green and blue
    float beyond;             // what the canvas holds outside the image
    bool blue_first;          // in the file's weights
    int width, height;        // of the only canvas that the network takes; 0 if that is left open
} FacedImagePort;

// Layer 0 stands for the image, and is never run. Owns the layers and the names of the outputs. All
// zeros is empty.
typedef struct {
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

// Where a byte of a 3 x 3 RGB patch goes in its vector. Of the nine bytes in each row, the first
// eight fill a register, and the ninth ones come last.
static inline int faced_patch_position(int row, int byte) {
    return byte < 8 ? 8 * row + byte : 8 * FACED_PATCH_SIDE + row;
}

// Reads an ONNX file into an empty `network`, which the caller frees, after a failure too. Fails as
// FACED_UNSUPPORTED if layers cannot express the file.
bool faced_translate(FacedBytes file, const FacedScaling *scaling, FacedLayers *network,
                     FacedError *error);

// Each of these leaves what it has allocated in the layer, after a failure too.
bool faced_layer_set_taps(FacedLayer *layer, const FacedWeights *weights, FacedError *error);
bool faced_layer_set_product(FacedLayer *layer, const FacedWeights *weights,
                             const FacedImagePort *image_port, FacedError *error);
bool faced_layer_set_slopes(FacedLayer *layer, const float *slopes, FacedError *error);
// The epilogue that the layer applies last, or NULL if it has none.
FacedEpilogue *faced_layer_epilogue(FacedLayer *layer);
void faced_layers_free(FacedLayers *network);
