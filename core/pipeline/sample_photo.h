// The `photo` side of sample.h. After a failure the caller frees what was filled so far.
#pragma once

#include "core/pipeline/sample.h"

bool faced_extract_from_photo(const FacedRecipe *recipe, const FacedFrame *frame,
                              const FacedExtractOptions *options, FacedDetectedFaces *detected,
                              FacedError *error);
// Fills the crop and the landmarks.
bool faced_capture_photo(const FacedRecipe *recipe, const FacedFrame *frame,
                         const FacedExtractOptions *options, FacedSample *sample,
                         FacedError *error);
// Computes X from the crop and the landmarks, and judges the quality.
bool faced_describe_photo(const FacedRecipe *recipe, FacedSample *sample, float *matrix,
                          FacedError *error);
