// The image files that a command was pointed at. Belongs to one thread.
#pragma once

#include "core/base/bytes.h"

typedef struct {
    char *path;
    char *folder; // the name of the first-level folder that it is in, or NULL
} Photo;

// All zeros is an empty list.
typedef struct {
    Photo *list;
    size_t count;
    size_t strays; // other files, which were passed over
} Photos;

// Adds a file, or the images anywhere in a folder in order of name. What cannot be read is added
// too, so that reading it says why.
bool photos_add(Photos *photos, const char *path, FacedError *error);
void photos_free(Photos *photos);

// Replaces what `contents` holds. A failure that is the file's fault is FACED_UNUSABLE.
bool photo_read(const char *path, FacedBuffer *contents, FacedError *error);
// The file as a JSON string of base64, with its quotes, which the caller frees. NULL without
// memory.
char *photo_as_json(FacedBytes file);
