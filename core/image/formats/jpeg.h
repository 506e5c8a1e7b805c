// What the files on JPEG share. Private to core/image.
#pragma once

#include "core/image/formats/formats.h"

#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

// libjpeg's errors must not return, so they jump to `escape`.
typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
} FacedJpegErrors;

struct jpeg_error_mgr *faced_jpeg_catch(FacedJpegErrors *errors);
