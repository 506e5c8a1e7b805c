// The members of CompreFace's results.
#pragma once

#include "server/api/compreface/inputs.h"
#include "server/service/recognition.h"

// The box, and what the options ask for.
void compreface_write_face(Json *json, const Probe *probe, size_t face, const Options *options);
void compreface_write_embedding(Json *json, const Probe *probe, size_t face);
void compreface_write_similarity(Json *json, double score);
// The nearest people, as an array of {"subject", "similarity"}.
bool compreface_write_subjects(Request *request, const char *key, FacedQuery query, int count);
