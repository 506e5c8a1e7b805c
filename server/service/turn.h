// A request's turn to work: a place in a lane, the memory for its image, and the image as a frame.
// A turn belongs to one thread, which has one at a time.
#pragma once

#include "core/image/frame.h"
#include "server/service/service.h"

// All zeros is no turn.
typedef struct {
    FacedFrame frame; // borrows the client's file, or `pixels`
    FacedImage pixels;
    Gate *gate;
    BudgetShare *share;
} Turn;

// Both wait, and leave no turn if they fail. This one is for work on what is already stored.
bool turn_begin(const Call *call, Lane lane, Turn *turn);
// This one is for a client's file. Any image but a JPEG is decoded here, in the sandbox.
bool turn_begin_on_file(const Call *call, FacedInput input, FacedBytes file, Turn *turn);
void turn_end(Turn *turn);
