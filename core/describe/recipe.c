#include "core/describe/recipe.h"

#include "core/describe/gradients.h"

enum { MAX_FACE_SIDE = 512, MAX_MATRIX_VALUES = 65536 };

const char *const faced_input_names[] = {"photo", "crop", "matrix", NULL};
const char *const faced_descriptor_names[] = {"network", "gradients", "pixels", "matrix", NULL};
const char *const faced_normalize_names[] = {"none", "mean", NULL};
const char *const faced_metric_names[] = {"euclidean", "cosine", NULL};

#define ONE(descriptor) (1U << FACED_DESCRIPTOR_##descriptor)

static const struct {
    FacedDescriptor descriptor;
    unsigned allowed;
    const char *allowed_names;
    double false_match_rate;
} inputs[] = {
    [FACED_INPUT_PHOTO] = {FACED_DESCRIPTOR_NETWORK, ONE(NETWORK) | ONE(GRADIENTS) | ONE(PIXELS),
                           "network, gradients or pixels", 0.001},
    [FACED_INPUT_CROP] = {FACED_DESCRIPTOR_GRADIENTS, ONE(GRADIENTS) | ONE(PIXELS),
                          "gradients or pixels", 0.01},
    [FACED_INPUT_MATRIX] = {FACED_DESCRIPTOR_MATRIX, ONE(MATRIX), "matrix", 0.01},
};

FacedMetric faced_default_metric(FacedDescriptor descriptor) {
    bool raw = descriptor == FACED_DESCRIPTOR_PIXELS || descriptor == FACED_DESCRIPTOR_MATRIX;
    return raw ? FACED_METRIC_EUCLIDEAN : FACED_METRIC_COSINE;
}

double faced_default_false_match_rate(FacedInput input) {
    return inputs[input].false_match_rate;
}

FacedRecipe faced_default_recipe(FacedInput input) {
    const FacedDescriptor descriptor = inputs[input].descriptor;
    return (FacedRecipe){input, descriptor,
                         input == FACED_INPUT_MATRIX ? (FacedShape){0} : (FacedShape){112, 92},
                         .metric = faced_default_metric(descriptor)};
}

bool faced_recipe_load_networks(FacedRecipe *recipe, FacedNetworks *networks, const char *name,
                                FacedError *error) {
    return (recipe->embedder = faced_networks_embedder(networks, name, error)) &&
           (recipe->detector = faced_networks_detector(networks, error));
}

static bool check_size(FacedInput input, FacedShape size, FacedError *error) {
    if (size.rows < 1 || size.columns < 1)
        return faced_fail(error, FACED_INVALID, "invalid_size",
                          "The size is %d x %d. Give at least 1 row and 1 column.", size.rows,
                          size.columns);
    if (input == FACED_INPUT_MATRIX && faced_shape_size(size) > MAX_MATRIX_VALUES)
        return faced_fail(error, FACED_INVALID, "invalid_size",
                          "A %d x %d matrix is too large. Use at most %d values.", size.rows,
                          size.columns, MAX_MATRIX_VALUES);
    if (input != FACED_INPUT_MATRIX && FACED_MAX(size.rows, size.columns) > MAX_FACE_SIDE)
        return faced_fail(error, FACED_INVALID, "invalid_size",
                          "A face of %d x %d pixels is too large. Use at most %d x %d.", size.rows,
                          size.columns, MAX_FACE_SIDE, MAX_FACE_SIDE);
    return true;
}

bool faced_recipe_check(const FacedRecipe *recipe, FacedError *error) {
    if (!(inputs[recipe->input].allowed & 1U << recipe->descriptor))
        return faced_fail(error, FACED_INVALID, "invalid_descriptor",
                          "The descriptor \"%s\" does not work on %s input. Use %s.",
                          faced_descriptor_names[recipe->descriptor],
                          faced_input_names[recipe->input], inputs[recipe->input].allowed_names);
    if (recipe->normalize != FACED_NORMALIZE_NONE && recipe->descriptor == FACED_DESCRIPTOR_MATRIX)
        return faced_fail(error, FACED_INVALID, "invalid_normalize",
                          "\"normalize\" acts on grey levels, which a matrix does not have. "
                          "Normalise the matrix before sending it.");
    return check_size(recipe->input, recipe->size, error);
}

FacedShape faced_recipe_shape(const FacedRecipe *recipe) {
    switch (recipe->descriptor) {
    case FACED_DESCRIPTOR_NETWORK:
        return (FacedShape){faced_embedder_info(recipe->embedder)->outputs, 1};
    case FACED_DESCRIPTOR_GRADIENTS:
        return (FacedShape){FACED_GRADIENT_CELLS, FACED_GRADIENT_DIRECTIONS};
    default:
        return recipe->size;
    }
}

FacedQuality faced_recipe_quality(const FacedRecipe *recipe, const float *matrix) {
    return recipe->descriptor == FACED_DESCRIPTOR_NETWORK
               ? faced_embedder_quality(recipe->embedder, matrix, 0)
               : (FacedQuality){0};
}
