// A thread that reads a source, and connects again when a camera is lost. It holds one frame. A
// camera's next frame replaces that, so a slow taker never falls behind, while a file's waits.
// All calls come from one other thread.
#pragma once

#include "server/cli/watch/readers.h"

typedef struct Feed Feed;

typedef struct {
    FacedBuffer image;
    double time;     // a camera's is Unix time, and a file's counts from its start
    double duration; // of the file, or 0
} Frame;

typedef enum { FEED_FRAME, FEED_QUIET, FEED_LOST, FEED_ENDED, FEED_FAILED } FeedNews;

// Borrows the source. `reading` needs no `stop`, `deliver` or `context`.
Feed *feed_start(Reading reading, bool (*read)(const Reading *, FacedError *), FacedError *error);
// Waits for a moment at most. A frame's image is swapped with the one in `frame`, which the caller
// frees in the end. FEED_LOST and FEED_FAILED set the error. Only the first is followed by more.
FeedNews feed_take(Feed *feed, Frame *frame, FacedError *error);
void feed_close(Feed *feed);
