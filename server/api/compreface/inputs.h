// What several of CompreFace's routes read. Unknown fields are ignored, as its clients expect.
#pragma once

#include "core/pipeline/sample.h"
#include "server/api/request.h"

// Which faces to look for, and what to say of each.
typedef struct {
    FacedExtractOptions look;
    bool landmarks, embedding, pose, status;
} Options;

bool compreface_read_options(Request *request, Options *options);
bool compreface_read_image(Request *request, const char *field, FacedBytes *image);
bool compreface_read_prediction_count(Request *request, int *count);
// The text of the field "subject", which must be there.
bool compreface_read_subject(Request *request, const char **subject);

// Names match in any case: gives the stored spelling if there is one, and else the given one.
bool compreface_find_subject(Request *request, const char *subject, PersonName *name, bool *exists);

// Clients are tuned to a detector that gives 0.8 for a doubtful face and over 0.99 for a clear
// one. This puts our detector's confidence on that scale.
double compreface_probability(double confidence);
