// A vector method would lose too many dimensions to a stand-in, and needs none. Its axes are sums
// of its training faces, so it gives a stranger the features of the nearest mixture of those.
// Mixing a person's faces S from everyone else's makes a stranger of them. With K the products of
// the faces and Y their features, that gives
//
//     Y[S] - inverse(inverse(K)[S, S]) (inverse(K) Y)[S],
//
// as in the cross-validation of kernel regression. The model may still have an axis that it owes to
// that person. Under `cosine` that turns them away from everyone else, so it is left out.
#include "core/base/progress.h"
#include "core/decide/calibration_parts.h"
#include "core/subspace/methods.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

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
    size_t affordable = FACED_MIN(FACED_MAX(count / 2, FACED_FEW_FACES), SPAN_FACES);
    return FACED_MIN(FACED_MIN(count, affordable), most);
}

static bool uses_labels(const FacedTrainOptions *options) {
    return options->whiten || faced_method_find(options->method)->traits & FACED_DISCRIMINANT;
}

// One person may have nearly all of the faces.
static size_t people_among(const FacedStack *stack, size_t faces) {
    const FacedRange all = {0, stack->count};
    size_t people = 1;
    for (size_t i = 1; i < faces; i++)
        people += stack->labels[faced_spread(all, i, faces)] !=
                  stack->labels[faced_spread(all, i - 1, faces)];
    return people;
}

// Mixtures of a small part of the gallery miss the fine axes that labels and `cosine` bring out,
// and a stand-in does well with so many people.
static bool is_enough(const FacedCalibrationJob *job, size_t faces) {
    size_t count = job->stack->count;
    bool plain = job->metric == FACED_METRIC_EUCLIDEAN && !uses_labels(job->options);
    bool part = faces >= FACED_FEW_FACES && (faces >= count / 2 || (plain && faces == SPAN_FACES));
    return (faces == count || part) && people_among(job->stack, faces) >= FACED_CALIBRATION_PEOPLE;
}

// Constrained unmixing is not linear, so its features do not mix.
bool faced_has_span(const FacedCalibrationJob *job) {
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
    const FacedRange all = {0, stack->count};
    float *products = calloc(count * (count + STRIP) + 1, sizeof *products);
    if (!products)
        return faced_out_of_memory(error);
    float *strip = products + count * count;
    for (size_t first = 0; first < size; first += STRIP) {
        size_t width = FACED_MIN(STRIP, size - first);
        for (size_t i = 0; i < count; i++) {
            const float *face = faced_stack_matrix(stack, faced_spread(all, i, count));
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
    if (!faced_project_some(&plain, job->model, (FacedRange){0, job->stack->count}, span_size(job),
                            faces, error))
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
bool faced_survey_span(const FacedCalibrationJob *job, const FacedProgress *progress,
                       FacedSurveys *surveys, FacedError *error) {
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
