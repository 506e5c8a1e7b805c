#include "tests/unit/support/crowd.h"

#include <stdlib.h>
#include <string.h>

enum { NEW_SHOT = 999 };

static FacedRandom generator(uint64_t seed, uint64_t person, uint64_t stream) {
    FacedRandom mixer = {(seed * 1000003 + person) * 1009 + stream};
    return (FacedRandom){faced_random_next(&mixer)};
}

void crowd_face(const Crowd *crowd, int64_t person, size_t shot, float *matrix) {
    FacedRandom looks = generator(crowd->seed, person, 0);
    FacedRandom moment = generator(crowd->seed, person, shot + 1);
    for (size_t i = 0; i < faced_shape_size(crowd->shape); i++)
        matrix[i] = (float)(crowd->scale * (faced_random_uniform(&looks) - 0.5 +
                                            crowd->noise * (faced_random_uniform(&moment) - 0.5)));
}

FacedRecipe crowd_recipe(const Crowd *crowd, FacedMetric metric) {
    return (FacedRecipe){.input = FACED_INPUT_MATRIX,
                         .descriptor = FACED_DESCRIPTOR_MATRIX,
                         .size = crowd->shape,
                         .metric = metric};
}

typedef struct {
    const Crowd *crowd;
    size_t people;
} Reader;

// People take turns, so that no person's faces lie together.
static bool read_face(void *context, size_t position, float *matrix, bool *gone,
                      FacedError *error) {
    (void)error;
    const Reader *reader = context;
    crowd_face(reader->crowd, (int64_t)(position % reader->people) + 1, position / reader->people,
               matrix);
    *gone = false;
    return true;
}

FacedRecognizer *crowd_train(const Crowd *crowd, FacedMetric metric, FacedTrainOptions options,
                             size_t people, size_t shots, const FacedProgress *progress,
                             FacedError *error) {
    int64_t *ids = test_calloc(people * shots + 1, sizeof *ids);
    for (size_t i = 0; i < people * shots; i++)
        ids[i] = (int64_t)(i % people) + 1;
    FacedRecipe recipe = crowd_recipe(crowd, metric);
    FacedTrainingSet set = {people * shots, ids, read_face, &(Reader){crowd, people}, NULL};
    FacedRecognizer *recognizer = faced_recognizer_train(&recipe, &options, &set, progress, error);
    test_free(ids);
    return recognizer;
}

CrowdGallery crowd_gallery_new(Crowd crowd, FacedRecognizer *recognizer) {
    FacedError error;
    FacedRecipe recipe = crowd_recipe(&crowd, FACED_METRIC_EUCLIDEAN);
    CrowdGallery gallery = {
        crowd, recognizer ? recognizer : faced_recognizer_untrained(&recipe, &error), NULL};
    assert_non_null(gallery.recognizer);
    gallery.index =
        faced_index_new(faced_recognizer_info(gallery.recognizer)->dimensions, NULL, &error);
    assert_non_null(gallery.index);
    return gallery;
}

void crowd_gallery_free(CrowdGallery *gallery) {
    faced_index_free(gallery->index);
    faced_recognizer_free(gallery->recognizer);
}

static float *features_of(const CrowdGallery *gallery, int64_t person, size_t shot) {
    float *matrix = floats_zero(faced_shape_size(gallery->crowd.shape));
    float *features = floats_zero(faced_recognizer_info(gallery->recognizer)->dimensions);
    crowd_face(&gallery->crowd, person, shot, matrix);
    FacedError error;
    assert_true(faced_recognizer_project(gallery->recognizer, matrix, 1, features, &error));
    free(matrix);
    return features;
}

void crowd_enrol(CrowdGallery *gallery, int64_t name, int64_t person, size_t shot) {
    FacedFaceId face;
    memcpy(face.bytes, (int64_t[]){name, (int64_t)faced_index_faces(gallery->index)}, sizeof face);
    float *features = features_of(gallery, person, shot);
    FacedError error;
    assert_true(faced_index_add(gallery->index, face, name, features, &error));
    free(features);
}

void crowd_enrol_people(CrowdGallery *gallery, int64_t first, int64_t last, size_t shots) {
    for (int64_t person = first; person <= last; person++)
        for (size_t shot = 0; shot < shots; shot++)
            crowd_enrol(gallery, person, person, shot);
}

FacedThresholds crowd_thresholds(const CrowdGallery *gallery, double false_match_rate) {
    FacedRule rule;
    FacedError error;
    assert_true(faced_recognizer_rule(gallery->recognizer, gallery->index, false_match_rate, &rule,
                                      &error));
    return rule.thresholds;
}

double crowd_matched(const CrowdGallery *gallery, int64_t first, int64_t last, double threshold) {
    double matched = 0;
    for (int64_t person = first; person <= last; person++) {
        float *features = features_of(gallery, person, NEW_SHOT);
        FacedNeighbour nearest;
        size_t found;
        FacedError error;
        assert_true(faced_index_search(gallery->index, features, 1, &nearest, &found, &error));
        matched += found && nearest.distance < threshold;
        free(features);
    }
    return matched / (double)(last - first + 1);
}
