// All that a subspace method needs. A method is one function, a FacedTrainer, that learns L and R
// of model.h from N faces. To add one, write it in a file of its own and add its row to the table
// in methods.c. pca.c is the shortest vector method, and one_sided.c the shortest matrix method.
//
// Before a trainer is called, the options are checked, the mean is computed, and at least two faces
// are known to differ. Afterwards its result is whitened if that was asked for, and copied.
//
// A run belongs to one thread, and owns every array that the calls below return. They fail with
// false or NULL and set the run's error, so a trainer just returns false, and frees nothing.
#pragma once

#include "core/subspace/model.h"

typedef struct FacedAllocation FacedAllocation;

// One training run.
typedef struct {
    const FacedStack *stack; // the faces
    const FacedTrainOptions *options;
    const float *mean; // M. A trainer whose features are not centred sets it to NULL
    FacedError *error;
    FacedAllocation *allocations; // newest first
    const FacedProgress *progress;
    double from, until, reported; // the present stage and the last report, as fractions of the run
} FacedTraining;

// Sets `parts->sides`, in one of two ways.
// - A vector method sees a face as one column of d values. It finds options->dims[0] axes, or a
//   default number if that is 0, and passes them to faced_parts_set_axes().
// - A matrix method is given the shape of Y in `parts->sides.output`, and sets `left`, `right` or
//   both.
// Either kind sets `parts->reveals_faces` if its arrays hold training faces.
typedef bool FacedTrainer(FacedTraining *training, FacedParts *parts);

// Makes L the `count` rows of d values in `axes`. False if those are NULL.
bool faced_parts_set_axes(FacedParts *parts, const float *axes, int count);

// ---- Memory, progress and threads (trainer.c)

// Zeroed memory that the run owns.
void *faced_training_allocate(FacedTraining *training, size_t count, size_t size);
// Frees early what came after `mark`, an earlier value of `allocations`. NULL frees everything.
void faced_training_release(FacedTraining *training, const FacedAllocation *mark);
// A single-precision copy.
float *faced_narrow(FacedTraining *training, const double *values, size_t count);
// Fails the run because the faces support only `most` of the `asked` dimensions.
bool faced_training_too_many(FacedTraining *training, int asked, int most, const char *reason);

// Begins a stage that takes `share`, from 0 to 1, of the work that is left. Shares only pace the
// progress that is shown, so a guess will do.
void faced_training_stage(FacedTraining *training, double share);
// Reports how far the stage is, and fails once the run is cancelled. Call it in any long loop.
bool faced_training_step(FacedTraining *training, size_t done, size_t total);

enum { FACED_MAX_CHUNKS = 4 };
// How many chunks to cut a pass over `values` values into, if each needs `bytes` of its own. The
// number of cores is not asked, so that sums round alike on any machine.
size_t faced_training_chunks(size_t values, size_t bytes);
// Runs `task` on all chunks in parallel, `rounds` times, with a step before each round. Tasks may
// only read the run.
bool faced_training_pass(FacedTraining *training, size_t chunks, size_t rounds, FacedTask *task,
                         void *context);

// ---- Scatter matrices (scatter.c)

// Which sum over r x c matrices A: of AA' (r x r), of A'A (c x c), or of aa' with A flattened to a.
typedef enum { FACED_ROWS, FACED_COLUMNS, FACED_FLAT } FacedSide;

typedef enum {
    FACED_UNCENTRED, // A is each matrix
    FACED_CENTRED,   // each less the mean: the total scatter
    FACED_WITHIN,    // each less its person's mean: the within-person scatter
    FACED_CLASSES,   // the same, and also the between-person scatter
} FacedDeviation;

// Sums, not divided by N. Only their upper triangles, row by row, are filled.
typedef struct {
    int order;
    double *sum, *between;
    double trace; // of `sum`
} FacedScatter;

// The scatter of the stack's matrices after `through` has projected them.
bool faced_scatter(FacedTraining *training, const FacedStack *stack, const FacedSides *through,
                   FacedSide side, FacedDeviation deviation, FacedScatter *scatter);
