// A projection keeps the people whom it learned from further apart than it will keep strangers.
// So a stand-in is trained in the same way on some of the people, and the others play strangers.
// Having learned from fewer, the stand-in does a little worse than the model, which errs toward
// unknown. span.c has a way without a stand-in, for vector methods.
#include "core/base/progress.h"
#include "core/decide/calibration_parts.h"
#include "core/subspace/methods.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHEAP_VALUES = 1 << 20,  // of matrices, that a stand-in learns from in milliseconds
    MAX_VALUES = 2 << 20,    // of the features that one survey compares
    SCALE_FACES = 48,        // that compare the sizes of two models' features
    STEADY_PEOPLE = 20,      // see is_steady()
    STEADY_OBSERVATIONS = 50 // for each entry of a projection's vectors
};
// The most that a steady model flattered its own people on the public sets was 7%.
static const double STEADY_MARGIN = 0.92;

static FacedRange faces_of(const FacedStack *stack, size_t first_person, size_t end_person) {
    FacedRange range = {0, 0};
    for (size_t i = 0; i < stack->count; i++) {
        range.first += stack->labels[i] < first_person;
        range.end += stack->labels[i] < end_person;
    }
    return range;
}

typedef struct {
    const FacedCalibrationJob *job;
    const FacedModel *model;
    FacedRange range;
    FacedFaces *faces;
} Sampling;

static bool project_batch(void *context, size_t index, FacedError *error) {
    const Sampling *work = context;
    const FacedStack *stack = work->job->stack;
    FacedFaces *faces = work->faces;
    const size_t size = faced_shape_size(stack->shape);
    const size_t first = index * FACED_MODEL_BATCH,
                 count = FACED_MIN(FACED_MODEL_BATCH, faces->count - first);
    float *batch = malloc(count * size * sizeof *batch);
    if (!batch)
        return faced_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        size_t position = faced_spread(work->range, first + i, faces->count);
        memcpy(batch + i * size, faced_stack_matrix(stack, position), size * sizeof *batch);
        faces->people[first + i] = stack->labels[position];
    }
    bool ok = faced_project_features(work->model, work->job->metric, batch, count, NULL,
                                     faces->features + first * faces->dimensions, error);
    free(batch);
    return ok;
}

bool faced_project_some(const FacedCalibrationJob *job, const FacedModel *model, FacedRange range,
                        size_t most, FacedFaces *faces, FacedError *error) {
    size_t count = FACED_MIN(most, range.end - range.first);
    return faced_faces_allocate(faces, count, faced_shape_size(faced_model_output(model)), error) &&
           faced_pool_try(job->pool, faced_divide_up(count, FACED_MODEL_BATCH), project_batch,
                          &(Sampling){job, model, range, faces}, error);
}

// How many faces one survey may take in all.
static size_t survey_size(const FacedCalibrationJob *job) {
    size_t affordable = job->thorough ? FACED_SURVEY_PEOPLE : job->stack->count / 8;
    size_t fitting = MAX_VALUES / faced_shape_size(faced_model_output(job->model));
    return FACED_MIN(FACED_MAX(affordable, FACED_FEW_FACES),
                     FACED_MIN(fitting, FACED_SURVEY_PEOPLE));
}

static bool survey_own_people(const FacedCalibrationJob *job, double scale, FacedSurvey *survey,
                              FacedError *error) {
    FacedFaces faces = {0};
    bool ok = faced_project_some(job, job->model, (FacedRange){0, job->stack->count},
                                 survey_size(job), &faces, error) &&
              faced_survey_add(survey, &faces, &faces, scale, error);
    faced_faces_free(&faces);
    return ok;
}

// A matrix method learns from every row and column of every face. With enough of those it has no
// room to fit its own people, and needs no stand-in.
static bool is_steady(const FacedCalibrationJob *job) {
    const FacedStack *stack = job->stack;
    size_t shorter = FACED_MIN(stack->shape.rows, stack->shape.columns);
    size_t longer = FACED_MAX(stack->shape.rows, stack->shape.columns);
    return faced_method_find(job->options->method)->keeps != FACED_KEEPS_AXES &&
           !job->options->whiten && stack->people >= STEADY_PEOPLE &&
           (stack->count - stack->people) * shorter >= STEADY_OBSERVATIONS * longer;
}

