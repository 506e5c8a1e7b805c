// What a recognizer is made of, for the code that trains one and the code that stores it.
#pragma once

#include "core/recognizer/recognizer.h"

struct FacedRecognizer {
    FacedRecognizerInfo info;
    FacedModel *model;
    FacedEvidence evidence;
};

// Model 0 without its projection.
FacedRecognizer faced_recognizer_blank(const FacedRecipe *recipe);
// Works out what follows from the model and the options, and moves the draft to the heap. It takes
// the model, also on failure. A NULL model is a failure that `error` already describes.
FacedRecognizer *faced_recognizer_finish(FacedRecognizer draft, FacedError *error);
