// A photo's file and its pixels, decoded no larger than the work so far has needed.
#pragma once

#include "core/face/yunet.h"

enum { FACED_CUTOUT_SIDE = 256 };
// The side of a cutout, in units of the longer side of its face's box.
#define FACED_CUTOUT_SPAN 1.8f

// Borrows `file` and `crew`, and owns `image`. Belongs to one thread at a time.
typedef struct {
    FacedBytes file;
    int64_t max_pixels;
    FacedCrew *crew;
    FacedImageInfo full;
    FacedImage image; // RGB
} FacedPhoto;

// Reads only the size.
bool faced_photo_open(FacedPhoto *photo, FacedBytes file, int64_t max_pixels, FacedCrew *crew,
                      FacedError *error);
void faced_photo_close(FacedPhoto *photo);

// Decoded pixels for each pixel of the full photo; 0 until it is decoded.
float faced_photo_detail(const FacedPhoto *photo);
// Decodes the file, again if need be, so that the detail is at least this, or is 1.
bool faced_photo_decode(FacedPhoto *photo, float detail, FacedError *error);

// The scale, at most 1, that brings the longer side down to `side`.
float faced_photo_scale_within(const FacedPhoto *photo, int side);
// A copy of the whole photo at a scale of at most 1.
bool faced_photo_shrink(FacedPhoto *photo, float scale, FacedImage *copy, FacedError *error);
// A copy of a face and its margin, as far as the decoded photo has them.
bool faced_photo_cut_out(const FacedPhoto *photo, const FacedDetection *face, FacedImage *cutout,
                         FacedSimilarity *to_photo, FacedError *error);
