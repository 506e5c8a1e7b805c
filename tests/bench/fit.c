// Times what a peer's training does: from grey images in memory to a model and their features.
//
// Usage: fit METHOD DIMS_1 DIMS_2 PCA_DIMS IMAGES PEOPLE ROUNDS, with 112 x 92 bytes an image on
// standard input, person by person. Prints each round's seconds.
#include "core/subspace/blas.h"
#include "core/subspace/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const FacedShape SHAPE = {112, 92};

static void *need(void *memory) {
    if (!memory)
        abort();
    return memory;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int number(const char *text) {
    return (int)strtol(text, NULL, 10);
}

static bool fit(const uint8_t *pixels, FacedStack stack, const FacedTrainOptions *options,
                FacedError *error) {
    size_t values = stack.count * faced_shape_size(SHAPE);
    float *matrices = need(malloc(values * sizeof *matrices)), *features = NULL;
    for (size_t i = 0; i < values; i++)
        matrices[i] = pixels[i];
    stack.matrices = matrices;
    FacedModel *model = faced_model_train(&stack, options, NULL, error);
    if (model)
        features = need(
            calloc(stack.count * faced_shape_size(faced_model_output(model)), sizeof *features));
    bool ok = model && faced_model_project(model, matrices, stack.count, features, error);
    faced_model_free(model);
    free(features);
    free(matrices);
    return ok;
}

int main(int count, char **arguments) {
    if (count != 8)
        return 2;
    FacedTrainOptions options = faced_train_options();
    snprintf(options.method, sizeof options.method, "%s", arguments[1]);
    options.dims[0] = number(arguments[2]);
    options.dims[1] = number(arguments[3]);
    options.pca_dims = number(arguments[4]);
    size_t images = number(arguments[5]), people = number(arguments[6]);
    uint32_t *labels = need(malloc(images * sizeof *labels));
    for (size_t i = 0; i < images; i++)
        labels[i] = i * people / images;
    uint8_t *pixels = need(malloc(images * faced_shape_size(SHAPE)));
    FacedError error = {.message = "Too few images came."};
    const char *kernel;
    bool ok = fread(pixels, faced_shape_size(SHAPE), images, stdin) == images &&
              faced_blas_start(&kernel, &error);
    for (int round = 0; ok && round < number(arguments[7]); round++) {
        double start = now();
        ok = fit(pixels, (FacedStack){SHAPE, images, people, NULL, labels}, &options, &error);
        printf("%g\n", now() - start);
    }
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    free(pixels);
    free(labels);
    return !ok;
}
