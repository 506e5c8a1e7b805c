// HEIC, on libheif. The container's own rotation and mirroring say which way is up, and libheif
// applies them. The EXIF orientation only repeats them, so it counts only in a file without them.
#include "core/image/formats/formats.h"

#include <libheif/heif.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Coded pictures and tiles are padded, so they may be larger than the image by this much.
enum { MAX_PADDING = 1024 };

static void load_plugins(void) {
    heif_init(NULL);
}

static bool check(FacedReading *reading, struct heif_error result) {
    if (result.code == heif_error_Ok)
        return true;
    if (result.subcode == heif_suberror_Security_limit_exceeded)
        return faced_fail(reading->error, FACED_TOO_LARGE, "image_too_large",
                          "The HEIC file is past libheif's limits (%.200s). Scale it down.",
                          result.message);
    if (result.code == heif_error_Memory_allocation_error)
        return faced_out_of_memory(reading->error);
    if (result.code == heif_error_Unsupported_feature)
        return faced_reading_rare_variant(reading, result.message);
    return faced_reading_damaged(reading, result.message);
}

// libheif 1.15 cannot list these boxes, but each has a fixed header.
static bool container_turns_image(FacedBytes file) {
    return memmem(file.data, file.size, "\0\0\0\x09irot", 8) ||
           memmem(file.data, file.size, "\0\0\0\x09imir", 8);
}

static bool take_exif(FacedReading *reading, const struct heif_image_handle *handle) {
    enum { LEAD = 4 }; // a HEIC's EXIF opens with the length of its prefix
    heif_item_id id;
    if (container_turns_image(reading->file) ||
        heif_image_handle_get_list_of_metadata_block_IDs(handle, "Exif", &id, 1) < 1)
        return true;
    size_t size = heif_image_handle_get_metadata_size(handle, id);
    if (size <= LEAD)
        return true;
    uint8_t *block = malloc(size);
    if (!block)
        return faced_out_of_memory(reading->error);
    bool ok = check(reading, heif_image_handle_get_metadata(handle, id, block)) &&
              faced_reading_take_exif(reading, (FacedBytes){block + LEAD, size - LEAD});
    free(block);
    return ok;
}

static bool copy_pixels(FacedReading *reading, const struct heif_image *decoded, int channels) {
    int stride, width = heif_image_get_width(decoded, heif_channel_interleaved);
    int height = heif_image_get_height(decoded, heif_channel_interleaved);
    const uint8_t *rows = heif_image_get_plane_readonly(decoded, heif_channel_interleaved, &stride);
    FacedImage *image = &reading->image;
    if (!faced_reading_measure(reading, width, height) ||
        !faced_image_allocate(image, width, height, channels, reading->error))
        return false;
    for (int y = 0; y < height; y++)
        memcpy(faced_image_row(image, y), rows + (size_t)y * (size_t)stride,
               faced_image_row_size(image));
    return true;
}

static bool read_pixels(FacedReading *reading, struct heif_context *file,
                        const struct heif_image_handle *handle) {
    if (!heif_have_decoder_for_format(heif_compression_HEVC))
        return faced_fail(reading->error, FACED_UNSUPPORTED, "unsupported_format",
                          "HEIC needs the package libheif-plugin-libde265 on the server. "
                          "Install it, or send a JPEG.");
    int longer_side = FACED_MAX(reading->info.width, reading->info.height);
    heif_context_set_maximum_image_size_limit(file, longer_side + MAX_PADDING);
    heif_context_set_max_decoding_threads(file, 0);
    bool alpha = heif_image_handle_has_alpha_channel(handle);
    enum heif_chroma layout = alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
    struct heif_image *decoded = NULL;
    bool ok =
        check(reading, heif_decode_image(handle, &decoded, heif_colorspace_RGB, layout, NULL)) &&
        copy_pixels(reading, decoded, alpha ? 4 : 3);
    heif_image_release(decoded);
    return ok;
}

bool faced_read_heic(FacedReading *reading) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_plugins);
    struct heif_context *file = heif_context_alloc();
    if (!file)
        return faced_out_of_memory(reading->error);
    struct heif_image_handle *handle = NULL;
    bool ok = check(reading, heif_context_read_from_memory_without_copy(
                                 file, reading->file.data, reading->file.size, NULL)) &&
              check(reading, heif_context_get_primary_image_handle(file, &handle)) &&
              take_exif(reading, handle) &&
              faced_reading_measure(reading, heif_image_handle_get_width(handle),
                                    heif_image_handle_get_height(handle)) &&
              (!reading->options || read_pixels(reading, file, handle));
    heif_image_handle_release(handle);
    heif_context_free(file);
    return ok;
}
