// A photo's file and its pixels, decoded no larger than the work so far has needed.
#pragma once

#include "core/face/yunet.h"
#include "core/image/frame.h"

enum { FACED_CUTOUT_SIDE = 256 };
// The side of a cutout, in units of the longer side of its face's box.
#define FACED_CUTOUT_SPAN 1.8f

// Starts as all zeros but for `frame` and `pool`, which it borrows. Belongs to one thread at a
// time.
typedef struct {
    const FacedFrame *frame;
    FacedPool *pool;
    FacedImage image, storage; // RGB, as faced_frame_decode() gives them
} FacedPhoto;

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
