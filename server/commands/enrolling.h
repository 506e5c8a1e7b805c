// Sends images to the collection that a command's first argument names, in batches, and reports
// those that are refused. The daemon knows an image that a person has already, so doing the same
// again after an interruption adds only what is missing. Belongs to one thread.
#pragma once

#include "server/commands/remote.h"

// Enough to share the cost of a commit, and few enough for the progress bar to move.
enum { BATCH_FACES = 200, BATCH_BYTES = 4 << 20 };

typedef struct {
    char *label, *name;
    FacedBuffer image; // base64 in quotes, ended by NUL
} BatchItem;

// Starts with `remote` and `face` set and the rest zero.
typedef struct {
    Remote *remote;
    const char *face; // which to take from a photo of several, or NULL to refuse those
    BatchItem batch[BATCH_FACES];
    size_t count, bytes; // in the batch
    size_t added, known;
} Enrolling;

// Creates the collection if need be, with the command's fields as its settings.
bool enrolling_prepare(Remote *remote);
// Copies what it is given. The label stands for the image in a refusal.
bool enrolling_add(Enrolling *enrolling, const char *label, const char *name, FacedBytes file);
void enrolling_refuse(Enrolling *enrolling, const char *label, const char *reason);
// Sends what is left if `ok`, frees it in any case, and prints the tally with `more` appended.
bool enrolling_finish(Enrolling *enrolling, bool ok, const char *more);
