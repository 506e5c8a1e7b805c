// Leave-one-person-out cross-validation of a vector method, in closed form.
//
// Such a method has about as many dimensions as it has faces or people, so a hold-out model would
// lose too many. But its axes are sums of its training faces, so it gives a stranger the features
// of the nearest linear mixture of those. Rebuilding a person's faces S from everyone else's thus
// makes a stranger of them. With K the Gram matrix of the faces and Y their features, that gives
//
//     Y[S] - inverse(inverse(K)[S, S]) (inverse(K) Y)[S],
//
// as in the cross-validation of kernel ridge regression. The model may still have an axis that it
// owes to that person. Under `cosine` that turns them away from everyone else, so it is removed.
#include "core/decide/leave_one_out.h"

#include "core/subspace/methods.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FACES = 256,     // that are mixed
    VALUES_PER_FACE = 4, // that a matrix needs, for each face that is mixed
    MIN_DIMENSIONS = 6,  // with fewer, no axis is one person's own
    CHEAP_PAIRS = 512,   // of people, that any gallery can afford to leave out
};
// Added to K, as multiples of the faces' variance. The offset makes a mixture's weights add up to
// 1. The ridge keeps it from rebuilding a person out of faint differences between the others.
static const double OFFSET = 1e3, RIDGE = 0.02;
// On the public sets, people left out stay this much further off than true strangers.
static const float PLAIN_MARGIN = 0.98F, LABELLED_MARGIN = 0.95F, COSINE_MARGIN = 0.91F;

// What it takes to leave anyone out. Owns its arrays.
typedef struct {
    FacedFaces faces; // Y, before the metric
    FacedMetric metric;
    size_t people, starts[MAX_FACES + 1]; // where each person's faces begin
    double *inverse;                      // of K, in the lower triangle
    double *weights;                      // inverse(K) Y, by column
    double *own_axes;                     // one for each person under `cosine`, else NULL
} Mixer;

// Matrices of few values are all mixtures of each other, so leaving one out would change nothing.
static size_t faces_to_mix(const FacedStack *stack) {
    size_t count = stack->count, most = faced_shape_size(stack->shape) / VALUES_PER_FACE;
    size_t affordable = FACED_MIN(FACED_MAX(count / 2, FACED_FEW_FACES), MAX_FACES);
    return FACED_MIN(FACED_MIN(count, affordable), most);
}

static bool uses_labels(const FacedTrainOptions *options) {
    return options->whiten || faced_method_find(options->method)->traits & FACED_DISCRIMINANT;
}

bool faced_can_leave_one_out(const FacedCalibrationInput *input) {
    const FacedStack *stack = input->stack;
    const FacedDescriptor descriptor = input->recipe->descriptor;
    const bool cosine = input->recipe->metric == FACED_METRIC_COSINE;
    // Other values than pixels vary in fewer ways, so mixtures rebuild a person too well. Only the
    // margin of `cosine` makes up for that, and it has not been measured on networks.
    if (descriptor != FACED_DESCRIPTOR_PIXELS &&
        (!cosine || descriptor == FACED_DESCRIPTOR_NETWORK))
        return false;
    // It takes a vector method, and a linear one, which constrained unmixing is not.
    if (faced_method_find(input->options->method)->keeps != FACED_KEEPS_AXES ||
        input->options->unmixing != FACED_UNMIXING_PINV)
        return false;
    const size_t dimensions = faced_shape_size(faced_model_output(input->model));
    const size_t count = stack->count, faces = faces_to_mix(stack);
    if (dimensions < MIN_DIMENSIONS || dimensions > faces)
        return false;
    // Mixtures of a small part of the gallery miss the fine axes that labels and `cosine` bring
    // out, and a hold-out model does well with so many people.
    bool plain = !cosine && !uses_labels(input->options);
    bool enough = faces >= FACED_FEW_FACES && (faces >= count / 2 || (plain && faces == MAX_FACES));
    // One person may have nearly all of the faces.
    size_t people = 1;
    for (size_t i = 1; i < faces; i++)
        people += stack->labels[i * count / faces] != stack->labels[(i - 1) * count / faces];
    return (faces == count || enough) && people >= FACED_CALIBRATION_PEOPLE;
}

