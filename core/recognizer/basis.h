// Pictures of what a model has learned. Safe on any thread.
#pragma once

#include "core/subspace/model.h"

// Appends a grey PNG of faced_model_basis(), in which mid-grey is zero.
bool faced_draw_basis(const FacedModel *model, size_t index, FacedBuffer *file, FacedError *error);
