#include "core/image/formats/jpeg.h"

#include <jerror.h>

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
    if (setjmp(((FacedJpegErrors *)codec->err)->escape))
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
    FacedJpegErrors errors;
    struct jpeg_compress_struct codec = {.err = faced_jpeg_catch(&errors)};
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
