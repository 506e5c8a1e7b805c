// What CompreFace's routes for enrolment and for recognition both read.
#pragma once

#include "server/api/request.h"
#include "server/service/recognition.h"

// Which faces to extract, and what to say of each.
typedef struct {
    FacedExtractOptions extract;
    bool landmarks, embedding, pose, status;
} Options;

bool compreface_read_options(Request *request, Options *options);
bool compreface_read_image(Request *request, const char *field, FacedBytes *image);

// Clients are tuned to a detector that gives 0.8 for a doubtful face and over 0.99 for a clear
// one. This puts our detector's confidence on that scale.
double compreface_probability(double confidence);
