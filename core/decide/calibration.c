// A projection keeps the people whom it was trained on further apart than it will keep strangers,
// so their own distances would give too loose a threshold. Instead a hold-out model is trained in
// the same way on some of the people, and the others play strangers. Having learned from fewer, it
// does a little worse than the real model, which errs toward unknown.
//
// Three cases need no hold-out model: a fixed projection, a matrix method with too many faces to
// overfit them, and a vector method that leave_one_out.c can test.
#include "core/decide/calibration.h"

#include "core/decide/leave_one_out.h"
#include "core/subspace/methods.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHEAP_VALUES = 1 << 20, // of matrices, that a hold-out model learns from in milliseconds
    MAX_VALUES = 2 << 20,   // of the features that one sample compares
    SCALE_FACES = 48,       // that compare the sizes of two models' features
    AMPLE_PEOPLE = 20,
    AMPLE_OBSERVATIONS = 50 // for each entry of a projection's vectors
};
// With ample faces, seen people's distances were at most 7% too wide on the public sets.
static const float AMPLE_MARGIN = 0.92F;
// The two distributions differ in shape too, so they are compared at a rate such as thresholds use.
static const double COMPARED_RATE = 1e-3;

// The faces of the people from `first` up to `end`. Their labels still start at `first`.
static FacedStack people_between(const FacedStack *stack, size_t first, size_t end) {
    size_t before = 0, until = 0;
    for (size_t i = 0; i < stack->count; i++) {
        before += stack->labels[i] < first;
        until += stack->labels[i] < end;
    }
    return (FacedStack){stack->shape, until - before, end - first,
                        faced_stack_matrix(stack, before), stack->labels + before};
}

// A matrix method learns from every row and column of every face. With enough of those it has no
// room to overfit.
static bool has_ample_faces(const FacedStack *stack, const FacedTrainOptions *options) {
    size_t shorter = FACED_MIN(stack->shape.rows, stack->shape.columns);
    size_t longer = FACED_MAX(stack->shape.rows, stack->shape.columns);
    return faced_method_find(options->method)->keeps != FACED_KEEPS_AXES && !options->whiten &&
           stack->people >= AMPLE_PEOPLE &&
           (stack->count - stack->people) * shorter >= AMPLE_OBSERVATIONS * longer;
}

// How a projection treats strangers depends on how many dimensions it has for each person. The
// hold-out model keeps that ratio, unless it is small anyway. Each person gives `lines` vectors.
static int in_proportion(int dims, size_t people, size_t all_people, size_t lines) {
    size_t harmless = FACED_MIN((size_t)dims, FACED_MAX(people * lines / 4, 2));
    return (int)FACED_MAX(dims * (people - 1) / (all_people - 1), harmless);
}

static FacedModel *train_hold_out(const FacedCalibrationInput *input, FacedStack part,
                                  const FacedProgress *progress, FacedError *error) {
    FacedTrainOptions options = *input->options;
    const FacedMethod *method = faced_method_find(options.method);
    const FacedShape output = faced_model_output(input->model);
    const size_t people = part.people, all = input->stack->people;
    if (method->keeps != FACED_KEEPS_AXES) {
        int rows = in_proportion(output.rows, people, all, part.shape.columns);
        int columns = in_proportion(output.columns, people, all, part.shape.rows);
        options.dims[0] = method->keeps == FACED_KEEPS_BOTH ? rows : columns;
        options.dims[1] = method->keeps == FACED_KEEPS_BOTH ? columns : 0;
    } else {
        // Without `dims`, `alpha` and `lda` already follow the size of the gallery.
        if (options.dims[0] || !(options.alpha > 0 || method->traits & FACED_DISCRIMINANT))
            options.dims[0] = in_proportion(output.rows, people, all, 1);
        options.pca_dims = in_proportion(options.pca_dims, people, all, 1);
    }
    uint32_t *labels = malloc((part.count + 1) * sizeof *labels);
    if (!labels) {
        (void)faced_out_of_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < part.count; i++)
        labels[i] = part.labels[i] - part.labels[0];
    part.labels = labels;
    FacedModel *model = faced_model_train(&part, &options, progress, error);
    // Repeated images give fewer dimensions than their number promises.
    while (!model && !strcmp(error->code, "too_many_dims") && options.dims[0] > 1) {
        options.dims[0] /= 2;
        options.pca_dims /= 2;
        model = faced_model_train(&part, &options, progress, error);
    }
    free(labels);
    return model;
}

static bool project(const FacedCalibrationInput *input, const FacedModel *model,
                    const FacedStack *stack, size_t most, FacedFaces *faces, FacedError *error) {
    return faced_faces_project(faces, model, input->recipe->metric, stack, most, input->pool,
                               error);
}

