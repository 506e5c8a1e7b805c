// JPEG, on libjpeg-turbo. Its libjpeg interface is used because that reports every warning, which
// tells a file with a few stray bytes from one that has lost part of its picture.
#include "core/image/formats/formats.h"
#include "core/image/formats/jpeg_scans.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jerror.h>
#include <jpeglib.h>

// libjpeg's errors must not return, so they jump to `escape`.
typedef struct {
    struct jpeg_error_mgr manager;
    jmp_buf escape;
} Errors;

// Each scan of a progressive file is a pass over the whole image. Encoders write about ten.
enum { MAX_SCANS = 100 };
enum { ROWS_AT_ONCE = 16 };
// A file may lose its last row of blocks, and one more for each ROWS_PER_LOSS. In a picture of
// fewer than MIN_ROWS, even one is too much.
enum { ROWS_PER_LOSS = 40, MIN_ROWS = 6 };

static void on_error(j_common_ptr codec) {
    longjmp(((Errors *)codec->err)->escape, 1);
}

// Whether no colour and no detail is left for a later scan.
static bool in_last_scan(const struct jpeg_decompress_struct *codec) {
    if (codec->input_scan_number == 0)
        return false;
    for (int i = 0; i < codec->num_components; i++) {
        if (!codec->comp_info[i].quant_table) // set by the colour's first scan
            return false;
        for (int k = 0; codec->coef_bits && k < DCTSIZE2; k++)
            if (codec->coef_bits[i][k] != 0)
                return false;
    }
    return true;
}

// A last scan that refines adds only the lowest bit to a picture that is already whole.
static bool little_is_left(const struct jpeg_decompress_struct *codec) {
    unsigned rows = codec->total_iMCU_rows, left = rows - codec->input_iMCU_row;
    return (codec->progressive_mode && codec->Ah > 0) ||
           (rows >= MIN_ROWS && left <= 1 + rows / ROWS_PER_LOSS);
}

// Small cameras drop a file's end marker or its last bytes, and libjpeg makes up what is missing.
static bool loses_picture(const struct jpeg_decompress_struct *codec, int warning) {
    switch (warning) {
    case JWRN_JPEG_EOF:
        // The Huffman decoder reads ahead, and warns again if it needed what was not there.
        return !in_last_scan(codec) || (codec->arith_code && !little_is_left(codec));
    case JWRN_HIT_MARKER:
    case JWRN_MUST_RESYNC:
        return !in_last_scan(codec) || !little_is_left(codec);
    default:
        return warning == JWRN_HUFF_BAD_CODE;
    }
}

static void on_message(j_common_ptr codec, int level) {
    if (level < 0 && codec->is_decompressor &&
        loses_picture((j_decompress_ptr)codec, codec->err->msg_code))
        on_error(codec);
}

static struct jpeg_error_mgr *catch_errors(Errors *errors) {
    jpeg_std_error(&errors->manager);
    errors->manager.error_exit = on_error;
    errors->manager.emit_message = on_message;
    return &errors->manager;
}

static bool too_many_scans(const struct jpeg_decompress_struct *codec) {
    return codec->input_scan_number > MAX_SCANS;
}

static void on_progress(j_common_ptr codec) {
    if (too_many_scans((j_decompress_ptr)codec))
        on_error(codec);
}

static bool explain_failure(FacedReading *reading, j_decompress_ptr codec) {
    if (too_many_scans(codec))
        return faced_reading_rare_variant(reading, "more than 100 progressive scans");
    char cause[JMSG_LENGTH_MAX];
    switch (codec->err->msg_code) {
    case JERR_OUT_OF_MEMORY:
        return faced_out_of_memory(reading->error);
    case JERR_BAD_PRECISION:
        return faced_reading_rare_variant(reading, "12-bit or 16-bit samples");
    case JERR_SOF_UNSUPPORTED:
        return faced_reading_rare_variant(reading, "lossless or hierarchical coding");
    case JERR_FRACT_SAMPLE_NOTIMPL:
    case JERR_CONVERSION_NOTIMPL:
        return faced_reading_rare_variant(reading, "an unusual layout of colours");
    case JWRN_HIT_MARKER:
        return faced_reading_damaged(reading, "part of its picture is missing");
    default:
        codec->err->format_message((j_common_ptr)codec, cause);
        return faced_reading_damaged(reading, cause);
    }
}

