// Choosing among the scans of a progressive JPEG. Private to core/image.
#pragma once

#include "core/base/bytes.h"

#include <stdio.h>

#include <jpeglib.h>

// For a codec that has just read the header, and has its scale set. Fills `copy`, which is empty
// and has room for all the unread bytes, with those that the scale needs. False unless the file is
// whole and regular, so that libjpeg judges any other by all of its bytes.
bool faced_jpeg_copy_needed_scans(const struct jpeg_decompress_struct *codec, int max_scans,
                                  FacedBuffer *copy);
