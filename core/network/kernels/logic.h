// The kernels of one instruction set. Its file includes this after it has defined:
//
//     KERNEL         the attributes of a function that may use those instructions
//     LANES          how many floats a register holds: 4, 8 or 16
//     TILE           for how many pixels two registers of sums each can be spared
//     LOWEST_BYTE    0 if it multiplies weights by unsigned bytes, and -128 if by signed ones
//     Floats, Sums   a register of floats, and one of 32-bit integers
//     fused(a, b, c), minimum(a, b), maximum(a, b)   a * b + c and so on, in each lane
//     largest(a)     the largest lane
//     store_codes(codes, panel, code_size)   narrows the registers of one panel
//     dot(sums, codes, word, weights, code_size)   adds to each lane the dot product of its word of
//                    `weights` and that word of a panel's codes
#pragma once

#include "core/network/kernels/gathers.h"
#include "core/network/kernels/products.h"

#define KERNEL_TABLE(name, supported)                                                              \
    { name, supported, BLOCK, gather, measure, quantise, multiply }
