// What a collection does to its input before any model sees it.
#pragma once

#include "core/base/common.h"
#include "core/face/networks.h"

typedef enum { FACED_INPUT_PHOTO, FACED_INPUT_CROP, FACED_INPUT_MATRIX } FacedInput;

typedef enum {
    FACED_DESCRIPTOR_NETWORK,
    FACED_DESCRIPTOR_GRADIENTS,
    FACED_DESCRIPTOR_PIXELS,
    FACED_DESCRIPTOR_MATRIX,
} FacedDescriptor;

typedef enum { FACED_NORMALIZE_NONE, FACED_NORMALIZE_MEAN } FacedNormalize;
typedef enum { FACED_METRIC_EUCLIDEAN, FACED_METRIC_COSINE } FacedMetric;

// The names of the values above, in order, each list ended by NULL.
extern const char *const faced_input_names[],
    *const faced_descriptor_names[], *const faced_normalize_names[], *const faced_metric_names[];

typedef struct {
    FacedInput input;
    FacedDescriptor descriptor;
    FacedShape size; // of a crop, of an aligned face for `pixels` and `gradients`, or of a matrix
    FacedNormalize normalize;
    FacedMetric metric;
    // The networks, which are borrowed. A photo recipe has them, and no other.
    const FacedSession *detector;
    const FacedEmbedder *embedder; // not needed to find boxes alone
} FacedRecipe;

// Without networks, and for `matrix` input without a size.
FacedRecipe faced_default_recipe(FacedInput input);
FacedMetric faced_default_metric(FacedDescriptor descriptor);
double faced_default_false_match_rate(FacedInput input);
#define FACED_MIN_FALSE_MATCH_RATE 1e-9
#define FACED_MAX_FALSE_MATCH_RATE 0.5

// Gives a photo recipe its detector, and the embedder called `name`, or the default one for NULL.
bool faced_recipe_load_networks(FacedRecipe *recipe, FacedNetworks *networks, const char *name,
                                FacedError *error);
// Refuses a descriptor that does not fit the input, and a size past the limits.
bool faced_recipe_check(const FacedRecipe *recipe, FacedError *error);
// The shape of the matrix X that describes a face.
FacedShape faced_recipe_shape(const FacedRecipe *recipe);
// What X alone shows of a face's quality, which is nothing unless a network made it.
FacedQuality faced_recipe_quality(const FacedRecipe *recipe, const float *matrix);
