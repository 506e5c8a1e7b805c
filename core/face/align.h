// Turning, scaling and shifting a face onto a template. Safe on any thread.
#pragma once

#include "core/image/image.h"

// Eyes, nose tip and mouth corners, image-left first.
enum { FACED_LANDMARKS = 5 };

// The first pixel of an image covers (0, 0) to (1, 1).
typedef struct {
    float x, y;
} FacedPoint;

// Takes (x, y) to (a x - b y, b x + a y) + shift.
typedef struct {
    float a, b;
    FacedPoint shift;
} FacedSimilarity;

// The similarity that takes the landmarks `from` nearest to `to`. Those of `from` must differ.
FacedSimilarity faced_similarity_fit(const FacedPoint *from, const FacedPoint *to);
FacedPoint faced_similarity_apply(FacedSimilarity similarity, FacedPoint point);
FacedSimilarity faced_similarity_inverse(FacedSimilarity forward);
float faced_similarity_scale(FacedSimilarity similarity);

// Makes an RGB image whose point p shows the point `to_source`(p) of an RGB source, and is black
// where that is outside it.
bool faced_warp(const FacedImage *source, FacedSimilarity to_source, int width, int height,
                FacedPool *pool, FacedImage *warped, FacedError *error);
// Warps so that the `landmarks` of the source come nearest to `wanted`.
bool faced_align(const FacedImage *source, const FacedPoint *landmarks, const FacedPoint *wanted,
                 int width, int height, FacedPool *pool, FacedImage *aligned, FacedError *error);
// Aligns to the standard landmarks, in grey. Gives the warp too, unless `to_source` is NULL.
bool faced_align_grey(const FacedImage *source, const FacedPoint *landmarks, FacedShape size,
                      FacedImage *grey, FacedSimilarity *to_source, FacedError *error);

// Turns an RGB image so that a face which was rolled by these quarter turns stands upright.
bool faced_turn_back(const FacedImage *source, int quarter_turns, FacedPool *pool,
                     FacedImage *turned, FacedSimilarity *to_source, FacedError *error);

// How far the face is rolled clockwise: in radians, and to the nearest of 0 to 3 quarter turns.
float faced_roll(const FacedPoint *landmarks);
int faced_quarter_turns(const FacedPoint *landmarks);

// Where the landmarks of a typical face lie when it fills an image of this size.
void faced_standard_landmarks(int width, int height, FacedPoint *landmarks);
