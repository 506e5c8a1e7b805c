// Means are never stored. Matrices join their person, and people join the gallery, so N - 1
// deviations give both the within-person and the between-person scatter. The gallery is cut between
// people into parts, which are summed side by side and then join each other.
#include "core/subspace/scatter_sum.h"

#include <float.h>
#include <math.h>

enum { VALUES_PER_ROUND = 1 << 20 };

typedef struct {
    size_t next, end; // in the order of people
    FacedSum sum, between;
    float *projected;
} Part;

typedef struct {
    const FacedStack *stack;
    const FacedSides *through;
    FacedDeviation deviation;
    const size_t *order;
    size_t each_round;
    Part parts[FACED_MAX_PARTS];
} Sweep;

// The positions of the stack's matrices, person by person.
static size_t *group_by_person(FacedTraining *training, const FacedStack *stack) {
    size_t *order =
        faced_training_allocate(training, stack->count + stack->people + 1, sizeof *order);
    if (!order)
        return NULL;
    size_t *starts = order + stack->count;
    for (size_t i = 0; i < stack->count; i++)
        starts[stack->labels[i] + 1]++;
    for (size_t person = 1; person < stack->people; person++)
        starts[person] += starts[person - 1];
    for (size_t i = 0; i < stack->count; i++)
        order[starts[stack->labels[i]]++] = i;
    return order;
}

static bool starts_person(const Sweep *sweep, size_t i) {
    const uint32_t *labels = sweep->stack->labels;
    return i == 0 || i == sweep->stack->count ||
           labels[sweep->order[i]] != labels[sweep->order[i - 1]];
}

static void take_next(const Sweep *sweep, Part *part) {
    const FacedSides *through = sweep->through;
    const float *matrix = faced_stack_matrix(sweep->stack, sweep->order[part->next++]);
    if (through->left || through->right) {
        faced_sides_apply(through, matrix, 1, part->projected + faced_shape_size(through->output),
                          part->projected);
        matrix = part->projected;
    }
    if (sweep->deviation == FACED_UNCENTRED)
        faced_sum_add(&part->sum, matrix);
    else
        faced_sum_join(&part->sum, matrix, 1);
    if (sweep->deviation < FACED_WITHIN || !starts_person(sweep, part->next))
        return;
    if (sweep->deviation == FACED_CLASSES)
        faced_sum_join(&part->between, part->sum.mean, part->sum.joined);
    part->sum.joined = 0;
}

static void sweep_part(void *context, size_t index, size_t round) {
    (void)round;
    Sweep *sweep = context;
    Part part = sweep->parts[index]; // a copy, since neighbours share a cache line
    for (size_t i = 0; i < sweep->each_round && part.next < part.end; i++)
        take_next(sweep, &part);
    if (part.next == part.end) {
        faced_sum_flush(&part.sum);
        faced_sum_flush(&part.between);
    }
    sweep->parts[index] = part;
}

static bool open_part(FacedTraining *training, const Sweep *sweep, FacedSide side, Part *part) {
    const FacedShape shape = sweep->through->output;
    part->projected = faced_training_allocate(
        training, faced_shape_size(shape) + faced_sides_scratch(sweep->through), sizeof(float));
    return part->projected && faced_sum_open(training, shape, side, &part->sum) &&
           (sweep->deviation != FACED_CLASSES ||
            faced_sum_open(training, shape, side, &part->between));
}

// Leaves the whole in the first part.
static bool run_sweep(FacedTraining *training, Sweep *sweep, FacedSide side) {
    const size_t count = sweep->stack->count, size = faced_shape_size(sweep->stack->shape);
    const size_t order = faced_sum_order(sweep->through->output, side);
    const size_t parts = faced_training_parts(count * size, 24 * order * order);
    size_t longest = 0;
    for (size_t i = 0, start = 0; i < parts; start = sweep->parts[i++].end) {
        Part *part = &sweep->parts[i];
        *part = (Part){.next = start, .end = FACED_MAX(count * (i + 1) / parts, start)};
        while (!starts_person(sweep, part->end))
            part->end++;
        longest = FACED_MAX(longest, part->end - start);
        if (!open_part(training, sweep, side, part))
            return false;
    }
    sweep->each_round = VALUES_PER_ROUND / size + 1;
    if (!faced_training_pass(training, parts, longest / sweep->each_round + 1, sweep_part, sweep))
        return false;
    for (size_t i = 1; i < parts; i++) {
        faced_sum_merge(&sweep->parts->sum, &sweep->parts[i].sum);
        faced_sum_merge(&sweep->parts->between, &sweep->parts[i].between);
    }
    return true;
}

static double close_sum(FacedSum *sum) {
    faced_sum_flush(sum);
    double trace = 0;
    for (size_t i = 0; i < sum->order; i++)
        trace += sum->sum[i * sum->order + i];
    return trace;
}

bool faced_scatter(FacedTraining *training, const FacedStack *stack, const FacedSides *through,
                   FacedSide side, FacedDeviation deviation, FacedScatter *scatter) {
    Sweep sweep = {stack, through, deviation, .order = group_by_person(training, stack)};
    if (!sweep.order || !run_sweep(training, &sweep, side))
        return false;
    Part *whole = sweep.parts;
    *scatter = (FacedScatter){(int)whole->sum.order, whole->sum.sum, whole->between.sum,
                              close_sum(&whole->sum)};
    double total = scatter->trace + close_sum(&whole->between);
    return total == 0 || faced_check_spread(training, total);
}

bool faced_check_spread(FacedTraining *training, double trace) {
    return (isfinite(trace) && trace > FLT_MIN / FLT_EPSILON) ||
           faced_fail(training->error, FACED_UNUSABLE, "out_of_range",
                      "The matrices' values are too %s to square in single precision. Scale them "
                      "nearer to 1.",
                      isfinite(trace) ? "small" : "large");
}

bool faced_check_within(FacedTraining *training, double trace) {
    return trace > 0 ||
           faced_fail(training->error, FACED_UNUSABLE, "too_few_faces",
                      "`%s`%s learns from how one person's faces differ, and none of these %zu "
                      "people has two that do. Enrol more faces of each, or train `pca`, `2dpca` "
                      "or `glram` without `whiten`.",
                      training->options->method, training->options->whiten ? " with `whiten`" : "",
                      training->stack->people);
}
