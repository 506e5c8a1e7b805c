// Finds the JPEG files in a stream of bytes. Cameras get the boundaries and lengths of their MJPEG
// wrong in many ways, so this goes by the JPEG's own markers, and passes over whatever lies between
// the files. Belongs to one thread.
#pragma once

#include "core/base/bytes.h"

enum { SPLITTER_MAX_FILE = 32 << 20 };

// All zeros is a new one.
typedef struct {
    FacedBuffer buffer;
    size_t start;    // of the file that is being read, or of the search for one
    size_t position; // up to which it has been read; a segment can put this past the end
    enum { SPLITTER_OUTSIDE, SPLITTER_HEADERS, SPLITTER_SCAN } state;
} Splitter;

bool splitter_add(Splitter *splitter, FacedBytes bytes, FacedError *error);
// The next whole file, which lives until more is added. False if there is none yet. One that is cut
// short or too large is dropped.
bool splitter_next(Splitter *splitter, FacedBytes *file);
// Leaves a new one.
void splitter_free(Splitter *splitter);
