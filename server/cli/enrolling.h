// Sends images to the collection that a command's first argument names, in batches, and reports
// those that are refused. The daemon knows an image that a person has already, so doing the same
// again after an interruption adds only what is missing. Belongs to one thread.
#pragma once

#include "server/cli/remote.h"

// Enough to share the cost of a commit, and few enough for the progress bar to move.
enum { ENOUGH_FACES = 200, ENOUGH_BYTES = 4 << 20 };
// A batch grows beyond that to keep a person whole, since their photos' majority says who they are.
// As base64, this fits the daemon's default limit on bodies.
enum { BATCH_FACES = 1000, BATCH_BYTES = 46 << 20 };

#define FORCE_FLAG                                                                                 \
    { "force", NULL, "also enrol faces that are poor or do not fit their name (admin)", NULL }

typedef struct {
    char *label, *name;
    FacedBuffer image; // base64 in quotes, ended by NUL
    size_t size;       // of the file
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
// Copies what it is given. The label stands for the image in a refusal. One person's images
// should follow each other.
bool enrolling_add(Enrolling *enrolling, const char *label, const char *name, FacedBytes file);
void enrolling_refuse(Enrolling *enrolling, const char *label, const char *reason);
// Sends what is left if `ok`, frees it in any case, and prints the tally with `more` appended.
bool enrolling_finish(Enrolling *enrolling, bool ok, const char *more);
