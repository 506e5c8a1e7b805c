// A projection keeps the people whom it learned from further apart than it will keep strangers.
// So a stand-in is trained in the same way on some of the people, and the others play strangers.
// Having learned from fewer, the stand-in does a little worse than the model, which errs toward
// unknown.
//
// A vector method would lose too many dimensions that way, and needs no stand-in. Its axes are sums
// of its training faces, so it gives a stranger the features of the nearest mixture of those.
// Mixing a person's faces S from everyone else's makes a stranger of them. With K the products of
// the faces and Y their features, that gives
//
//     Y[S] - inverse(inverse(K)[S, S]) (inverse(K) Y)[S],
//
// as in the cross-validation of kernel regression. The model may still have an axis that it owes to
// that person. Under `cosine` that turns them away from everyone else, so it is left out.
#include "core/decide/calibration.h"

#include "core/base/progress.h"
#include "core/subspace/methods.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FEW_FACES = 128,         // cost too little to be worth thinning
    CHEAP_VALUES = 1 << 20,  // of matrices, that a stand-in learns from in milliseconds
    MAX_VALUES = 2 << 20,    // of the features that one survey compares
    SCALE_FACES = 48,        // that compare the sizes of two models' features
    STEADY_PEOPLE = 20,      // see is_steady()
    STEADY_OBSERVATIONS = 50 // for each entry of a projection's vectors
};
// The most that a steady model flattered its own people on the public sets was 7%.
static const double STEADY_MARGIN = 0.92;

enum {
    SPAN_FACES = 256, // the most that are mixed
    SPAN_VALUES = 4,  // that a face needs, for each face that is mixed
    SPAN_DIMS = 6,    // with fewer, no axis is one person's own
    SPAN_PAIRS = 512, // of newcomers, that any gallery can afford
};
// As multiples of the faces' variance. The offset makes a mixture's weights add up to 1. The ridge
// keeps it from rebuilding a person out of faint differences between the others.
static const double SPAN_OFFSET = 1e3, SPAN_RIDGE = 0.02;
// Held-out people stay a little further off than true strangers did on the public sets.
static const double PLAIN_MARGIN = 0.98, LABELLED_MARGIN = 0.95, COSINE_MARGIN = 0.91;

// The faces from `first` up to `end` in the job's stack.
typedef struct {
    size_t first, end;
} Range;

static Range faces_of(const FacedStack *stack, size_t first_person, size_t end_person) {
    Range range = {0, 0};
    for (size_t i = 0; i < stack->count; i++) {
        range.first += stack->labels[i] < first_person;
        range.end += stack->labels[i] < end_person;
    }
    return range;
}

// The position of face `index` among `count` that are spread evenly over the range.
static size_t spread(Range range, size_t index, size_t count) {
    return range.first + index * (range.end - range.first) / count;
}

typedef struct {
    const FacedCalibrationJob *job;
    const FacedModel *model;
    Range range;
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
        size_t position = spread(work->range, first + i, faces->count);
        memcpy(batch + i * size, faced_stack_matrix(stack, position), size * sizeof *batch);
        faces->people[first + i] = stack->labels[position];
    }
    bool ok = faced_project_features(work->model, work->job->metric, batch, count, NULL,
                                     faces->features + first * faces->dimensions, error);
    free(batch);
    return ok;
}

// Projects at most `most` faces, spread evenly over the range. The caller frees them in any case.
static bool project_some(const FacedCalibrationJob *job, const FacedModel *model, Range range,
                         size_t most, FacedFaces *faces, FacedError *error) {
    size_t count = FACED_MIN(most, range.end - range.first);
    return faced_faces_allocate(faces, count, faced_shape_size(faced_model_output(model)), error) &&
           faced_crew_try(job->crew, faced_divide_up(count, FACED_MODEL_BATCH), project_batch,
                          &(Sampling){job, model, range, faces}, error);
}

