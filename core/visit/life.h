// What the frames of one visit show of whether it is live. Belongs to one thread at a time.
#pragma once

#include <stdbool.h>

// All zeros is a visit that has shown nothing yet.
typedef struct {
    double mean; // of the recent frames' log-odds
    int frames;
    double doubt; // how far the latest frames lie on the other side of the threshold, in all
} FacedLife;

// Takes a frame's liveness, which may be NAN, and gives the one to report for that frame. A face
// that has not been `in_view` since the frame before may have been swapped.
float faced_life_add(FacedLife *life, float liveness, float threshold, bool in_view);
// True if this frame would prove that a print has taken a person's place, or the reverse.
bool faced_life_refutes(const FacedLife *life, float liveness, float threshold);
// The pooled liveness, or NAN before any frame has had one.
float faced_life_value(const FacedLife *life);
// True if it rests on several frames, and the last one agrees with it.
bool faced_life_is_firm(const FacedLife *life);