// Notes where the first EXIF segment lies. jpeg_save_markers would copy every segment, in time
// that grows with the square of their number.
static boolean on_app1_segment(j_decompress_ptr codec) {
    struct jpeg_source_mgr *source = codec->src;
    const uint8_t *segment = source->next_input_byte; // opens with its size, which counts itself
    size_t size = source->bytes_in_buffer < 2 ? SIZE_MAX : (size_t)(segment[0] << 8 | segment[1]);
    if (size > source->bytes_in_buffer)
        ERREXIT(codec, JERR_INPUT_EOF);
    FacedBytes *exif = codec->client_data;
    if (!exif->size && size > 6 && memcmp(segment + 2, "Exif", 4) == 0)
        *exif = (FacedBytes){segment + 2, size - 2};
    source->skip_input_data(codec, (long)size);
    return TRUE;
}

// Halves, quarters and eighths are the scales that libjpeg-turbo has fast code for.
static unsigned shrink_factor(const FacedReading *reading) {
    int min_width = reading->options->min_width, min_height = reading->options->min_height;
    if (min_width == 0 && min_height == 0)
        return 1;
    int factor = 8;
    while (factor > 1 &&
           (reading->info.width / factor < min_width || reading->info.height / factor < min_height))
        factor /= 2;
    return (unsigned)factor;
}

// In place. JPEG stores the inks inverted, so 255 is bare paper.
static void inks_to_rgb(FacedImage *image) {
    size_t count = (size_t)image->width * (size_t)image->height;
    for (size_t i = 0; i < count; i++) {
        unsigned black = image->pixels[4 * i + 3];
        for (int c = 0; c < 3; c++)
            image->pixels[3 * i + c] = (uint8_t)((image->pixels[4 * i + c] * black + 127) / 255);
    }
    image->channels = 3;
}

static bool read_header(FacedReading *reading, j_decompress_ptr codec) {
    jpeg_mem_src(codec, reading->file.data, reading->file.size);
    jpeg_set_marker_processor(codec, JPEG_APP0 + 1, on_app1_segment);
    jpeg_read_header(codec, TRUE);
    const FacedBytes *exif = codec->client_data;
    if ((exif->size && !faced_reading_take_exif(reading, *exif)) ||
        !faced_reading_measure(reading, codec->image_width, codec->image_height))
        return false;
    // Beside the pixels lie a turned copy, or else two bytes for each coefficient of every scan.
    reading->pixel_memory =
        FACED_MAX(codec->num_components, 3) * (jpeg_has_multiple_scans(codec) ? 3 : 2);
    if (!reading->options)
        return true;
    if (codec->out_color_space != JCS_CMYK)
        codec->out_color_space = reading->options->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    codec->scale_denom = shrink_factor(reading);
    return true;
}

// libjpeg-turbo before 3.0 leaves pixels unset if it crops colours that are sampled more coarsely.
static bool can_crop(const struct jpeg_decompress_struct *codec) {
    return codec->max_h_samp_factor <= 2 && codec->max_v_samp_factor <= 2;
}

// Goes to the part that is wanted, and gives its number of rows. The codes of the rows above it
// must still be read, but those below need not.
static int seek_part(FacedReading *reading, j_decompress_ptr codec) {
    FacedImageInfo *info = &reading->info;
    if (!reading->options->part.width || !can_crop(codec))
        return (int)codec->output_height;
    const FacedBox wanted = faced_box_as_stored(reading->options->part, reading->orientation,
                                                info->width, info->height);
    const int factor = (int)codec->scale_denom;
    JDIMENSION left = wanted.x / factor;
    JDIMENSION columns = faced_divide_up(wanted.x + wanted.width, factor) - left;
    const int top = wanted.y / factor;
    const int rows = (int)faced_divide_up(wanted.y + wanted.height, factor) - top;
    jpeg_crop_scanline(codec, &left, &columns); // which widens it to a block's edge
    jpeg_skip_scanlines(codec, top);
    FacedBox read = {.x = (int)left * factor, .y = top * factor};
    read.width = FACED_MIN((int)columns * factor, (int)codec->image_width - read.x);
    read.height = FACED_MIN(rows * factor, (int)codec->image_height - read.y);
    info->part = faced_box_upright(read, reading->orientation, info->width, info->height);
    return rows;
}

static bool read_pixels(FacedReading *reading, j_decompress_ptr codec) {
    FacedImage *image = &reading->image;
    jpeg_start_decompress(codec);
    const int height = seek_part(reading, codec);
    if (!faced_image_allocate(image, (int)codec->output_width, height, codec->output_components,
                              reading->error))
        return false;
    for (int top = 0; top < height;) {
        JSAMPROW rows[ROWS_AT_ONCE];
        const int count = FACED_MIN(ROWS_AT_ONCE, image->height - top);
        for (int i = 0; i < count; i++)
            rows[i] = faced_image_row(image, top + i);
        top += (int)jpeg_read_scanlines(codec, rows, (JDIMENSION)count);
    }
    if (codec->out_color_space == JCS_CMYK)
        inks_to_rgb(image);
    return true;
}

