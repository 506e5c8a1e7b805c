// What a camera showed when it was last searched for faces, to tell where it has changed since.
// Belongs to one thread at a time.
#pragma once

#include "core/face/finder.h"

enum { FACED_SCENE_CELL = 8 };

// All zeros has seen nothing. Owns the cells.
typedef struct {
    FacedImage cells; // the brightness of each square of FACED_SCENE_CELL pixels
} FacedScene;

// Gives the part of the frame that must be searched again, which may be empty, and takes that as
// done. `image` is the frame in RGB, which may be shrunk by any factor that divides a cell.
bool faced_scene_update(FacedScene *scene, const FacedFrame *frame, const FacedImage *image,
                        FacedBox *changed, FacedError *error);
// Afterwards all of the next frame counts as changed.
void faced_scene_forget(FacedScene *scene);
