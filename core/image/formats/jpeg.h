// What the files on JPEG share. Private to core/image.
#pragma once

#include "core/image/formats/formats.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

enum { FACED_JPEG_ROWS_AT_ONCE = 16 };

// libjpeg's errors must not return, so they jump to `escape`.
typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
} FacedJpegErrors;

struct jpeg_error_mgr *faced_jpeg_catch(FacedJpegErrors *errors);

// Gets a codec that has read the header and is set up for the reading's options. An error in
// libjpeg leaves it by a jump, so it must own nothing.
typedef bool FacedJpegWork(FacedReading *reading, j_decompress_ptr codec, void *context);
bool faced_jpeg_open(FacedReading *reading, FacedJpegWork *work, void *context);
// Decodes the rows from the codec's next one up to `end`.
void faced_jpeg_read_rows(j_decompress_ptr codec, int end, const FacedImage *image);
// Whether the file is of a kind and size for the next call.
bool faced_jpeg_splits(const FacedReading *reading, j_decompress_ptr codec);
// Fills the reading's image, on two cores if the crew has them.
bool faced_jpeg_read_in_two(FacedReading *reading);