// Has libjpeg go on in `copy`, which lacks the scans that the shrunken picture would not show.
static bool leave_out_scans(FacedReading *reading, j_decompress_ptr codec, FacedBuffer *copy) {
    if (!codec->progressive_mode || codec->scale_denom == 1 || codec->src->bytes_in_buffer == 0)
        return true;
    if (!faced_buffer_reserve(copy, codec->src->bytes_in_buffer, reading->error))
        return false;
    if (faced_jpeg_copy_needed_scans(codec, MAX_SCANS, copy)) {
        codec->src->next_input_byte = copy->data;
        codec->src->bytes_in_buffer = copy->size;
        codec->do_block_smoothing = FALSE; // which would guess at what is left out
    }
    return true;
}

// libjpeg's errors leave this by a jump, so it owns nothing.
static bool try_reading(FacedReading *reading, j_decompress_ptr codec,
                        struct jpeg_progress_mgr *progress, FacedBuffer *copy) {
    if (setjmp(((Errors *)codec->err)->escape))
        return explain_failure(reading, codec);
    jpeg_create_decompress(codec);
    codec->progress = progress;
    return read_header(reading, codec) &&
           (!reading->options ||
            (leave_out_scans(reading, codec, copy) && read_pixels(reading, codec)));
}

bool faced_read_jpeg(FacedReading *reading) {
    Errors errors;
    FacedBytes exif = {0};
    struct jpeg_progress_mgr progress = {.progress_monitor = on_progress};
    struct jpeg_decompress_struct codec = {.err = catch_errors(&errors), .client_data = &exif};
    FacedBuffer copy = {0};
    bool ok = try_reading(reading, &codec, &progress, &copy);
    jpeg_destroy_decompress(&codec);
    faced_buffer_free(&copy);
    return ok;
}

// Lets libjpeg write straight into the spare room of a buffer.
typedef struct {
    struct jpeg_destination_mgr manager;
    FacedBuffer *file;
    FacedError *error;
} Destination;

static void make_room(j_compress_ptr codec) {
    Destination *destination = (Destination *)codec->dest;
    FacedBuffer *file = destination->file;
    if (!faced_buffer_reserve(file, 16384, destination->error))
        ERREXIT1(codec, JERR_OUT_OF_MEMORY, 0);
    codec->dest->next_output_byte = file->data + file->size;
    codec->dest->free_in_buffer = file->capacity - file->size;
}

static boolean on_full(j_compress_ptr codec) {
    FacedBuffer *file = ((Destination *)codec->dest)->file;
    file->size = file->capacity;
    make_room(codec);
    return TRUE;
}

static void on_finish(j_compress_ptr codec) {
    FacedBuffer *file = ((Destination *)codec->dest)->file;
    file->size = file->capacity - codec->dest->free_in_buffer;
}

static bool try_compress(const FacedImage *image, int quality, j_compress_ptr codec,
                         Destination *destination) {
    if (setjmp(((Errors *)codec->err)->escape))
        return faced_out_of_memory(destination->error);
    jpeg_create_compress(codec);
    codec->dest = &destination->manager;
    codec->image_width = (JDIMENSION)image->width;
    codec->image_height = (JDIMENSION)image->height;
    codec->input_components = image->channels;
    codec->in_color_space = image->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, quality, TRUE);
    jpeg_start_compress(codec, TRUE);
    while (codec->next_scanline < codec->image_height)
        jpeg_write_scanlines(codec, &(JSAMPROW){faced_image_row(image, (int)codec->next_scanline)},
                             1);
    jpeg_finish_compress(codec);
    return true;
}

bool faced_image_encode_jpeg(const FacedImage *image, int quality, FacedBuffer *file,
                             FacedError *error) {
    Errors errors;
    struct jpeg_compress_struct codec = {.err = catch_errors(&errors)};
    Destination destination = {.file = file, .error = error};
    destination.manager.init_destination = make_room;
    destination.manager.empty_output_buffer = on_full;
    destination.manager.term_destination = on_finish;
    size_t size_before = file->size;
    bool ok = try_compress(image, quality, &codec, &destination);
    jpeg_destroy_compress(&codec);
    if (!ok)
        file->size = size_before;
    return ok;
}
