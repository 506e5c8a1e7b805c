// Usage: describe MODELS NETWORK <paths >values
// For each photo named on a line, writes the float32 X that enrolling its central face would give.
// A photo that cannot be enrolled gives zeros.
#include "core/base/file.h"
#include "core/pipeline/sample.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void describe(const FacedRecipe *recipe, const char *path) {
    const FacedLookOptions options = {.max_pixels = 100000000, .pick = FACED_PICK_CENTRAL};
    FacedBuffer file = {0};
    FacedSample sample = {0};
    FacedError error;
    if (faced_read_file(path, 256, &file, &error) &&
        faced_capture(recipe, faced_buffer_bytes(&file), &options, &sample, &error)) {
        fwrite(sample.values.data, 1, sample.values.size, stdout);
    } else {
        fprintf(stderr, "%s: %s\n", path, error.message);
        for (int i = 0; i < faced_network_info(recipe->network)->outputs; i++)
            fwrite(&(float){0}, sizeof(float), 1, stdout);
    }
    faced_sample_free(&sample);
    faced_buffer_free(&file);
}

int main(int count, char **arguments) {
    FacedError error = {.message = "Usage: describe MODELS NETWORK"};
    FacedNetworks *networks = count == 3 ? faced_networks_new(arguments[1], NULL, &error) : NULL;
    const FacedRecipe recipe = {
        .input = FACED_INPUT_PHOTO,
        .descriptor = FACED_DESCRIPTOR_NETWORK,
        .network = networks ? faced_networks_get(networks, arguments[2], &error) : NULL};
    if (!recipe.network)
        fprintf(stderr, "%s\n", error.message);
    for (char path[PATH_MAX]; recipe.network && fgets(path, sizeof path, stdin);) {
        path[strcspn(path, "\n")] = '\0';
        describe(&recipe, path);
    }
    faced_networks_free(networks);
    return recipe.network ? EXIT_SUCCESS : EXIT_FAILURE;
}
