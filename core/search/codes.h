// Scalar quantisation of faces to four bits a dimension, and of queries to eight. codes.c defines
// the letters used here. Safe on any thread.
#pragma once

#include "core/base/common.h"
#include "core/base/error.h"

#include <stdint.h>
#include <string.h>

// A slice has this many dimensions, a block this many faces, and a face this many rows in it.
enum { FACED_SLICE = 64, FACED_BLOCK = 16, FACED_CODE_ROWS = FACED_SLICE / 8 };

// How one slice is quantised. Past `width`, the last slice holds zeros.
typedef struct __attribute__((aligned(64))) {
    uint32_t dimension[FACED_SLICE]; // which of the features it takes
    float centre[FACED_SLICE];       // c
    float weight[FACED_SLICE];       // w, the relative size of a step, from 1/8 to 1
    float inverse[FACED_SLICE];      // 1 / w
    size_t width;
} FacedQuantiser;

// One slice of sixteen faces, interleaved so that one SIMD load takes four bytes of each. Byte b of
// row r holds k[4r + b] in its low nibble, and k[32 + 4r + b] in its high one.
typedef struct __attribute__((aligned(64))) {
    uint32_t norm_scale[FACED_BLOCK];   // N and s, each as the upper half of a float (bfloat16)
    uint32_t error_length[FACED_BLOCK]; // E and K, likewise
    uint8_t codes[FACED_CODE_ROWS][FACED_BLOCK][4];
} FacedBlock;

// One slice of a query.
typedef struct {
    int8_t codes[FACED_SLICE]; // m
    float offset;              // 7.5 sum(m)
    float step;                // 2t
    float norm;                // P
    float error;               // 2D
} FacedQueryCodes;

// Fills a zeroed quantiser for each slice, from `count` rows of features, at least 8.
bool faced_quantisers_learn(FacedQuantiser *quantisers, const float *rows, size_t count,
                            size_t dimensions, FacedError *error);
// Writes face 0 to 15 of one block for each slice. Those blocks lie `stride` apart.
void faced_codes_write(FacedBlock *blocks, size_t stride, size_t face,
                       const FacedQuantiser *quantisers, size_t slices, const float *features);
void faced_codes_wipe(FacedBlock *blocks, size_t stride, size_t face, size_t slices);
void faced_codes_of_query(FacedQueryCodes *coded, const FacedQuantiser *quantiser,
                          const float *query);

// The first and the second of a pair of bfloat16.
static inline float faced_upper(uint32_t pair) {
    uint32_t bits = pair & 0xffff0000;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float faced_lower(uint32_t pair) {
    return faced_upper(pair << 16);
}

// The reach R: a search's radius, with room for rounding.
static inline float faced_codes_reach(float radius) {
    return radius * (1 + 0x1p-8F);
}

// False if (2) rules a face out, given its sum of L up to this block's slice.
static inline bool faced_codes_allow(const FacedBlock *block, size_t face, float sum, float reach) {
    float limit = reach + faced_upper(block->error_length[face]);
    return sum <= limit * limit;
}
