// A JPEG's codes can only be read from the start, but skipping a row takes less time than decoding
// it. So one codec decodes from the top, while a second skips ahead until each has as many rows
// left as the other, and then takes the rest. If the second is late, the first does it all.
#include "core/image/formats/jpeg.h"

#include <pthread.h>

// A smaller file is decoded before a second core could help.
enum { MIN_BYTES = 50000 };

typedef struct {
    const FacedReading *reading;
    pthread_mutex_t lock;
    int next, end; // the rows left to the first codec
    bool done[2];
    FacedError errors[2];
} Split;

// With rarer samplings, such as 1 x 4, libjpeg-turbo gives wrong rows after a skip.
static bool has_usual_sampling(const struct jpeg_decompress_struct *codec) {
    for (int i = 0; i < codec->num_components; i++) {
        const jpeg_component_info *component = &codec->comp_info[i];
        if (FACED_MAX(component->h_samp_factor, component->v_samp_factor) > (i ? 1 : 2))
            return false;
    }
    return true;
}

bool faced_jpeg_splits(const FacedReading *reading, j_decompress_ptr codec) {
    return reading->options->crew && reading->file.size >= MIN_BYTES && !codec->arith_code &&
           !jpeg_has_multiple_scans(codec) && has_usual_sampling(codec);
}

static bool read_top(FacedReading *reading, j_decompress_ptr codec, void *context) {
    Split *split = context;
    jpeg_start_decompress(codec);
    for (;;) {
        pthread_mutex_lock(&split->lock);
        const int end = split->next = FACED_MIN(split->next + FACED_JPEG_ROWS_AT_ONCE, split->end);
        pthread_mutex_unlock(&split->lock);
        if (end == (int)codec->output_scanline)
            return true;
        faced_jpeg_read_rows(codec, end, &reading->image);
    }
}

// The rows to skip next. 0 once the rows from `row` on are taken, and -1 if none will be.
static int skip_or_take(Split *split, int row) {
    pthread_mutex_lock(&split->lock);
    const int halfway = (split->next + split->end) / 2;
    int skip = (halfway - row) / FACED_JPEG_ROWS_AT_ONCE * FACED_JPEG_ROWS_AT_ONCE;
    if (split->end - split->next < 4 * FACED_JPEG_ROWS_AT_ONCE)
        skip = -1;
    else if (skip == 0)
        split->end = row;
    pthread_mutex_unlock(&split->lock);
    return skip;
}

static bool read_bottom(FacedReading *reading, j_decompress_ptr codec, void *context) {
    jpeg_start_decompress(codec);
    int skip;
    while ((skip = skip_or_take(context, (int)codec->output_scanline)) > 0)
        jpeg_skip_scanlines(codec, skip);
    if (skip == 0)
        faced_jpeg_read_rows(codec, reading->image.height, &reading->image);
    return true;
}

static void read_part(void *context, size_t part) {
    Split *split = context;
    FacedReading reading = *split->reading;
    reading.error = &split->errors[part];
    split->done[part] = faced_jpeg_open(&reading, part ? read_bottom : read_top, split);
}

bool faced_jpeg_read_in_two(FacedReading *reading) {
    Split split = {reading, PTHREAD_MUTEX_INITIALIZER, .end = reading->image.height};
    faced_crew_share(reading->options->crew, 2, read_part, &split);
    if (split.done[0] && split.done[1])
        return true;
    *reading->error = split.errors[split.done[0]];
    return false;
}