// Fills the lower triangle of K for the `count` faces that faced_faces_project() takes. It reads a
// strip of their values at a time, with the first face as the origin.
static bool find_gram(const FacedStack *stack, size_t count, double *gram, FacedError *error) {
    enum { STRIP = 256 };
    const size_t size = faced_shape_size(stack->shape);
    float *products = calloc(count * (count + STRIP) + 1, sizeof *products);
    if (!products)
        return faced_out_of_memory(error);
    float *strip = products + count * count;
    for (size_t first = 0; first < size; first += STRIP) {
        size_t width = FACED_MIN(STRIP, size - first);
        for (size_t i = 0; i < count; i++) {
            const float *face = faced_stack_matrix(stack, i * stack->count / count);
            for (size_t j = 0; j < width; j++)
                strip[i * width + j] = face[first + j] - stack->matrices[first + j];
        }
        cblas_ssyrk(CblasRowMajor, CblasLower, CblasNoTrans, count, width, 1, strip, width, 1,
                    products, count);
    }
    double variance = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            variance += (double)products[i * count + i] + products[j * count + j] -
                        2.0 * products[i * count + j];
    variance /= (double)(count * count);
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            gram[i * count + j] =
                products[i * count + j] + variance * (OFFSET + (i == j ? RIDGE : 0));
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

// A person stands out most along inverse(Y'Y) times the sum of their features.
static bool find_own_axes(Mixer *mixer, FacedError *error) {
    const size_t dimensions = mixer->faces.dimensions;
    mixer->own_axes = calloc((mixer->people + dimensions) * dimensions + 1, sizeof(double));
    if (!mixer->own_axes)
        return faced_out_of_memory(error);
    double *scatter = mixer->own_axes + mixer->people * dimensions, trace = 0;
    for (size_t person = 0; person < mixer->people; person++)
        for (size_t i = mixer->starts[person]; i < mixer->starts[person + 1]; i++) {
            const float *features = mixer->faces.features + i * dimensions;
            for (size_t q = 0; q < dimensions; q++) {
                mixer->own_axes[person * dimensions + q] += features[q];
                trace += (double)features[q] * features[q];
                for (size_t r = 0; r <= q; r++)
                    scatter[q * dimensions + r] += (double)features[q] * features[r];
            }
        }
    for (size_t q = 0; q < dimensions; q++)
        scatter[q * dimensions + q] += trace * FLT_EPSILON;
    return solve(scatter, dimensions, mixer->own_axes, mixer->people, error);
}

// The caller frees the mixer's arrays in any case.
static bool start_mixer(const FacedCalibrationInput *input, Mixer *mixer, FacedError *error) {
    FacedFaces *faces = &mixer->faces;
    if (!faced_faces_project(faces, input->model, FACED_METRIC_EUCLIDEAN, input->stack,
                             faces_to_mix(input->stack), input->pool, error))
        return false;
    const size_t count = faces->count, dimensions = faces->dimensions;
    double *inverse = mixer->inverse = malloc((count * count + 1) * sizeof(double));
    mixer->weights = malloc((dimensions * count + 1) * sizeof(double));
    if (!inverse || !mixer->weights)
        return faced_out_of_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (!i || faces->people[i] != faces->people[i - 1])
            mixer->starts[mixer->people++] = i;
        for (size_t q = 0; q < dimensions; q++)
            mixer->weights[q * count + i] = faces->features[i * dimensions + q];
    }
    mixer->starts[mixer->people] = count;
    return find_gram(input->stack, count, inverse, error) &&
           solve(inverse, count, mixer->weights, dimensions, error) &&
           check_solved(LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', count, inverse, count), error) &&
           (mixer->metric != FACED_METRIC_COSINE || find_own_axes(mixer, error));
}

// One or two of the mixer's people, in order.
typedef struct {
    size_t count, people[2];
} LeftOut;

// Takes those people's own axes out of one face's features, and applies the metric.
static bool finish_face(const Mixer *mixer, LeftOut out, float *features, FacedError *error) {
    const size_t dimensions = mixer->faces.dimensions;
    for (size_t i = 0; mixer->own_axes && i < out.count; i++) {
        const double *axis = mixer->own_axes + out.people[i] * dimensions;
        double along = 0, squared = DBL_MIN;
        for (size_t q = 0; q < dimensions; q++) {
            along += axis[q] * features[q];
            squared += axis[q] * axis[q];
        }
        along /= squared;
        for (size_t q = 0; q < dimensions; q++)
            features[q] -= (float)(along * axis[q]);
    }
    return faced_apply_metric(mixer->metric, features, dimensions, error);
}

// Writes the features that those people would have as strangers, by the formula at the top.
static bool rebuild(const Mixer *mixer, LeftOut out, FacedFaces *faces, FacedError *error) {
    const size_t all = mixer->faces.count, dimensions = mixer->faces.dimensions;
    size_t rows[MAX_FACES], count = 0; // S
    for (size_t i = 0; i < out.count; i++)
        for (size_t row = mixer->starts[out.people[i]]; row < mixer->starts[out.people[i] + 1];)
            rows[count++] = row++;
    double *block = malloc((count * (count + dimensions) + 1) * sizeof *block);
    if (!block)
        return faced_out_of_memory(error);
    double *residual = block + count * count;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j <= i; j++)
            block[i * count + j] = mixer->inverse[rows[i] * all + rows[j]];
        for (size_t q = 0; q < dimensions; q++)
            residual[q * count + i] = mixer->weights[q * all + rows[i]];
    }
    bool ok = solve(block, count, residual, dimensions, error);
    faces->count = count;
    for (size_t i = 0; ok && i < count; i++) {
        const float *seen = mixer->faces.features + rows[i] * dimensions;
        float *features = faces->features + i * dimensions;
        for (size_t q = 0; q < dimensions; q++)
            features[q] = (float)(seen[q] - residual[q * count + i]);
        faces->people[i] = mixer->faces.people[rows[i]];
        ok = finish_face(mixer, out, features, error);
    }
    free(block);
    return ok;
}

