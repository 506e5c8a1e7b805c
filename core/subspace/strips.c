#include "core/subspace/strips.h"

#include <cblas.h>

enum { STRIP = 128, WORK_PER_ROUND = 1 << 26 };

// `width` columns of C, from column `start`, and what else belongs to one part of the pass.
typedef struct {
    size_t start, width;
    float *values, *scratch;
    float *sum;
} Strip;

typedef struct Pass Pass;
struct Pass {
    const FacedTraining *training;
    void (*visit)(const Pass *pass, const Strip *strip);
    const float *weights;
    size_t count; // rows of the result
    size_t faces, size, parts, each_round;
    Strip strips[FACED_MAX_PARTS];
};

FACED_VECTORISED static void centre(const FacedTraining *training, const Strip *strip) {
    const float *restrict mean = training->mean + strip->start;
    for (size_t i = 0; i < training->stack->count; i++) {
        const float *restrict face = faced_stack_matrix(training->stack, i) + strip->start;
        float *restrict row = strip->values + i * strip->width;
        // The processor does not foresee the jump to the next face.
        const float *ahead =
            faced_stack_matrix(training->stack, FACED_MIN(i + 4, training->stack->count - 1));
        for (size_t j = 0; j < strip->width; j += 16)
            __builtin_prefetch(ahead + strip->start + j, 0, 2);
        for (size_t j = 0; j < strip->width; j++)
            row[j] = face[j] - mean[j];
    }
}

// Each part takes neighbouring strips, which the processor fetches ahead of it.
static void visit_part(void *context, size_t part, size_t round) {
    const Pass *pass = context;
    const size_t strips = faced_divide_up(pass->size, STRIP);
    const size_t first = strips * part / pass->parts + round * pass->each_round;
    const size_t end = FACED_MIN(first + pass->each_round, strips * (part + 1) / pass->parts);
    Strip strip = pass->strips[part];
    for (strip.start = first * STRIP; strip.start < end * STRIP; strip.start += STRIP) {
        strip.width = FACED_MIN(STRIP, pass->size - strip.start);
        centre(pass->training, &strip);
        pass->visit(pass, &strip);
    }
}

// The strips add to the first `summed` values of `out`, each part to a copy of its own.
static bool visit_strips(FacedTraining *training, Pass pass, float *out, size_t summed) {
    pass.training = training;
    pass.faces = training->stack->count;
    pass.size = faced_shape_size(training->stack->shape);
    const size_t own = (pass.faces + pass.count) * STRIP;
    pass.parts = faced_training_parts(pass.faces * pass.size, (own + summed) * sizeof(float));
    pass.each_round = WORK_PER_ROUND / (pass.faces * pass.count * STRIP) + 1;
    FacedAllocation *mark = training->allocations;
    for (size_t i = 0; i < pass.parts; i++) {
        float *values = faced_training_allocate(training, own + (i ? summed : 0), sizeof(float));
        if (!values)
            return false;
        pass.strips[i] = (Strip){.values = values,
                                 .scratch = values + pass.faces * STRIP,
                                 .sum = i && summed ? values + own : out};
    }
    const size_t rounds =
        faced_divide_up(pass.size, FACED_MAX(STRIP * pass.parts * pass.each_round, 1));
    if (!faced_training_pass(training, pass.parts, rounds, visit_part, &pass))
        return false;
    for (size_t i = 1; i < pass.parts; i++)
        cblas_saxpy(summed, 1, pass.strips[i].sum, 1, out, 1);
    faced_training_release(training, mark);
    return true;
}

static void add_to_gram(const Pass *pass, const Strip *strip) {
    cblas_ssyrk(CblasRowMajor, CblasUpper, CblasNoTrans, pass->faces, strip->width, 1,
                strip->values, strip->width, 1, strip->sum, pass->faces);
}

bool faced_gram(FacedTraining *training, float *out) {
    const size_t faces = training->stack->count;
    return visit_strips(training, (Pass){.visit = add_to_gram, .count = faces}, out, faces * faces);
}

static void weigh(const Pass *pass, const Strip *strip, float *out, size_t stride) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, pass->count, strip->width, pass->faces,
                1, pass->weights, pass->faces, strip->values, strip->width, 0, out, stride);
}

static void weigh_faces(const Pass *pass, const Strip *strip) {
    weigh(pass, strip, strip->sum + strip->start, pass->size);
}

bool faced_weigh_faces(FacedTraining *training, const float *weights, int count, float *out) {
    return visit_strips(training, (Pass){.visit = weigh_faces, weights, count}, out, 0);
}

static void weigh_gram(const Pass *pass, const Strip *strip) {
    weigh(pass, strip, strip->scratch, STRIP);
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, pass->count, pass->faces, strip->width, 1,
                strip->scratch, STRIP, strip->values, strip->width, 1, strip->sum, pass->faces);
}

bool faced_weigh_gram(FacedTraining *training, const float *weights, int count, float *out) {
    return visit_strips(training, (Pass){.visit = weigh_gram, weights, count}, out,
                        count * training->stack->count);
}
