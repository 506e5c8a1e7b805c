// Usage: describe MODELS NETWORK <photos >records
// Each photo is a 32-bit size and then a file. Each record is float32: the length of the network's
// raw output for the most central face, its landmarks, and its X. Without a face it is all zeros.
#include "core/pipeline/sample.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static float off_centre(const FacedDetectedFace *face, FacedFrame photo) {
    const FacedPoint nose = face->landmarks[2];
    return hypotf(nose.x / (float)photo.width - 0.5f, nose.y / (float)photo.height - 0.5f);
}

static void describe(const FacedRecipe *recipe, FacedBytes file) {
    const FacedExtractOptions options = {0};
    const FacedDetectedFace *central = NULL;
    FacedDetectedFaces seen = {0};
    FacedFrame photo;
    FacedError error;
    if (!faced_frame_of_file(file, 0, &photo, &error) ||
        !faced_extract_faces(recipe, &photo, &options, &seen, &error))
        fprintf(stderr, "%s\n", error.message);
    // A face far from the centre is a bystander's.
    float nearest = 0.3f;
    for (const FacedDetectedFace *face = seen.faces; face < seen.faces + seen.count; face++)
        if (face->matrix && off_centre(face, photo) < nearest) {
            nearest = off_centre(face, photo);
            central = face;
        }
    const int outputs = faced_embedder_info(recipe->embedder)->outputs;
    if (central) {
        fwrite(&central->quality.length, sizeof(float), 1, stdout);
        fwrite(central->landmarks, sizeof central->landmarks, 1, stdout);
        fwrite(central->matrix, sizeof(float), outputs, stdout);
    }
    for (int i = 0; !central && i < 1 + 2 * FACED_LANDMARKS + outputs; i++)
        fwrite(&(float){0}, sizeof(float), 1, stdout);
    faced_detected_faces_free(&seen);
}

int main(int count, char **arguments) {
    FacedError error = {.message = "Usage: describe MODELS NETWORK"};
    FacedNetworks *networks =
        count == 3
            ? faced_networks_new(arguments[1], "Check MODELS and the manifest.", NULL, &error)
            : NULL;
    FacedRecipe recipe = faced_default_recipe(FACED_INPUT_PHOTO);
    FacedBuffer file = {0};
    bool ok = networks && faced_recipe_load_networks(&recipe, networks, arguments[2], &error);
    for (uint32_t size; ok && fread(&size, sizeof size, 1, stdin);)
        if ((ok = faced_buffer_reserve(&file, size + 1UL, &error)))
            describe(&recipe, (FacedBytes){file.data, fread(file.data, 1, size, stdin)});
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    faced_buffer_free(&file);
    faced_networks_free(networks);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