// Writes the features of all but one person.
static bool keep_others(const Mixer *mixer, size_t person, FacedFaces *faces, FacedError *error) {
    const size_t dimensions = mixer->faces.dimensions;
    bool ok = true;
    faces->count = 0;
    for (size_t i = 0; ok && i < mixer->faces.count; i++) {
        if (i >= mixer->starts[person] && i < mixer->starts[person + 1])
            continue;
        float *features = faces->features + faces->count * dimensions;
        memcpy(features, mixer->faces.features + i * dimensions, dimensions * sizeof *features);
        faces->people[faces->count++] = mixer->faces.people[i];
        ok = finish_face(mixer, (LeftOut){1, {person}}, features, error);
    }
    return ok;
}

bool faced_leave_one_out(const FacedCalibrationInput *input, const FacedProgress *progress,
                         FacedImpostorSample *seen, FacedImpostorSample *unseen,
                         FacedError *error) {
    Mixer mixer = {.metric = input->recipe->metric};
    float margin = uses_labels(input->options) ? LABELLED_MARGIN : PLAIN_MARGIN;
    if (mixer.metric == FACED_METRIC_COSINE)
        margin = COSINE_MARGIN;
    FacedFaces probes = {0}, gallery = {0};
    bool ok = start_mixer(input, &mixer, error) &&
              faced_faces_allocate(&probes, mixer.faces.count, mixer.faces.dimensions, error) &&
              faced_faces_allocate(&gallery, mixer.faces.count, mixer.faces.dimensions, error);
    for (size_t a = 0; ok && a < mixer.people; a++) {
        ok = faced_progress_report(progress, (double)a / (double)mixer.people, error) &&
             rebuild(&mixer, (LeftOut){1, {a}}, &probes, error) &&
             keep_others(&mixer, a, &gallery, error) &&
             faced_impostor_sample_add(seen, &probes, &gallery, margin, error);
        // Two unseen people are left out together, so that neither is rebuilt from the other.
        size_t partners = FACED_MAX(input->stack->count, CHEAP_PAIRS) / mixer.people;
        for (size_t b = a + 1; ok && b < mixer.people && b <= a + partners; b++)
            ok = rebuild(&mixer, (LeftOut){2, {a, b}}, &probes, error) &&
                 faced_impostor_sample_add(unseen, &probes, &probes, margin, error);
    }
    faced_faces_free(&probes);
    faced_faces_free(&gallery);
    faced_faces_free(&mixer.faces);
    free(mixer.inverse);
    free(mixer.weights);
    free(mixer.own_axes);
    return ok;
}