// Refuses a sum of squares that overflowed or underflowed.
bool faced_check_spread(FacedTraining *training, double trace);
// Refuses faces that have no within-person scatter.
bool faced_check_within(FacedTraining *training, double trace);

// ---- Symmetric eigenproblems (eigen.c). Each reads its matrices' upper triangles, and ruins them.

// Limits that keep one LAPACK call, which cannot be cancelled, to seconds.
enum { FACED_MAX_ORDER = 3072, FACED_MAX_COMPONENTS = 512 };

// Largest value first. The vectors are rows.
typedef struct {
    double *values, *vectors;
} FacedEigen;

// The `wanted` largest eigenvalues, with vectors of unit length.
bool faced_eigen(FacedTraining *training, double *matrix, int order, int wanted, FacedEigen *eigen);
// Solves Bv = value (S + shift I)v with v'(S + shift I)v = 1, where B is `between` and S is `sum`.
bool faced_eigen_generalised(FacedTraining *training, const FacedScatter *scatter, double shift,
                             int wanted, FacedEigen *eigen);
// Replaces all of a positive semi-definite matrix by its power, over the `*rank` directions whose
// eigenvalues are more than rounding.
bool faced_matrix_power(FacedTraining *training, double *matrix, int order, double power,
                        int *rank);
// The lower triangular W with W(S + I)W' = I, where S is the scatter scaled to a mean eigenvalue
// of 1. It gives the same distances and angles as (S + I)^(-1/2) for half the arithmetic.
float *faced_whitening(FacedTraining *training, const FacedScatter *scatter);

// ---- Principal components, where most vector methods start (components.c)

typedef struct {
    int count;
    FacedEigen eigen; // a value is the faces' sum of squares along the component
    bool by_face;     // the vectors have an entry for each face, and not for each of the d values
} FacedComponents;

// Finds exactly `asked` components of the run's faces; or if that is 0, up to `otherwise`.
bool faced_components(FacedTraining *training, int asked, int otherwise,
                      FacedComponents *components);
// Each face's coordinates, as N x count.
float *faced_component_scores(FacedTraining *training, const FacedComponents *components);
// Axes as rows x d: `mix`, which is rows x count, times the unit components. NULL is the identity.
float *faced_component_axes(FacedTraining *training, const FacedComponents *components,
                            const float *mix, int rows);

// ---- The best L for a given R, or the reverse, of which matrix methods are made (side.c)

typedef enum {
    FACED_ENERGY,        // keep the most of the uncentred matrices; orthonormal vectors
    FACED_VARIANCE,      // keep the most of the centred matrices; orthonormal vectors
    FACED_FISHER,        // between-person over within-person scatter; vectors of unit length
    FACED_FISHER_SCALED, // the same, with vectors scaled to a within-person scatter of 1
} FacedCriterion;

// L and R while they are being fitted. Both arrays are indexed by FACED_ROWS and FACED_COLUMNS.
typedef struct {
    const FacedStack *stack;
    FacedCriterion criterion;
    int dims[2];
    float *vectors[2]; // NULL is the identity
    double objective;  // after the last step: the scatter kept, or Fisher's ratio without the ridge
} FacedFit;

// A fit to the run's faces for a Y of shape `output`, with neither side set.
FacedFit faced_fit_begin(const FacedTraining *training, FacedCriterion criterion,
                         FacedShape output);
// Sets a side to [I, 0], which keeps the first rows or columns. The papers start from that.
bool faced_fit_truncate(FacedTraining *training, FacedFit *fit, FacedSide side);
// Fits one side with the other held fixed, as a stage that takes `share` of the work left. To fit
// the sides independently, use two fits, as faced_train_2dlda_parallel() does.
bool faced_fit_side(FacedTraining *training, FacedFit *fit, FacedSide side, double share);
// Fits `first` and then the other side, as one of `rounds_left` equal rounds.
bool faced_fit_round(FacedTraining *training, FacedFit *fit, FacedSide first, int rounds_left);
// The result, for `parts->sides`.
FacedSides faced_fit_result(const FacedFit *fit);