// The total variance of a model's features, over a few of the faces.
static bool find_variance(const FacedCalibrationInput *input, const FacedModel *model,
                          const FacedStack *stack, double *variance, FacedError *error) {
    FacedFaces faces;
    const bool ok = project(input, model, stack, SCALE_FACES, &faces, error);
    double total = 0;
    for (size_t j = 0; ok && j < faces.dimensions; j++) {
        double sum = 0, squares = 0;
        for (size_t i = 0; i < faces.count; i++) {
            double value = (double)faces.features[i * faces.dimensions + j] - faces.features[j];
            sum += value;
            squares += value * value;
        }
        total += squares - sum * sum / (double)faces.count;
    }
    *variance = ok ? total / (double)faces.count : 0;
    faced_faces_free(&faces);
    return ok;
}

// Trains on the people from `first` up to `end`, who are the first or the last, and holds out the
// rest. It samples at most `most` faces of either part.
static bool sample_fold(const FacedCalibrationInput *input, size_t first, size_t end, size_t most,
                        const FacedProgress *progress, FacedImpostorSample *seen,
                        FacedImpostorSample *unseen, FacedError *error) {
    const FacedStack *stack = input->stack, trained = people_between(stack, first, end);
    const FacedStack held_out =
        first ? people_between(stack, 0, first) : people_between(stack, end, stack->people);
    FacedModel *model = train_hold_out(input, trained, progress, error);
    bool ok = model;
    // The two models' features differ in size. People whom both have seen show by how much.
    double real = 1, own = 1;
    if (ok && input->recipe->metric != FACED_METRIC_COSINE)
        ok = find_variance(input, input->model, &trained, &real, error) &&
             find_variance(input, model, &trained, &own, error);
    const float scale = own > 0 ? (float)sqrt(real / own) : 0;
    FacedFaces gallery = {0}, probes = {0};
    ok = ok && project(input, model, &trained, most, &gallery, error) &&
         project(input, model, &held_out, most, &probes, error) &&
         faced_impostor_sample_add(seen, &probes, &gallery, scale, error) &&
         faced_impostor_sample_add(unseen, &probes, &probes, scale, error);
    faced_faces_free(&gallery);
    faced_faces_free(&probes);
    faced_model_free(model);
    return ok;
}

static bool sample_impostors(const FacedCalibrationInput *input, const FacedProgress *progress,
                             FacedImpostorSample *seen, FacedImpostorSample *unseen,
                             FacedError *error) {
    const FacedStack *stack = input->stack;
    // How many faces the samples may take in all.
    size_t affordable = input->thorough ? FACED_MAX_SAMPLE_PEOPLE : stack->count / 8;
    size_t fitting = MAX_VALUES / faced_shape_size(faced_model_output(input->model));
    size_t most = FACED_MIN(FACED_MAX(affordable, FACED_FEW_FACES),
                            FACED_MIN(fitting, FACED_MAX_SAMPLE_PEOPLE));

    const bool fixed = !input->options->method[0];
    if (fixed || has_ample_faces(stack, input->options)) {
        FacedFaces faces;
        bool ok = project(input, input->model, stack, most, &faces, error) &&
                  faced_impostor_sample_add(seen, &faces, &faces, fixed ? 1 : AMPLE_MARGIN, error);
        faced_faces_free(&faces);
        return ok;
    }
    if (faced_can_leave_one_out(input))
        return faced_leave_one_out(input, progress, seen, unseen, error);
    const size_t people = stack->people;
    if (input->thorough || stack->count * faced_shape_size(stack->shape) <= CHEAP_VALUES) {
        // Two folds: the last third of the people is held out, and then the first.
        FacedStage stage;
        return sample_fold(input, 0, people - people / 3, most / 4,
                           faced_stage(&stage, progress, 0, 0.5), seen, unseen, error) &&
               sample_fold(input, people / 3, people, most / 4,
                           faced_stage(&stage, progress, 0.5, 1), seen, unseen, error);
    }
    // One fold, trained on half of a small gallery or a quarter of a large one.
    const size_t trained = FACED_MIN(people / 2, FACED_MAX(people / 4, AMPLE_PEOPLE));
    return sample_fold(input, 0, trained, most / 2, progress, seen, unseen, error);
}

bool faced_calibrate(const FacedCalibrationInput *input, const FacedProgress *progress,
                     FacedCalibration *calibration, FacedError *error) {
    *calibration = (FacedCalibration){0};
    if (input->stack->people < FACED_CALIBRATION_PEOPLE)
        return true;
    FacedImpostorSample seen = {0}, unseen = {0};
    FacedImpostors of_unseen;
    bool ok = sample_impostors(input, progress, &seen, &unseen, error) &&
              faced_impostors_fit(&seen, input->usual_slope, &calibration->impostors, error) &&
              faced_impostors_fit(&unseen, input->usual_slope, &of_unseen, error);
    if (ok) {
        double to_seen = faced_impostors_quantile(&calibration->impostors, COMPARED_RATE);
        double to_unseen = faced_impostors_quantile(&of_unseen, COMPARED_RATE);
        calibration->unseen_scale =
            unseen.probes && to_seen > 0 ? (float)fmin(to_unseen / to_seen, 1) : 1;
    }
    free(seen.comparisons);
    free(unseen.comparisons);
    return ok || error->kind == FACED_UNUSABLE;
}