// How a projection treats strangers depends on how many dimensions it has for each person. The
// stand-in keeps that ratio, unless it is small anyway. Each person gives `lines` vectors.
static int in_proportion(int dims, size_t people, size_t all_people, size_t lines) {
    size_t harmless = FACED_MIN((size_t)dims, FACED_MAX(people * lines / 4, 2));
    return (int)FACED_MAX(dims * (people - 1) / (all_people - 1), harmless);
}

static FacedTrainOptions options_for(const FacedCalibrationJob *job, size_t people) {
    FacedTrainOptions options = *job->options;
    const FacedMethod *method = faced_method_find(options.method);
    FacedShape input = job->stack->shape, output = faced_model_output(job->model);
    size_t all = job->stack->people;
    if (method->keeps != FACED_KEEPS_AXES) {
        int columns = in_proportion(output.columns, people, all, input.rows);
        bool both = method->keeps == FACED_KEEPS_BOTH;
        options.dims[0] = both ? in_proportion(output.rows, people, all, input.columns) : columns;
        options.dims[1] = both ? columns : 0;
        return options;
    }
    // `alpha` and `lda` left to choose already follow the size of the gallery.
    if (options.dims[0] || !(options.alpha > 0 || method->traits & FACED_DISCRIMINANT))
        options.dims[0] = in_proportion(output.rows, people, all, 1);
    options.pca_dims = in_proportion(options.pca_dims, people, all, 1);
    return options;
}

static FacedModel *train_stand_in(const FacedCalibrationJob *job, FacedRange range,
                                  const FacedProgress *progress, FacedError *error) {
    size_t count = range.end - range.first;
    uint32_t *labels = malloc((count + 1) * sizeof *labels);
    if (!labels) {
        (void)faced_out_of_memory(error);
        return NULL;
    }
    FacedStack part = {job->stack->shape, count, 0, faced_stack_matrix(job->stack, range.first),
                       labels};
    for (size_t i = 0; i < count; i++) {
        labels[i] = job->stack->labels[range.first + i] - job->stack->labels[range.first];
        part.people = labels[i] + 1;
    }
    FacedTrainOptions options = options_for(job, part.people);
    FacedModel *model = faced_model_train(&part, &options, progress, error);
    // Repeated images span less than their number promises.
    while (!model && !strcmp(error->code, "too_many_dims") && options.dims[0] > 1) {
        options.dims[0] /= 2;
        options.pca_dims /= 2;
        model = faced_model_train(&part, &options, progress, error);
    }
    free(labels);
    return model;
}

static double mean_squared_radius(const FacedFaces *faces) {
    double total = 0;
    for (size_t j = 0; j < faces->dimensions; j++) {
        double sum = 0, squares = 0;
        for (size_t i = 0; i < faces->count; i++) {
            double value = (double)faces->features[i * faces->dimensions + j] - faces->features[j];
            sum += value;
            squares += value * value;
        }
        total += squares - sum * sum / (double)faces->count;
    }
    return total / (double)faces->count;
}

// What turns the stand-in's distances into the model's, judged by people whom both learned from.
static bool find_scale(const FacedCalibrationJob *job, const FacedModel *stand_in,
                       FacedRange learned, double *scale, FacedError *error) {
    *scale = 1;
    if (job->metric == FACED_METRIC_COSINE)
        return true;
    FacedFaces real = {0}, standing = {0};
    bool ok = faced_project_some(job, job->model, learned, SCALE_FACES, &real, error) &&
              faced_project_some(job, stand_in, learned, SCALE_FACES, &standing, error);
    double radius = ok ? mean_squared_radius(&standing) : 0;
    *scale = radius > 0 ? sqrt(mean_squared_radius(&real) / radius) : 0;
    faced_faces_free(&real);
    faced_faces_free(&standing);
    return ok;
}