// How many faces one survey may take in all.
static size_t survey_size(const FacedCalibrationJob *job) {
    size_t affordable = job->thorough ? FACED_SURVEY_PEOPLE : job->stack->count / 8;
    size_t fitting = MAX_VALUES / faced_shape_size(faced_model_output(job->model));
    return FACED_MIN(FACED_MAX(affordable, FEW_FACES), FACED_MIN(fitting, FACED_SURVEY_PEOPLE));
}

static bool survey_own_people(const FacedCalibrationJob *job, double scale, FacedSurvey *survey,
                              FacedError *error) {
    FacedFaces faces = {0};
    bool ok = project_some(job, job->model, (Range){0, job->stack->count}, survey_size(job), &faces,
                           error) &&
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

static FacedModel *train_stand_in(const FacedCalibrationJob *job, Range range,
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
static bool find_scale(const FacedCalibrationJob *job, const FacedModel *stand_in, Range learned,
                       double *scale, FacedError *error) {
    *scale = 1;
    if (job->metric == FACED_METRIC_COSINE)
        return true;
    FacedFaces real = {0}, standing = {0};
    bool ok = project_some(job, job->model, learned, SCALE_FACES, &real, error) &&
              project_some(job, stand_in, learned, SCALE_FACES, &standing, error);
    double radius = ok ? mean_squared_radius(&standing) : 0;
    *scale = radius > 0 ? sqrt(mean_squared_radius(&real) / radius) : 0;
    faced_faces_free(&real);
    faced_faces_free(&standing);
    return ok;
}

// Strangers against the people whom a model learned from, and against each other.
typedef struct {
    FacedSurvey learned, newcomers;
} Surveys;

static bool survey_fold(const FacedCalibrationJob *job, Range learned, Range held_out, size_t most,
                        const FacedProgress *progress, Surveys *surveys, FacedError *error) {
    FacedModel *stand_in = train_stand_in(job, learned, progress, error);
    FacedFaces gallery = {0}, probes = {0};
    double scale;
    bool ok = stand_in && find_scale(job, stand_in, learned, &scale, error) &&
              project_some(job, stand_in, learned, most, &gallery, error) &&
              project_some(job, stand_in, held_out, most, &probes, error) &&
              faced_survey_add(&surveys->learned, &probes, &gallery, scale, error) &&
              faced_survey_add(&surveys->newcomers, &probes, &probes, scale, error);
    faced_faces_free(&gallery);
    faced_faces_free(&probes);
    faced_model_free(stand_in);
    return ok;
}

// Holds out the last third of the people, and then the first.
static bool survey_twice(const FacedCalibrationJob *job, const FacedProgress *progress,
                         Surveys *surveys, FacedError *error) {
    const FacedStack *stack = job->stack;
    size_t people = stack->people, third = people / 3, most = survey_size(job) / 4;
    Range middle = faces_of(stack, third, people - third);
    FacedStage first, second;
    return survey_fold(job, (Range){0, middle.end}, (Range){middle.end, stack->count}, most,
                       faced_stage(&first, progress, 0, 0.5), surveys, error) &&
           survey_fold(job, (Range){middle.first, stack->count}, (Range){0, middle.first}, most,
                       faced_stage(&second, progress, 0.5, 1), surveys, error);
}

// Learns from half of a small gallery, and from a quarter of a large one.
static bool survey_once(const FacedCalibrationJob *job, const FacedProgress *progress,
                        Surveys *surveys, FacedError *error) {
    const FacedStack *stack = job->stack;
    size_t people = FACED_MIN(stack->people / 2, FACED_MAX(stack->people / 4, STEADY_PEOPLE));
    Range learned = faces_of(stack, 0, people);
    return survey_fold(job, learned, (Range){learned.end, stack->count}, survey_size(job) / 2,
                       progress, surveys, error);
}

// The faces of a vector method, ready to be held out. Owns its arrays.
typedef struct {
    FacedFaces faces; // Y, before the metric
    FacedMetric metric;
    size_t people, starts[SPAN_FACES + 1]; // where each person's faces begin
    double *inverse;                       // of K, in the lower triangle
    double *weights;                       // inverse(K) Y, by column
    double *own_axes;                      // one for each person under `cosine`, else NULL
} Span;

// Faces of few values are all mixtures of each other, so holding one out would change nothing.
static size_t span_size(const FacedCalibrationJob *job) {
    size_t count = job->stack->count, most = faced_shape_size(job->stack->shape) / SPAN_VALUES;
    size_t affordable = FACED_MIN(FACED_MAX(count / 2, FEW_FACES), SPAN_FACES);
    return FACED_MIN(FACED_MIN(count, affordable), most);
}

static bool uses_labels(const FacedTrainOptions *options) {
    return options->whiten || faced_method_find(options->method)->traits & FACED_DISCRIMINANT;
}

// One person may have nearly all of the faces.
static size_t people_among(const FacedStack *stack, size_t faces) {
    const Range all = {0, stack->count};
    size_t people = 1;
    for (size_t i = 1; i < faces; i++)
        people += stack->labels[spread(all, i, faces)] != stack->labels[spread(all, i - 1, faces)];
    return people;
}

// Mixtures of a small part of the gallery miss the fine axes that labels and `cosine` bring out,
// and a stand-in does well with so many people.
static bool is_enough(const FacedCalibrationJob *job, size_t faces) {
    size_t count = job->stack->count;
    bool plain = job->metric == FACED_METRIC_EUCLIDEAN && !uses_labels(job->options);
    bool part = faces >= FEW_FACES && (faces >= count / 2 || (plain && faces == SPAN_FACES));
    return (faces == count || part) && people_among(job->stack, faces) >= FACED_CALIBRATION_PEOPLE;
}

// Constrained unmixing is not linear, so its features do not mix.
static bool has_span(const FacedCalibrationJob *job) {
    size_t dimensions = faced_shape_size(faced_model_output(job->model)), faces = span_size(job);
    return job->mixable && faced_method_find(job->options->method)->keeps == FACED_KEEPS_AXES &&
           job->options->unmixing == FACED_UNMIXING_PINV && dimensions >= SPAN_DIMS &&
           dimensions <= faces && is_enough(job, faces);
}

// Fills the lower triangle of K for `count` faces, a strip of their values at a time.
static bool multiply_faces(const FacedStack *stack, size_t count, double *kernel,
                           FacedError *error) {
    enum { STRIP = 256 };
    const size_t size = faced_shape_size(stack->shape);
    const Range all = {0, stack->count};
    float *products = calloc(count * (count + STRIP), sizeof *products);
    if (!products)
        return faced_out_of_memory(error);
    float *strip = products + count * count;
    for (size_t first = 0; first < size; first += STRIP) {
        size_t width = FACED_MIN(STRIP, size - first);
        for (size_t i = 0; i < count; i++) {
            const float *face = faced_stack_matrix(stack, spread(all, i, count));
            for (size_t j = 0; j < width; j++)
                strip[i * width + j] = face[first + j] - stack->matrices[first + j];
        }
        cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, count, width, 1, strip, width, 1,
                    products, count);
    }
    // The variance does not depend on which face served as the origin.
    double variance = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            variance += (double)products[i * count + i] + products[j * count + j] -
                        2.0 * products[i * count + j];
    variance /= (double)(count * count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            kernel[i * count + j] =
                products[i * count + j] + variance * (SPAN_OFFSET + (i == j ? SPAN_RIDGE : 0));
    free(products);
    return true;
}

static bool check_solved(int status, FacedError *error) {
    return !status || faced_fail(error, FACED_UNUSABLE, "too_few_faces",
                                 "The faces hardly differ. Enrol others.");
}

// Replaces a lower triangle by its Cholesky factor, and each of `count` vectors by its solution.
static bool solve(double *matrix, int order, double *vectors, int count, FacedError *error) {
    return check_solved(
        LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'U', order, count, matrix, order, vectors, order),
        error);
}

static bool find_weights(const FacedStack *stack, Span *span, FacedError *error) {
    const size_t count = span->faces.count, dimensions = span->faces.dimensions;
    span->inverse = malloc((count * count + 1) * sizeof(double));
    span->weights = malloc((dimensions * count + 1) * sizeof(double));
    if (!span->inverse || !span->weights)
        return faced_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        for (size_t q = 0; q < dimensions; q++)
            span->weights[q * count + i] = span->faces.features[i * dimensions + q];
    return multiply_faces(stack, count, span->inverse, error) &&
           solve(span->inverse, count, span->weights, dimensions, error) &&
           check_solved(LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', count, span->inverse, count),
                        error);
}

// A person stands out most along inverse(Y'Y) times the sum of their features.
static bool find_own_axes(Span *span, FacedError *error) {
    const size_t dimensions = span->faces.dimensions;
    span->own_axes = calloc((span->people + dimensions) * dimensions, sizeof(double));
    if (!span->own_axes)
        return faced_out_of_memory(error);
    double *scatter = span->own_axes + span->people * dimensions, trace = 0;
    for (size_t person = 0; person < span->people; person++)
        for (size_t i = span->starts[person]; i < span->starts[person + 1]; i++) {
            const float *features = span->faces.features + i * dimensions;
            for (size_t q = 0; q < dimensions; q++) {
                span->own_axes[person * dimensions + q] += features[q];
                trace += (double)features[q] * features[q];
                for (size_t r = 0; r <= q; r++)
                    scatter[q * dimensions + r] += (double)features[q] * features[r];
            }
        }
    for (size_t q = 0; q < dimensions; q++)
        scatter[q * dimensions + q] += trace * FLT_EPSILON;
    return solve(scatter, dimensions, span->own_axes, span->people, error);
}

// The caller frees the span's arrays in any case.
static bool find_span(const FacedCalibrationJob *job, Span *span, FacedError *error) {
    FacedCalibrationJob plain = *job;
    plain.metric = FACED_METRIC_EUCLIDEAN;
    FacedFaces *faces = &span->faces;
    if (!project_some(&plain, job->model, (Range){0, job->stack->count}, span_size(job), faces,
                      error))
        return false;
    for (size_t i = 0; i < faces->count; i++)
        if (!i || faces->people[i] != faces->people[i - 1])
            span->starts[span->people++] = i;
    span->starts[span->people] = faces->count;
    return find_weights(job->stack, span, error) &&
           (job->metric != FACED_METRIC_COSINE || find_own_axes(span, error));
}

static void drop_own_axis(const Span *span, size_t person, float *features) {
    const size_t dimensions = span->faces.dimensions;
    const double *axis = span->own_axes + person * dimensions;
    double along = 0, squared = DBL_MIN;
    for (size_t q = 0; q < dimensions; q++) {
        along += axis[q] * features[q];
        squared += axis[q] * axis[q];
    }
    along /= squared;
    for (size_t q = 0; q < dimensions; q++)
        features[q] -= (float)(along * axis[q]);
}

// One or two of a span's people, in order.
typedef struct {
    size_t count, people[2];
} Absent;

// Takes the axes of the absent people out of one face's features, and applies the metric.
static bool finish_face(const Span *span, Absent absent, float *features, FacedError *error) {
    for (size_t i = 0; span->own_axes && i < absent.count; i++)
        drop_own_axis(span, absent.people[i], features);
    return faced_apply_metric(span->metric, features, span->faces.dimensions, error);
}

// Gives the absent people's faces the features that strangers with those faces would have.
// `faces` has room for all of the span's.
static bool hold_out(const Span *span, Absent absent, FacedFaces *faces, FacedError *error) {
    const size_t all = span->faces.count, dimensions = span->faces.dimensions;
    size_t rows[SPAN_FACES], count = 0;
    for (size_t i = 0; i < absent.count; i++)
        for (size_t row = span->starts[absent.people[i]]; row < span->starts[absent.people[i] + 1];)
            rows[count++] = row++;
    double *block = malloc((count * (count + dimensions) + 1) * sizeof *block);
    if (!block)
        return faced_out_of_memory(error);
    double *unmixed = block + count * count;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j <= i; j++)
            block[i * count + j] = span->inverse[rows[i] * all + rows[j]];
        for (size_t q = 0; q < dimensions; q++)
            unmixed[q * count + i] = span->weights[q * all + rows[i]];
    }
    bool ok = solve(block, count, unmixed, dimensions, error);
    faces->count = count;
    for (size_t i = 0; ok && i < count; i++) {
        const float *learned = span->faces.features + rows[i] * dimensions;
        float *features = faces->features + i * dimensions;
        for (size_t q = 0; q < dimensions; q++)
            features[q] = (float)(learned[q] - unmixed[q * count + i]);
        faces->people[i] = span->faces.people[rows[i]];
        ok = finish_face(span, absent, features, error);
    }
    free(block);
    return ok;
}

