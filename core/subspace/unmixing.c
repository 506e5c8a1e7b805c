// Fully constrained least squares, for LICA: the abundances a >= 0 with sum(a) = 1 that bring the
// mixture Sa nearest to a face y. With G = S'S and b = S'y, that is to minimise a'Ga/2 - b'a.
//
// This is the active-set method of Lawson and Hanson (1974), with the sum as an equality. Each
// abundance is either free or held at zero. A round frees one, solves for the free ones, and holds
// any that would turn negative. Every step keeps to the constraints, so stopping early, as on a
// singular system, still gives valid abundances.
#include "core/subspace/lica.h"

#include <lapacke.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    const float *gram, *target;
    size_t count;
    double scale; // brings the mean of G's diagonal to 1
    double abundance[FACED_MAX_ENDMEMBERS];
    size_t free[FACED_MAX_ENDMEMBERS], free_count; // the abundances that may be positive
    double solution[FACED_MAX_ENDMEMBERS + 1];     // for those, and the constraint's multiplier
    double system[];
} Problem;

static double gram_at(const Problem *p, size_t i, size_t j) {
    return p->gram[i * p->count + j] * p->scale;
}

static double gradient(const Problem *p, size_t j) {
    double sum = -p->target[j] * p->scale;
    for (size_t f = 0; f < p->free_count; f++)
        sum += gram_at(p, j, p->free[f]) * p->abundance[p->free[f]];
    return sum;
}

// Frees the abundance that lowers the cost fastest. False at the optimum.
static bool free_steepest(Problem *p) {
    double lowest = gradient(p, p->free[0]) - 1e-10; // all free ones have the same gradient
    size_t steepest = p->count;
    for (size_t j = 0; j < p->count; j++) {
        double slope = p->abundance[j] > 0 ? INFINITY : gradient(p, j);
        if (slope < lowest) {
            lowest = slope;
            steepest = j;
        }
    }
    if (steepest == p->count)
        return false;
    p->free[p->free_count++] = steepest;
    return true;
}

// Solves [G 1; 1' 0] [s; w] = [b; 1] over the free abundances.
static bool solve_free(Problem *p) {
    size_t n = p->free_count, order = n + 1;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++)
            p->system[i * order + j] = gram_at(p, p->free[i], p->free[j]);
        p->system[i * order + n] = p->system[n * order + i] = 1;
        p->solution[i] = p->target[p->free[i]] * p->scale;
    }
    p->system[n * order + n] = 0;
    p->solution[n] = 1;
    lapack_int pivots[FACED_MAX_ENDMEMBERS + 1];
    return !LAPACKE_dgesv_work(LAPACK_COL_MAJOR, order, 1, p->system, order, pivots, p->solution,
                               order) &&
           isfinite(p->solution[n]);
}

// Moves toward the solution until an abundance reaches zero, and holds that there. True on arrival.
static bool advance(Problem *p) {
    double step = 1;
    size_t blocking = p->free_count, kept = 0;
    for (size_t f = 0; f < p->free_count; f++) {
        double now = p->abundance[p->free[f]], wanted = p->solution[f];
        if (wanted < 0 && now / (now - wanted) < step) {
            step = now / (now - wanted);
            blocking = f;
        }
    }
    for (size_t f = 0; f < p->free_count; f++) {
        double *abundance = &p->abundance[p->free[f]];
        *abundance += step * (p->solution[f] - *abundance);
        if (f == blocking || *abundance <= 1e-14)
            *abundance = 0;
        else
            p->free[kept++] = p->free[f];
    }
    p->free_count = kept;
    return step == 1;
}

static void minimise(Problem *p) {
    // Start at the nearest endmember.
    double lowest = INFINITY;
    for (size_t j = 0; j < p->count; j++) {
        double cost = gram_at(p, j, j) / 2 - p->target[j] * p->scale;
        if (cost < lowest) {
            lowest = cost;
            p->free[0] = j;
        }
    }
    p->free_count = 1;
    p->abundance[p->free[0]] = 1;
    for (size_t round = 0; round < 10 * p->count && free_steepest(p); round++)
        do {
            if (!solve_free(p))
                return;
        } while (!advance(p));
}

bool faced_unmix(const float *gram, size_t count, float *values, FacedError *error) {
    Problem *problem = malloc(sizeof *problem + (count + 1) * (count + 1) * sizeof(double));
    if (!problem)
        return faced_out_of_memory(error);
    double trace = 0;
    for (size_t j = 0; j < count; j++)
        trace += gram[j * count + j];
    *problem = (Problem){
        .gram = gram, .target = values, .count = count, .scale = trace > 0 ? count / trace : 1};
    minimise(problem);
    for (size_t j = 0; j < count; j++)
        values[j] = (float)problem->abundance[j];
    free(problem);
    return true;
}
