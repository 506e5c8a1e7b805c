// The rows of a plain PNG. They are one zlib stream, and each is stored as its difference from a
// prediction, which its first byte names (ISO/IEC 15948, clause 9).
//
// libpng is bound to zlib, and ISA-L inflates three times as fast. Neither step can be split among
// cores, so one core inflates a band of rows while another undoes the predictions of the last band.
//
// This is for x86-64 alone. Debian 12's ISA-L for ARM64 rewrites its own code as it loads, which
// the systemd unit forbids.
#include "core/image/formats/formats.h"
#include "core/image/formats/png_chunks.h"

#ifdef __x86_64__
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>

enum { NONE, SUB, UP, AVERAGE, PAETH };
enum { INFLATE, RESTORE, STEPS };
enum { BAND_BYTES = 1 << 18 };

typedef struct {
    const FacedImage *image;
    FacedBytes chunks; // those still to be read
    struct inflate_state *stream;
    size_t row_size; // with its first byte
    int band_rows;
    int band;             // the one to inflate
    uint8_t *bands;       // room for two
    const uint8_t *zeros; // the row above the first
    const char *damage[STEPS];
} Rows;

// Takes chunks up to one of this type. Gives what is wrong, or NULL.
static const char *find_chunk(FacedBytes *chunks, const char *type, FacedBytes *content) {
    for (PngChunk chunk; take_chunk(chunks, &chunk);)
        if (chunk_is(&chunk, type)) {
            *content = chunk.content;
            const uint32_t checksum = crc32_gzip_refl(0, chunk.type, 4 + content->size);
            return checksum == png_get_uint_32(content->data + content->size) ? NULL : "CRC error";
        }
    return "it ends early";
}

static const char *inflate_bytes(Rows *rows, uint8_t *to, size_t size) {
    struct inflate_state *stream = rows->stream;
    stream->next_out = to;
    stream->avail_out = (uint32_t)size;
    while (isal_inflate(stream) == ISAL_DECOMP_OK) {
        if (stream->avail_out == 0)
            return NULL;
        if (stream->block_state == ISAL_BLOCK_FINISH)
            return "it has too few rows";
        FacedBytes content;
        const char *damage = find_chunk(&rows->chunks, "IDAT", &content);
        if (damage)
            return damage;
        stream->next_in = (uint8_t *)content.data;
        stream->avail_in = (uint32_t)content.size;
    }
    return "its compressed data is invalid";
}

// The neighbour that is nearest to left + up - corner.
FACED_INLINED int paeth(int left, int up, int corner) {
    const int to_left = abs(up - corner), to_up = abs(left - corner);
    const int to_corner = abs(left + up - 2 * corner);
    const int other = to_up <= to_corner ? up : corner;
    return to_left <= FACED_MIN(to_up, to_corner) ? left : other;
}

// The last pixel stays in registers, since each pixel waits for it.
FACED_INLINED void add_predictions(int filter, const uint8_t *restrict differences,
                                   const uint8_t *restrict above, size_t size, int channels,
                                   uint8_t *restrict row) {
    int left[4] = {0}, corner[4] = {0};
    for (size_t i = 0; i < size; i += channels) {
        FACED_UNROLLED
        for (int c = 0; c < channels; c++) {
            const int up = above[i + c];
            const int prediction = filter == SUB       ? left[c]
                                   : filter == AVERAGE ? (left[c] + up) >> 1
                                                       : paeth(left[c], up, corner[c]);
            left[c] = row[i + c] = (uint8_t)(differences[i + c] + prediction);
            corner[c] = up;
        }
    }
}

static void restore_row(int filter, const uint8_t *restrict differences,
                        const uint8_t *restrict above, size_t size, int channels,
                        uint8_t *restrict row) {
    if (filter == NONE)
        memcpy(row, differences, size);
    for (size_t i = 0; filter == UP && i < size; i++)
        row[i] = (uint8_t)(differences[i] + above[i]);
    FACED_UNROLLED
    for (int constant = 1; constant <= 4; constant++) {
        if (channels == constant && filter == SUB)
            add_predictions(SUB, differences, above, size, constant, row);
        else if (channels == constant && filter == AVERAGE)
            add_predictions(AVERAGE, differences, above, size, constant, row);
        else if (channels == constant && filter == PAETH)
            add_predictions(PAETH, differences, above, size, constant, row);
    }
}

static const char *restore_rows(const Rows *rows, const uint8_t *stored, int top, int count) {
    for (int y = top; y < top + count; y++, stored += rows->row_size) {
        if (stored[0] > PAETH)
            return "a row has an unknown filter";
        restore_row(stored[0], stored + 1, y ? faced_image_row(rows->image, y - 1) : rows->zeros,
                    rows->row_size - 1, rows->image->channels, faced_image_row(rows->image, y));
    }
    return NULL;
}

static void run_step(void *context, size_t step) {
    Rows *rows = context;
    const int band = step == INFLATE ? rows->band : rows->band - 1, top = band * rows->band_rows;
    const int count = FACED_MIN(rows->band_rows, rows->image->height - top);
    if (band < 0 || count <= 0)
        return;
    uint8_t *stored = rows->bands + rows->row_size * rows->band_rows * (band % 2);
    rows->damage[step] = step == INFLATE ? inflate_bytes(rows, stored, count * rows->row_size)
                                         : restore_rows(rows, stored, top, count);
}

static const char *read_bands(Rows *rows, FacedPool *pool) {
    const int bands = (int)faced_divide_up(rows->image->height, rows->band_rows);
    for (; rows->band <= bands; rows->band++) {
        faced_pool_run(bands > 1 ? pool : NULL, STEPS, run_step, rows);
        for (int step = 0; step < STEPS; step++)
            if (rows->damage[step])
                return rows->damage[step];
    }
    return find_chunk(&rows->chunks, "IEND", &(FacedBytes){0});
}

bool faced_png_read_rows(FacedReading *reading) {
    const FacedImage *image = &reading->image;
    const size_t row_size = 1 + faced_image_row_size(image);
    const size_t band_rows =
        FACED_MIN(faced_divide_up(BAND_BYTES, row_size), (size_t)image->height);
    uint8_t *zeros = calloc(1, row_size);
    Rows rows = {.image = image,
                 .chunks = png_chunks(reading->file),
                 .stream = malloc(sizeof *rows.stream),
                 .row_size = row_size,
                 .band_rows = (int)band_rows,
                 .bands = malloc(2 * band_rows * row_size),
                 .zeros = zeros};
    bool ok = (zeros && rows.stream && rows.bands) || faced_out_of_memory(reading->error);
    if (ok) {
        isal_inflate_init(rows.stream);
        rows.stream->crc_flag = ISAL_ZLIB;
        const char *damage = read_bands(&rows, reading->options->pool);
        ok = !damage || faced_reading_damaged(reading, damage);
    }
    free(rows.bands);
    free(rows.stream);
    free(zeros);
    return ok;
}
#endif
