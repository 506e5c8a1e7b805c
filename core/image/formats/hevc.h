// A HEIC whose primary image is a grid of HEVC tiles, or a single one. Private to core/image.
#pragma once

#include "core/image/formats/formats.h"

// Coded pictures and tiles are padded, so they may be larger than the image by this much.
enum { FACED_HEIF_MAX_PADDING = 1024 };

// This and a FacedTile borrow the file.
typedef struct {
    int width, height; // as stored
    int orientation;   // as EXIF numbers it
    int columns, rows, tile_width, tile_height;
    size_t coded_size; // of all tiles
    FacedBytes file, meta;
    uint64_t primary;
    FacedBytes parts; // the tiles' numbers; empty if the primary image is the only tile
    size_t id_size;
} FacedTiles;

// How samples stand for colours, as ITU-T H.273 numbers it.
typedef struct {
    bool known, full_range;
    int matrix;
} FacedColourCoding;

typedef struct {
    FacedBytes configuration, data; // as ISO/IEC 14496-15 lays them out
    FacedColourCoding colours;      // what the container says, which overrules the coded data
} FacedTile;

// False for any other layout, and for a file that lacks a part of it.
bool faced_heif_find_tiles(FacedBytes file, FacedTiles *tiles);
// Tiles are numbered by rows. Succeeds for each of those that were found.
bool faced_heif_tile(const FacedTiles *tiles, size_t index, FacedTile *tile);

// For FacedReading's `pixel_memory`. `deep` is for samples of more than 8 bits.
int faced_hevc_pixel_memory(const FacedTiles *tiles, bool deep);
// Fills `image` in RGB, turned as the container says.
bool faced_hevc_decode(FacedReading *reading, const FacedTiles *tiles);

// Rows of luma and of both chromas, with two bytes a sample if they have more than 8 bits.
typedef struct {
    const uint8_t *planes[3]; // the chromas are NULL in a grey picture
    size_t strides[3];
    int bits;
    bool half_width, half_height; // of the chromas
    FacedColourCoding colours;
} FacedPlanes;

// Fills `band` with as many columns and rows as it has, from the row `top` on.
void faced_planes_to_rgb(const FacedPlanes *planes, int top, const FacedImage *band);
