// Loading stored models and recognizers, and using whatever loads.
#include "core/recognizer/recognizer.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/stacks.h"

#include <string.h>

enum { ROWS = 4, COLUMNS = 3, PEOPLE = 12, EACH = 3, MAX_VALUES = 4096 };

static const FacedRecipe RECIPE = {
    FACED_INPUT_MATRIX, FACED_DESCRIPTOR_MATRIX, {ROWS, COLUMNS}, .metric = FACED_METRIC_COSINE};

static float matrix[MAX_VALUES] = {1, 2, 3, 4, 5}, features[MAX_VALUES];

static void seed_model(void) {
    Stack stack = stack_of_people(&(FacedRandom){1}, RECIPE.size, PEOPLE, EACH);
    for (size_t i = 0; faced_method_name(i); i++) {
        FacedTrainOptions options = options_for(faced_method_name(i), 2, 2);
        FacedModel *model = stack_train(&stack, options);
        FacedBuffer encoded = {0};
        FacedError error;
        require(faced_model_save(model, &encoded, &error));
        add_seed(faced_buffer_bytes(&encoded));
        faced_buffer_free(&encoded);
        faced_model_free(model);
    }
    stack_free(&stack);
}

static void use_model(const FacedModel *model) {
    size_t outputs = faced_shape_size(faced_model_output(model));
    if (faced_shape_size(faced_model_input(model)) > MAX_VALUES || outputs > MAX_VALUES)
        return;
    FacedError error;
    faced_model_project(model, matrix, 1, features, &error);
    faced_model_basis(model, outputs - 1, features, &error);
}

static void run_model(FacedBytes input) {
    FacedError error;
    FacedModel *model = faced_model_load(&input, &error);
    if (model)
        use_model(model);
    faced_model_free(model);
}

static bool read_matrix(void *context, size_t position, float *values, bool *gone,
                        FacedError *error) {
    (void)error;
    const Stack *stack = context;
    memcpy(values, stack->matrices + position * ROWS * COLUMNS, sizeof(float[ROWS][COLUMNS]));
    *gone = false;
    return true;
}

static void add_recognizer(FacedRecognizer *recognizer) {
    FacedBuffer encoded = {0};
    FacedError error;
    require(recognizer && faced_recognizer_save(recognizer, &encoded, &error));
    add_seed(faced_buffer_bytes(&encoded));
    faced_buffer_free(&encoded);
    faced_recognizer_free(recognizer);
}

static void seed_recognizer(void) {
    Stack stack = stack_of_people(&(FacedRandom){1}, RECIPE.size, PEOPLE, EACH);
    int64_t people[PEOPLE * EACH];
    for (size_t i = 0; i < FACED_COUNT(people); i++)
        people[i] = stack.labels[i];
    FacedTrainingSet set = {FACED_COUNT(people), people, read_matrix, &stack, NULL};
    FacedError error;
    add_recognizer(faced_recognizer_untrained(&RECIPE, &error));
    for (size_t i = 0; faced_method_name(i); i++) {
        FacedTrainOptions options = options_for(faced_method_name(i), 2, 2);
        add_recognizer(faced_recognizer_train(&RECIPE, &options, &set, NULL, &error));
    }
    stack_free(&stack);
}

static void use_recognizer(const FacedRecognizer *recognizer) {
    const FacedRecognizerInfo *info = faced_recognizer_info(recognizer);
    require(strlen(info->options.method) < sizeof info->options.method);
    FacedError error;
    if (info->dimensions > MAX_VALUES ||
        !faced_recognizer_project(recognizer, matrix, 1, features, &error))
        return;
    FacedIndex *gallery = faced_index_new(info->dimensions, NULL, &error);
    FacedRule rule;
    require(gallery && faced_index_add(gallery, (FacedFaceId){0}, 1, features, &error));
    if (faced_recognizer_rule(recognizer, gallery, 0.01, &rule, &error)) {
        double score = faced_match_score(faced_evidence(1, rule.thresholds.search));
        require(rule.thresholds.search >= 0 && rule.thresholds.pair >= 0 && score >= 0 &&
                score <= 1);
    }
    faced_index_free(gallery);
}

static void run_recognizer(FacedBytes input) {
    FacedError error;
    FacedRecognizer *recognizer = faced_recognizer_load(&RECIPE, input, &error);
    if (recognizer)
        use_recognizer(recognizer);
    faced_recognizer_free(recognizer);
}

const FuzzTarget model_target = {"model", seed_model, run_model};
const FuzzTarget recognizer_target = {"recognizer", seed_recognizer, run_recognizer};