// The faces of all but one person. `faces` has room for all of the span's.
static bool keep_others(const Span *span, size_t person, FacedFaces *faces, FacedError *error) {
    const size_t dimensions = span->faces.dimensions;
    bool ok = true;
    faces->count = 0;
    for (size_t i = 0; ok && i < span->faces.count; i++) {
        if (i >= span->starts[person] && i < span->starts[person + 1])
            continue;
        float *features = faces->features + faces->count * dimensions;
        memcpy(features, span->faces.features + i * dimensions, dimensions * sizeof *features);
        faces->people[faces->count++] = span->faces.people[i];
        ok = finish_face(span, (Absent){1, {person}}, features, error);
    }
    return ok;
}

static double span_margin(const FacedCalibrationJob *job) {
    if (job->metric == FACED_METRIC_COSINE)
        return COSINE_MARGIN;
    return uses_labels(job->options) ? LABELLED_MARGIN : PLAIN_MARGIN;
}

// Holds out each person against all others. Newcomers are held out in pairs, as neither of them is
// mixed from the other.
static bool survey_span(const FacedCalibrationJob *job, const FacedProgress *progress,
                        Surveys *surveys, FacedError *error) {
    const double margin = span_margin(job);
    Span span = {.metric = job->metric};
    FacedFaces probes = {0}, gallery = {0};
    bool ok = find_span(job, &span, error) &&
              faced_faces_allocate(&probes, span.faces.count, span.faces.dimensions, error) &&
              faced_faces_allocate(&gallery, span.faces.count, span.faces.dimensions, error);
    for (size_t a = 0; ok && a < span.people; a++) {
        ok = faced_progress_report(progress, (double)a / (double)span.people, error) &&
             hold_out(&span, (Absent){1, {a}}, &probes, error) &&
             keep_others(&span, a, &gallery, error) &&
             faced_survey_add(&surveys->learned, &probes, &gallery, margin, error);
        size_t partners = FACED_MAX(job->stack->count, SPAN_PAIRS) / span.people;
        for (size_t b = a + 1; ok && b < span.people && b <= a + partners; b++)
            ok = hold_out(&span, (Absent){2, {a, b}}, &probes, error) &&
                 faced_survey_add(&surveys->newcomers, &probes, &probes, margin, error);
    }
    faced_faces_free(&probes);
    faced_faces_free(&gallery);
    faced_faces_free(&span.faces);
    free(span.inverse);
    free(span.weights);
    free(span.own_axes);
    return ok;
}

static bool run_surveys(const FacedCalibrationJob *job, const FacedProgress *progress,
                        Surveys *surveys, FacedError *error) {
    if (!job->options->method[0])
        return survey_own_people(job, 1, &surveys->learned, error);
    if (is_steady(job))
        return survey_own_people(job, STEADY_MARGIN, &surveys->learned, error);
    if (has_span(job))
        return survey_span(job, progress, surveys, error);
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
    Surveys surveys = {0};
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
