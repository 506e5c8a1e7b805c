// Describes photos and groups their faces for cluster.py, as `faced cluster` does.
#include "core/cluster/cluster.h"
#include "core/pipeline/sample.h"
#include "core/subspace/blas.h"

#include <stdlib.h>
#include <string.h>

enum { DIMENSIONS = 128 };

typedef struct {
    float features[DIMENSIONS], recognisability;
    int x, y; // the middle of the box
} Face;

static FacedRecipe recipe;

bool start(const char *models) {
    FacedError error;
    const char *kernel;
    FacedNetworks *networks = faced_networks_new(models, "", NULL, &error);
    recipe = faced_default_recipe(FACED_INPUT_PHOTO);
    return networks && faced_blas_start(&kernel, &error) &&
           faced_recipe_load_networks(&recipe, networks, NULL, &error) &&
           faced_shape_size(faced_recipe_shape(&recipe)) == DIMENSIONS;
}

// Writes at most `room` faces, and returns their number.
size_t describe(const uint8_t *file, size_t size, Face *faces, size_t room) {
    FacedError error;
    FacedFrame frame;
    FacedDetectedFaces found;
    if (!faced_frame_of_file((FacedBytes){file, size}, 0, &frame, &error) ||
        !faced_extract_faces(&recipe, &frame, &(FacedExtractOptions){.max_faces = room}, &found,
                             &error))
        return 0;
    size_t count = 0;
    for (const FacedDetectedFace *face = found.faces; face < found.faces + found.count; face++)
        if (face->matrix) {
            faces[count] = (Face){.recognisability = face->quality.recognisability,
                                  .x = face->box.x + face->box.width / 2,
                                  .y = face->box.y + face->box.height / 2};
            memcpy(faces[count++].features, face->matrix, sizeof faces->features);
        }
    faced_detected_faces_free(&found);
    return count;
}

bool group(const Face *faces, size_t count, int cores, size_t *groups) {
    FacedError error;
    const FacedRule rule =
        faced_statistical_rule(faced_embedder_statistics(recipe.embedder), DIMENSIONS, 0,
                               faced_default_false_match_rate(FACED_INPUT_PHOTO));
    FacedProbe *probes = calloc(count, sizeof *probes);
    FacedPool *pool = faced_pool_new(cores, &error);
    for (size_t i = 0; probes && i < count; i++)
        probes[i] = (FacedProbe){faces[i].features, faced_quality_of(faces[i].recognisability, 0)};
    const bool ok = probes && pool && faced_cluster(&rule, probes, count, pool, groups, &error);
    faced_pool_free(pool);
    free(probes);
    return ok;
}
