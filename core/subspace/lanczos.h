// The top eigenvectors of a large matrix that is known only by its products.
#pragma once

#include "core/subspace/eigen.h"

// Adds the products of a positive semi-definite matrix with `count` vectors to `products`.
typedef bool FacedProduct(FacedTraining *training, const float *vectors, int count,
                          float *products);

// Like faced_eigen(), for `wanted` well below `order`, but with arbitrary signs.
bool faced_lanczos(FacedTraining *training, FacedProduct *multiply, int order, int wanted,
                   FacedEigen *eigen);
