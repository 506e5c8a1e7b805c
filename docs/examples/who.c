// Usage: who MODELS PHOTO PORTRAIT...
// Prints the portrait that shows the same person as PHOTO, or "unknown".
#include <faced.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK = 1 << 16 };

static FacedError error = {.message = "Usage: who MODELS PHOTO PORTRAIT..."};
static FacedRecipe recipe = {.input = FACED_INPUT_PHOTO,
                             .descriptor = FACED_DESCRIPTOR_NETWORK,
                             .metric = FACED_METRIC_COSINE};
static FacedRecognizer *recognizer;

static void check(bool succeeded) {
    if (!succeeded) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

// Writes the features of the largest face in a file, and gives its quality.
static FacedQuality describe(const char *path, float *features) {
    FILE *file = fopen(path, "rb");
    check(file || faced_fail(&error, FACED_NOT_FOUND, "no_file", "Cannot open %s.", path));
    FacedBuffer bytes = {0};
    char block[BLOCK];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
        check(faced_buffer_append(&bytes, block, size, &error));
    fclose(file);

    const FacedExtractOptions options = {.max_faces = 1};
    FacedDetectedFaces seen;
    FacedFrame frame;
    check(faced_frame_of_file(faced_buffer_bytes(&bytes), 0, &frame, &error));
    check(faced_extract_faces(&recipe, &frame, &options, &seen, &error));
    check((seen.count && seen.faces[0].matrix) ||
          faced_fail(&error, FACED_UNUSABLE, "no_face", "%s shows no face.", path));
    check(faced_recognizer_project(recognizer, seen.faces[0].matrix, 1, features, &error));
    const FacedQuality quality = seen.faces[0].quality;
    faced_detected_faces_free(&seen);
    faced_buffer_free(&bytes);
    return quality;
}

// Looks for the first of `paths` among the rest. A person is known by their place in that list.
static void identify(int count, char **paths) {
    size_t dimensions = faced_recognizer_info(recognizer)->dimensions;
    FacedIndex *gallery = faced_index_new(dimensions, NULL, &error);
    float *features = calloc(dimensions, sizeof *features);
    check(gallery && (features || faced_out_of_memory(&error)));
    for (int person = 1; person < count; person++) {
        describe(paths[person], features);
        check(faced_index_add(gallery, (FacedFaceId){{1}}, person, features, &error));
    }

    FacedRule rule;
    FacedIdentification found;
    const FacedQuery query = {features, describe(paths[0], features)};
    check(faced_recognizer_rule(recognizer, gallery, 0.001, &rule, &error));
    check(faced_identify(&rule, gallery, &query, 1, &found, &error));
    puts(found.verdict == FACED_NAMED ? paths[found.matches[0].nearest.person] : "unknown");
    free(features);
    faced_index_free(gallery);
}

int main(int count, char **arguments) {
    const char *kernel;
    check(count > 3 && faced_blas_start(&kernel, &error));
    FacedNetworks *networks = faced_networks_new(arguments[1], NULL, &error);
    check(networks != NULL);
    recipe.network = faced_networks_get(networks, NULL, &error);
    check(recipe.network != NULL);
    recognizer = faced_recognizer_untrained(&recipe, &error);
    check(recognizer != NULL);

    identify(count - 2, arguments + 2);
    faced_recognizer_free(recognizer);
    faced_networks_free(networks);
    return EXIT_SUCCESS;
}
