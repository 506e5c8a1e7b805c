// A photo that is decoded no further than the work so far has needed: all of it, perhaps at a
// reduced size, and perhaps one part in more detail. Decoding needs it to itself, but several
// threads may read it at once.
#pragma once

#include "core/face/align.h"
#include "core/image/frame.h"

// A rectangle in pixels of the full photo, which may reach beyond its edges.
typedef struct {
    FacedPoint from, to;
} FacedArea;

// Some of a photo's pixels. The point p of the image is at corner + p / scale in the full photo.
typedef struct {
    FacedImage image;
    FacedPoint corner;
    float scale;
} FacedExcerpt;

// Starts with the first two, and with any pixels that are at hand as `whole`. Borrows all three.
typedef struct {
    const FacedFrame *frame;
    FacedPool *pool;
    FacedImage whole, storage;
    FacedImage detail;
    FacedBox detailed; // what `detail` shows
} FacedPhoto;

// Both give the photo at least this scale, unless it has that: everywhere, or within the area.
bool faced_photo_decode(FacedPhoto *photo, float scale, FacedError *error);
bool faced_photo_decode_area(FacedPhoto *photo, FacedArea area, float scale, FacedError *error);
void faced_photo_free(FacedPhoto *photo);

// The finest pixels that show all of the area. They are borrowed until the next decoding.
FacedExcerpt faced_photo_pixels(const FacedPhoto *photo, FacedArea area);
// Copies what those have of the area, shrunk to at most this scale and this longer side. The copy
// is never empty, and the caller frees its image.
bool faced_photo_copy(const FacedPhoto *photo, FacedArea area, float scale, int side,
                      FacedExcerpt *copy, FacedError *error);
// All of the photo at exactly this scale, which is at most 1. Decodes it if need be.
bool faced_photo_shrink(FacedPhoto *photo, float scale, FacedExcerpt *copy, FacedError *error);

FacedSimilarity faced_excerpt_to_photo(const FacedExcerpt *excerpt);
