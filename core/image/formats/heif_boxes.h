// What we read of a HEIF's container ourselves, where libheif cannot. Private to core/image.
// Both calls take any bytes.
#pragma once

#include "core/base/bytes.h"

// The four letters that say how the primary image is coded, such as "hvc1". A grid or another
// derived image gives those of its first part. NULL if the file does not tell.
const char *faced_heif_coding(FacedBytes file);

// Fills `copy`, which has the file's size, with a file of the same primary image that libheif
// before 1.18 accepts. False if there are no links to simplify.
bool faced_heif_simplify_links(FacedBytes file, uint8_t *copy);
