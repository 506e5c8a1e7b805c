// Faces at four bits a dimension, and queries at eight. codes.c proves what they rule out, and
// defines the letters used here.
#pragma once

#include "core/search/quantiser.h"

#include <string.h>

enum { FACED_BLOCK = 16, FACED_ROWS = FACED_STAGE / 8 };

// The upper half of a float.
typedef uint16_t FacedHalf;

// One stage of sixteen faces. Byte b of row r holds k[4r + b], and k[32 + 4r + b] above it.
typedef struct __attribute__((aligned(64))) {
    uint32_t norm_scale[FACED_BLOCK];   // N above s, as halves
    uint32_t error_length[FACED_BLOCK]; // E above K
    uint8_t codes[FACED_ROWS][FACED_BLOCK][4];
} FacedBlock;

// One stage of a query.
typedef struct {
    int8_t codes[FACED_STAGE]; // m
    float offset;              // 7.5 sum(m)
    float step;                // 2t
    float norm;                // P
    float error;               // 2D
} FacedProbe;

// Codes a face into one lane of its blocks, which lie `stride` apart from stage to stage.
void faced_codes_write(FacedBlock *blocks, size_t stride, size_t lane, const FacedQuantiser *frame,
                       size_t stages, const float *features);
void faced_codes_wipe(FacedBlock *blocks, size_t stride, size_t lane, size_t stages);
void faced_codes_probe(FacedProbe *probe, const FacedQuantiser *stage, const float *query);

static inline float faced_upper(uint32_t halves) {
    uint32_t bits = halves & 0xffff0000;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float faced_lower(uint32_t halves) {
    return faced_upper(halves << 16);
}

// R, for a search that wants nothing beyond `radius`.
static inline float faced_codes_reach(float radius) {
    return radius * (1 + 0x1p-8F);
}

// Whether a face can still be within reach, given its sum of L up to this block's stage.
static inline bool faced_codes_allow(const FacedBlock *block, size_t lane, float sum, float reach) {
    float limit = reach + faced_upper(block->error_length[lane]);
    return sum <= limit * limit;
}
