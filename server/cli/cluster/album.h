// The faces in a list of photos, and their groups. One thread only.
#pragma once

#include "core/pipeline/sample.h"
#include "core/recognizer/recognizer.h"
#include "server/cli/common/photos.h"

// Owns all but the recognizer. All zeros is empty.
typedef struct {
    const FacedRecognizer *recognizer;
    Photos photos;
    FacedDetectedFaces *found; // for each photo; a face's `matrix` holds its features
    size_t unreadable;         // photos
    // Of all the faces, photo by photo.
    size_t count;
    size_t *groups; // numbered as by faced_cluster()
    size_t *sizes;  // of each group, and then zeros
} Album;

// Finds and describes the faces. Names on stderr each photo that it cannot read, and goes on.
bool album_describe(Album *album, FacedPool *pool, FacedError *error);
// A face that is too small to describe gets a group of its own.
bool album_group(Album *album, double false_match_rate, FacedPool *pool, FacedError *error);
void album_free(Album *album);
