// CompreFace's REST API (1.2), translated into calls of the service. The key selects the
// collection. Unknown fields are ignored, as its clients expect.
#pragma once

#include "server/api/request.h"
#include "server/service/recognition.h"

extern const Api compreface_api;

// Which faces to extract, and what to say of each.
typedef struct {
    FacedExtractOptions extract;
    bool landmarks, embedding, pose, status;
} Options;

bool compreface_read_options(Request *request, Options *options);
bool compreface_read_image(Request *request, const char *field, FacedBytes *image);

bool compreface_list_subjects(Request *request);
bool compreface_add_subject(Request *request);
bool compreface_rename_subject(Request *request);
bool compreface_delete_subject(Request *request);
bool compreface_delete_subjects(Request *request);

bool compreface_add_example(Request *request);
bool compreface_list_examples(Request *request);
bool compreface_get_example(Request *request);
bool compreface_delete_example(Request *request);
bool compreface_delete_listed_examples(Request *request);
bool compreface_delete_examples_of_subject(Request *request);

bool compreface_recognize(Request *request);
bool compreface_verify_example(Request *request);
bool compreface_detect(Request *request);
bool compreface_verify(Request *request);

bool compreface_recognize_embeddings(Request *request);
bool compreface_verify_example_embeddings(Request *request);
bool compreface_verify_embeddings(Request *request);
