// A progressive JPEG sends each block's coefficients in several scans, coarse ones and high bits
// first. Most of the time goes to the last scans, which a shrunken picture hardly shows.
//
// A block shrunk to n x n samples keeps its n x n lowest frequencies. If the lowest b_k bits of
// coefficient k are missing, and its quantisation step is q_k, then the transform, being
// orthonormal, leaves those samples a mean squared error of at most
//
//   sum_k ((2^b_k - 1) q_k)^2 / 64.
//
// Once that is within the tolerance, a colour's later scans of AC coefficients are left out. What
// libjpeg would have folded in of the higher frequencies is only aliasing.
#include "core/image/formats/jpeg_scans.h"

#include <string.h>

enum { START_OF_SCAN = 0xda, HUFFMAN_TABLES = 0xc4, RESTART_INTERVAL = 0xdd };
enum { TOLERANCE = 2 }; // in grey levels
enum { ALL_BITS = 15 };

typedef struct {
    const struct jpeg_decompress_struct *codec;
    // The bits that each coefficient lacks after the scans so far, in the file's zigzag order.
    uint8_t missing[MAX_COMPONENTS][DCTSIZE2];
} Progress;

// The position of a frequency in the order that runs to and fro along the diagonals.
static int zigzag(int row, int column) {
    const bool second_half = row + column >= DCTSIZE; // which mirrors the first
    if (second_half) {
        row = DCTSIZE - 1 - row;
        column = DCTSIZE - 1 - column;
    }
    const int diagonal = row + column;
    const int position = diagonal * (diagonal + 1) / 2 + (diagonal % 2 ? row : column);
    return second_half ? DCTSIZE2 - 1 - position : position;
}

static bool is_sharp_enough(const Progress *progress, int colour) {
    const struct jpeg_decompress_struct *codec = progress->codec;
    const jpeg_component_info *info = &codec->comp_info[colour];
    if (info->quant_tbl_no >= NUM_QUANT_TBLS || !codec->quant_tbl_ptrs[info->quant_tbl_no])
        return false;
    const UINT16 *steps = codec->quant_tbl_ptrs[info->quant_tbl_no]->quantval;
    // A subsampled colour is shrunk less.
    const int side = DCTSIZE / (int)codec->scale_denom;
    const int rows = FACED_MIN(DCTSIZE, side * codec->max_v_samp_factor / info->v_samp_factor);
    const int columns = FACED_MIN(DCTSIZE, side * codec->max_h_samp_factor / info->h_samp_factor);
    double sum = 0;
    for (int row = 0; row < rows; row++)
        for (int column = row == 0; column < columns; column++) {
            const int bits = progress->missing[colour][zigzag(row, column)];
            const double error = (double)((1 << bits) - 1) * steps[row * DCTSIZE + column];
            sum += error * error;
        }
    return sum <= DCTSIZE2 * TOLERANCE * TOLERANCE;
}

static void note_scan(Progress *progress, int colour, int first, int last, int low_bit) {
    for (int k = first; k <= last && k < DCTSIZE2; k++)
        progress->missing[colour][k] = (uint8_t)low_bit;
}

// Notes the scan that has this header, and tells whether it is needed. libjpeg refuses a bad one.
static bool take_scan(Progress *progress, FacedBytes header) {
    const size_t colours = header.size ? header.data[0] : 0;
    if (header.size != 1 + 2 * colours + 3)
        return true;
    const uint8_t *range = header.data + 1 + 2 * colours;
    bool needed = true;
    for (size_t i = 0; i < colours; i++)
        for (int colour = 0; colour < progress->codec->num_components; colour++)
            if (progress->codec->comp_info[colour].component_id == header.data[1 + 2 * i]) {
                needed = range[0] == 0 || !is_sharp_enough(progress, colour);
                note_scan(progress, colour, range[0], range[1], range[2] & ALL_BITS);
            }
    return needed;
}

static bool is_complete(const Progress *progress) {
    static const uint8_t none[DCTSIZE2];
    for (int colour = 0; colour < progress->codec->num_components; colour++)
        if (memcmp(progress->missing[colour], none, sizeof none) != 0)
            return false;
    return true;
}

// The marker that ends a scan's coded data, or `end`. Stuffed zeros and restarts are part of it.
static const uint8_t *end_of_scan(const uint8_t *at, const uint8_t *end) {
    for (; (at = memchr(at, 0xff, (size_t)(end - at))) && at + 1 < end; at++)
        if (at[1] != 0 && at[1] != 0xff && (at[1] & ~7) != JPEG_RST0)
            return at;
    return end;
}

static void keep(FacedBuffer *copy, const uint8_t *from, const uint8_t *to) {
    memcpy(copy->data + copy->size, from, (size_t)(to - from));
    copy->size += (size_t)(to - from);
}

bool faced_jpeg_copy_needed_scans(const struct jpeg_decompress_struct *codec, int max_scans,
                                  FacedBuffer *copy) {
    Progress progress = {.codec = codec};
    memset(progress.missing, ALL_BITS, sizeof progress.missing);
    for (int i = 0; i < codec->comps_in_scan; i++)
        note_scan(&progress, codec->cur_comp_info[i]->component_index, codec->Ss, codec->Se,
                  codec->Al);
    const uint8_t *start = codec->src->next_input_byte, *end = start + codec->src->bytes_in_buffer;
    const uint8_t *marker = end_of_scan(start, end);
    keep(copy, start, marker);
    for (int scans = 1; end - marker >= 4 && marker[0] == 0xff && marker[1] != JPEG_EOI;) {
        const size_t size = (size_t)(marker[2] << 8 | marker[3]); // counts itself
        if (size < 2 || size > (size_t)(end - marker) - 2)
            return false;
        const uint8_t *next = marker + 2 + size;
        bool needed = true;
        if (marker[1] == START_OF_SCAN && ++scans <= max_scans) {
            needed = take_scan(&progress, (FacedBytes){marker + 4, size - 2});
            next = end_of_scan(next, end);
        } else if (marker[1] != HUFFMAN_TABLES && marker[1] != RESTART_INTERVAL) {
            return false;
        }
        if (needed)
            keep(copy, marker, next);
        marker = next;
    }
    if (end - marker < 2 || marker[0] != 0xff || marker[1] != JPEG_EOI)
        return false;
    keep(copy, marker, marker + 2);
    return is_complete(&progress);
}