static bool survey_fold(const FacedCalibrationJob *job, FacedRange learned, FacedRange held_out,
                        size_t most, const FacedProgress *progress, FacedSurveys *surveys,
                        FacedError *error) {
    FacedModel *stand_in = train_stand_in(job, learned, progress, error);
    FacedFaces gallery = {0}, probes = {0};
    double scale;
    bool ok = stand_in && find_scale(job, stand_in, learned, &scale, error) &&
              faced_project_some(job, stand_in, learned, most, &gallery, error) &&
              faced_project_some(job, stand_in, held_out, most, &probes, error) &&
              faced_survey_add(&surveys->learned, &probes, &gallery, scale, error) &&
              faced_survey_add(&surveys->newcomers, &probes, &probes, scale, error);
    faced_faces_free(&gallery);
    faced_faces_free(&probes);
    faced_model_free(stand_in);
    return ok;
}

// Holds out the last third of the people, and then the first.
static bool survey_twice(const FacedCalibrationJob *job, const FacedProgress *progress,
                         FacedSurveys *surveys, FacedError *error) {
    const FacedStack *stack = job->stack;
    size_t people = stack->people, third = people / 3, most = survey_size(job) / 4;
    FacedRange middle = faces_of(stack, third, people - third);
    FacedStage first, second;
    return survey_fold(job, (FacedRange){0, middle.end}, (FacedRange){middle.end, stack->count},
                       most, faced_stage(&first, progress, 0, 0.5), surveys, error) &&
           survey_fold(job, (FacedRange){middle.first, stack->count}, (FacedRange){0, middle.first},
                       most, faced_stage(&second, progress, 0.5, 1), surveys, error);
}

// Learns from half of a small gallery, and from a quarter of a large one.
static bool survey_once(const FacedCalibrationJob *job, const FacedProgress *progress,
                        FacedSurveys *surveys, FacedError *error) {
    const FacedStack *stack = job->stack;
    size_t people = FACED_MIN(stack->people / 2, FACED_MAX(stack->people / 4, STEADY_PEOPLE));
    FacedRange learned = faces_of(stack, 0, people);
    return survey_fold(job, learned, (FacedRange){learned.end, stack->count}, survey_size(job) / 2,
                       progress, surveys, error);
}

static bool run_surveys(const FacedCalibrationJob *job, const FacedProgress *progress,
                        FacedSurveys *surveys, FacedError *error) {
    if (!job->options->method[0])
        return survey_own_people(job, 1, &surveys->learned, error);
    if (is_steady(job))
        return survey_own_people(job, STEADY_MARGIN, &surveys->learned, error);
    if (faced_has_span(job))
        return faced_survey_span(job, progress, surveys, error);
    bool cheap = job->stack->count * faced_shape_size(job->stack->shape) <= CHEAP_VALUES;
    return (job->thorough || cheap ? survey_twice : survey_once)(job, progress, surveys, error);
}

// The tails differ in shape too, so they are compared at a rate such as thresholds use.
static float tail_ratio(const FacedTail *newcomers, const FacedTail *learned) {
    const double rate = 1e-3;
    double usual = faced_tail_distance(learned, rate);
    return usual > 0 ? (float)fmin(faced_tail_distance(newcomers, rate) / usual, 1) : 1;
}

bool faced_calibrate(const FacedCalibrationJob *job, const FacedProgress *progress,
                     FacedCalibration *calibration, FacedError *error) {
    *calibration = (FacedCalibration){0};
    if (job->stack->people < FACED_CALIBRATION_PEOPLE)
        return true;
    FacedSurveys surveys = {0};
    FacedStrangers newcomers;
    bool ok =
        run_surveys(job, progress, &surveys, error) &&
        faced_strangers_fit(&surveys.learned, job->usual_spread, &calibration->strangers, error) &&
        faced_strangers_fit(&surveys.newcomers, job->usual_spread, &newcomers, error);
    if (ok)
        calibration->newcomer_scale =
            surveys.newcomers.probes ? tail_ratio(&newcomers.tail, &calibration->strangers.tail)
                                     : 1;
    faced_survey_free(&surveys.learned);
    faced_survey_free(&surveys.newcomers);
    return ok || error->kind == FACED_UNUSABLE;
}
