// Symmetric eigenproblems. Each call reads the upper triangle of a row-major matrix and destroys
// it. Results lie in the run's memory.
#pragma once

#include "core/subspace/scatter.h"

// Largest value first. Each vector is contiguous, with its largest entry positive.
typedef struct {
    double *values, *vectors;
} FacedEigen;

// The `wanted` largest eigenvalues, with vectors of unit length.
bool faced_eigen(FacedTraining *training, double *matrix, int order, int wanted, FacedEigen *eigen);
// Solves between v = value (sum + shift I) v, with v'(sum + shift I)v = 1.
bool faced_eigen_generalised(FacedTraining *training, const FacedScatter *scatter, double shift,
                             int wanted, FacedEigen *eigen);
// Replaces all of a positive semi-definite matrix by its power, over the `*rank` directions whose
// eigenvalues are more than rounding.
bool faced_matrix_power(FacedTraining *training, double *matrix, int order, double power,
                        int *rank);
// The lower triangular W with W(S + I)W' = I, where S is the scatter scaled to a mean eigenvalue
// of 1. It gives the same distances and angles as (S + I)^(-1/2) for half the arithmetic.
float *faced_whitening(FacedTraining *training, const FacedScatter *scatter);

// A single-precision copy, or NULL with the error set.
float *faced_narrow(FacedTraining *training, const double *values, size_t count);
