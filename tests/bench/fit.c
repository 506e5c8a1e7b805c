// Times what a peer's training does: from grey images in memory to a model and their features.
//
// Usage: fit METHOD DIMS_1 DIMS_2 PCA_DIMS IMAGES PEOPLE ROUNDS CORES, with 112 x 92 bytes an image
// on standard input, person by person. Prints each round's seconds.
#include "core/base/memory.h"
#include "core/decide/features.h"
#include "core/subspace/blas.h"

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

typedef struct {
    const uint8_t *pixels;
    float *matrices;
} Images;

static void widen(void *context, size_t image) {
    const Images *images = context;
    const size_t size = faced_shape_size(SHAPE);
    const uint8_t *restrict pixels = images->pixels + image * size;
    float *restrict matrix = images->matrices + image * size;
    for (size_t i = 0; i < size; i++)
        matrix[i] = pixels[i];
}

static bool go_on(void *context, double fraction) {
    (void)context, (void)fraction;
    return true;
}

static bool fit(const uint8_t *pixels, FacedStack stack, const FacedTrainOptions *options,
                FacedPool *pool, FacedError *error) {
    float *matrices =
        need(faced_allocate_aligned(stack.count * faced_shape_size(SHAPE) * sizeof *matrices));
    faced_pool_run(pool, stack.count, widen, &(Images){pixels, matrices});
    stack.matrices = matrices;
    FacedModel *model =
        faced_model_train(&stack, options, &(FacedProgress){go_on, NULL, pool}, error);
    float *features = NULL;
    if (model)
        features = need(faced_allocate_aligned(
            stack.count * faced_shape_size(faced_model_output(model)) * sizeof *features));
    bool ok = model && faced_project_features(model, FACED_METRIC_EUCLIDEAN, matrices, stack.count,
                                              pool, features, error);
    faced_model_free(model);
    free(features);
    free(matrices);
    return ok;
}

int main(int count, char **arguments) {
    if (count != 9)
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
    FacedPool *pool = need(faced_pool_new(number(arguments[8]), &error));
    const char *kernel;
    bool ok = fread(pixels, faced_shape_size(SHAPE), images, stdin) == images &&
              faced_blas_start(&kernel, &error);
    for (int round = 0; ok && round < number(arguments[7]); round++) {
        double start = now();
        ok = fit(pixels, (FacedStack){SHAPE, images, people, NULL, labels}, &options, pool, &error);
        printf("%g\n", now() - start);
    }
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    faced_pool_free(pool);
    free(pixels);
    free(labels);
    return !ok;
}
