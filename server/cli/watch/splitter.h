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
    bool marks_ends; // the last file had its end marker
} Splitter;

bool splitter_add(Splitter *splitter, FacedBytes bytes, FacedError *error);
// The next file, which lives until more is added. False if there is none yet. Some cameras leave
// out the end marker, and a file then runs up to the next. But where the file before had one, it
// is taken to be cut short, and dropped, as is one that is too large.
bool splitter_next(Splitter *splitter, FacedBytes *file);
// At the stream's end, once splitter_next() has no more: a last file that has no end marker.
bool splitter_last(const Splitter *splitter, FacedBytes *file);
// Leaves a new one.
void splitter_free(Splitter *splitter);
