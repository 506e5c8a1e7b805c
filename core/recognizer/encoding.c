// A stored recognizer is a version, the fields below in little-endian order, and then its model.
#include "core/recognizer/parts.h"

#include <math.h>
#include <string.h>

// Goes up when the fields change, or what a descriptor computes.
static const uint32_t VERSION = 1;

enum { FIELD_COUNT = 21 };

typedef struct {
    void *value;
    size_t size;
} Field;

#define FIELD(member)                                                                              \
    { &(member), sizeof(member) }

static void list_fields(FacedRecognizer *recognizer, Field list[FIELD_COUNT]) {
    FacedTrainOptions *options = &recognizer->info.options;
    FacedCalibration *calibration = &recognizer->evidence.calibration;
    FacedStrangers *strangers = &calibration->strangers;
    const Field fields[] = {
        FIELD(options->method),
        FIELD(options->dims),
        FIELD(options->pca_dims),
        FIELD(options->iterations),
        FIELD(options->ridge),
        FIELD(options->whiten),
        FIELD(options->alpha),
        FIELD(options->pca),
        FIELD(options->unmixing),
        FIELD(options->seed),
        FIELD(recognizer->info.faces),
        FIELD(recognizer->info.people),
        FIELD(recognizer->evidence.last_person),
        FIELD(strangers->tail.levels),
        FIELD(strangers->tail.distances),
        FIELD(strangers->tail.spread),
        FIELD(strangers->tail.evidence),
        FIELD(strangers->overlap),
        FIELD(strangers->people),
        FIELD(strangers->comparisons),
        FIELD(calibration->newcomer_scale),
    };
    _Static_assert(FACED_COUNT(fields) == FIELD_COUNT, "FIELD_COUNT counts the fields");
    memcpy(list, fields, sizeof fields);
}

bool faced_recognizer_save(const FacedRecognizer *recognizer, FacedBuffer *encoded,
                           FacedError *error) {
    FacedRecognizer copy = *recognizer;
    Field fields[FIELD_COUNT];
    list_fields(&copy, fields);
    bool ok = faced_buffer_append(encoded, &VERSION, sizeof VERSION, error);
    for (size_t i = 0; ok && i < FIELD_COUNT; i++)
        ok = faced_buffer_append(encoded, fields[i].value, fields[i].size, error);
    return ok && faced_model_save(recognizer->model, encoded, error);
}

static bool is_measure(float value) {
    return isfinite(value) && value >= 0;
}

static bool is_flag(const bool *stored) {
    return *(const uint8_t *)stored <= 1;
}

static bool is_sound(const FacedRecognizer *draft) {
    const FacedTrainOptions *options = &draft->info.options;
    const FacedCalibration *calibration = &draft->evidence.calibration;
    const FacedTail *tail = &calibration->strangers.tail;
    bool sound = memchr(options->method, 0, sizeof options->method) && is_flag(&options->whiten) &&
                 is_flag(&options->pca) && options->unmixing <= FACED_UNMIXING_FCLS &&
                 tail->levels >= 0 && tail->levels <= FACED_TAIL_LEVELS &&
                 is_measure(tail->spread) && is_measure(tail->evidence) &&
                 is_measure(calibration->strangers.overlap) &&
                 is_measure(calibration->newcomer_scale);
    for (size_t i = 0; i < FACED_TAIL_LEVELS; i++)
        sound &= is_measure(tail->distances[i]);
    return sound;
}

static bool take_fields(FacedBytes *encoded, FacedRecognizer *draft, FacedError *error) {
    uint32_t version = 0;
    bool ok = faced_bytes_take(encoded, &version, sizeof version) && version == VERSION;
    Field fields[FIELD_COUNT];
    list_fields(draft, fields);
    for (size_t i = 0; ok && i < FIELD_COUNT; i++)
        ok = faced_bytes_take(encoded, fields[i].value, fields[i].size);
    return (ok && is_sound(draft)) ||
           faced_fail(error, FACED_INVALID, "invalid_model",
                      "The stored model is damaged, or is of version %u where this program reads "
                      "%u. Train it again.",
                      version, VERSION);
}

static bool check_input(const FacedRecipe *recipe, const FacedModel *model, FacedError *error) {
    FacedShape wanted = faced_recipe_shape(recipe), stored = faced_model_input(model);
    return (stored.rows == wanted.rows && stored.columns == wanted.columns) ||
           faced_fail(error, FACED_INVALID, "invalid_model",
                      "The stored model takes %d x %d matrices, and the settings give %d x %d. "
                      "Train it again.",
                      stored.rows, stored.columns, wanted.rows, wanted.columns);
}

FacedRecognizer *faced_recognizer_load(const FacedRecipe *recipe, FacedBytes encoded,
                                       FacedError *error) {
    FacedRecognizer draft = faced_recognizer_blank(recipe);
    draft.model = take_fields(&encoded, &draft, error) ? faced_model_load(&encoded, error) : NULL;
    if (!draft.model || check_input(recipe, draft.model, error))
        return faced_recognizer_finish(draft, error);
    faced_model_free(draft.model);
    return NULL;
}
