// CompreFace's REST API (1.2), translated onto our services. The key selects the collection.
#pragma once

#include "server/api/request.h"

extern const Dialect compreface_dialect;

// {"message", "code"}, with CompreFace's status and number for the error.
void compreface_reply_error(HttpResponse *response, const FacedError *error);
bool compreface_mend_query(Request *request, HttpRequest *http);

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
