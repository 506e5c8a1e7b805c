// Base64 as clients spell it: standard or URL-safe, with or without padding, wrapped in lines, or
// as a data: URL. Safe on any thread.
#pragma once

#include "core/base/bytes.h"

// The room that decoding `size` characters needs.
static inline size_t base64_room(size_t size) {
    return size / 4 * 3 + 3;
}

// On failure `size` is the offset of the first character that cannot be there.
bool base64_decode(FacedBytes text, uint8_t *destination, size_t *size);
