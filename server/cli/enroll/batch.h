// Sends images to the collection that a command's first argument names, in batches, and reports
// those that are refused. The daemon recognises an image that a person has already, so a second run
// adds only what is missing. One thread only.
#pragma once

#include "server/cli/common/remote.h"

// A batch grows this far to keep one person's photos together, since the daemon checks each
// against the majority of them. As base64, this fits the daemon's default limit on bodies.
enum { MAX_FACES = 1000, MAX_BYTES = 46 << 20 };

#define FORCE_FLAG                                                                                 \
    { "force", NULL, "also enrol faces that are poor or do not fit their name (admin)", FLAG_LOCAL }

typedef struct {
    char *label; // stands for the image in a refusal
    char *name;
    char *image; // base64, in quotes
    size_t size; // of the file
} Item;

// The images that are waiting to be sent, and the tally of those that have been. It starts as
// zeros but for the first two.
typedef struct {
    Remote *remote;
    const char *face; // which to take from a photo of several, or NULL to refuse those
    Item items[MAX_FACES];
    size_t count, bytes;
    size_t added, known;
} Batch;

// Creates the collection if need be, with the command's flags as its settings.
bool prepare_collection(Remote *remote);

// Both copy what they are given, and fail only if it is no use going on. One person's images should
// follow each other.
bool batch_add(Batch *batch, const char *label, const char *name, FacedBytes file);
bool batch_add_file(Batch *batch, const char *path, const char *name);
void batch_show_progress(const Batch *batch, size_t added, size_t total);
// Sends what is left if `ok`, frees it in any case, and prints the tally with `more` appended.
bool batch_finish(Batch *batch, bool ok, const char *more);
