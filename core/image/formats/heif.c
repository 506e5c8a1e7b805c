// HEIC and AVIF, on libheif. The container's own rotation and mirroring say which way is up, and
// libheif applies them. The EXIF orientation only repeats them, so it counts only without them.
// libheif checks every file, but hevc.c decodes the plain HEVC tiles that phones write.
#include "core/image/formats/formats.h"
#include "core/image/formats/hevc.h"

#include <libheif/heif.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// libheif holds the coded planes and each step of their conversion. Measured with full chroma.
enum { PIXEL_MEMORY = 10, DEEP_PIXEL_MEMORY = 20 };

typedef struct {
    const char *type, *name;
    enum heif_compression_format format;
    const char *package; // NULL for a coding that we can only name
} Coding;

static const Coding codings[] = {
    {"hvc1", "HEVC", heif_compression_HEVC, "libheif-plugin-libde265"},
    {"av01", "AV1", heif_compression_AV1, "libheif-plugin-dav1d"},
    {"avc1", .name = "H.264 coding"},
    {"vvc1", .name = "VVC coding"},
    {"evc1", .name = "EVC coding"},
    {"lhv1", .name = "layered HEVC coding"},
    {"jpeg", .name = "JPEG coding"},
    {"j2k1", .name = "JPEG 2000 coding"},
    {"unci", .name = "uncompressed samples"},
    {"tmap", .name = "a tone map as the primary image"},
    {"encv", .name = "encryption"},
};

static void start_libheif(void) {
    heif_init(NULL);
}

void faced_image_load_plugins(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libheif);
}

// libheif would call most of these files damaged.
static bool check_coding(FacedReading *reading) {
    const char *type = faced_heif_coding(reading->file);
    if (!type)
        return true;
    for (const Coding *coding = codings; coding < codings + FACED_COUNT(codings); coding++) {
        if (memcmp(type, coding->type, 4) != 0)
            continue;
        if (!coding->package)
            return faced_reading_rare_variant(reading, coding->name);
        return heif_have_decoder_for_format(coding->format) ||
               faced_fail(reading->error, FACED_UNSUPPORTED, "unsupported_format",
                          "%s needs the package %s on the server, to decode %s. "
                          "Install it, or send a JPEG.",
                          reading->info.format, coding->package, coding->name);
    }
    char variant[] = "an image of type ....";
    char *letters = strchr(variant, '.');
    for (int i = 0; i < 4; i++)
        if (type[i] >= ' ' && type[i] <= '~')
            letters[i] = type[i];
    return faced_reading_rare_variant(reading, variant);
}

// libheif files some of what it lacks under invalid input, with a subcode that says otherwise.
static bool lacks_feature(struct heif_error result) {
    return result.code == heif_error_Unsupported_feature ||
           result.code == heif_error_Unsupported_filetype ||
           result.code == heif_error_Plugin_loading_error ||
           (result.subcode >= heif_suberror_Unsupported_codec &&
            result.subcode <= heif_suberror_Unsupported_bit_depth);
}

static bool check(FacedReading *reading, struct heif_error result) {
    if (result.code == heif_error_Ok)
        return true;
    if (result.subcode == heif_suberror_Security_limit_exceeded)
        return faced_fail(reading->error, FACED_TOO_LARGE, "image_too_large",
                          "The %s file is past libheif's limits (%.200s). Scale it down.",
                          reading->info.format, result.message);
    if (result.code == heif_error_Memory_allocation_error)
        return faced_out_of_memory(reading->error);
    if (lacks_feature(result))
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

static bool decode_with_libheif(FacedReading *reading, struct heif_context *file,
                                const struct heif_image_handle *handle) {
    int longer_side = FACED_MAX(reading->info.width, reading->info.height);
    heif_context_set_maximum_image_size_limit(file, longer_side + FACED_HEIF_MAX_PADDING);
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

// The limit on pixels was checked against libheif's account.
static bool is_size_of(const struct heif_image_handle *handle, const FacedTiles *tiles) {
    const bool swapped = faced_orientation_swaps_sides(tiles->orientation);
    return heif_image_handle_get_width(handle) == (swapped ? tiles->height : tiles->width) &&
           heif_image_handle_get_height(handle) == (swapped ? tiles->width : tiles->height);
}

// `tiles` is NULL if none were found.
static bool read_pixels(FacedReading *reading, struct heif_context *file,
                        const struct heif_image_handle *handle, const FacedTiles *tiles) {
    const bool deep = heif_image_handle_get_luma_bits_per_pixel(handle) > 8;
    if (!tiles || !is_size_of(handle, tiles) || heif_image_handle_has_alpha_channel(handle)) {
        reading->pixel_memory = deep ? DEEP_PIXEL_MEMORY : PIXEL_MEMORY;
        return !reading->options || decode_with_libheif(reading, file, handle);
    }
    reading->pixel_memory = faced_hevc_pixel_memory(tiles, deep);
    return !reading->options || faced_hevc_decode(reading, tiles);
}

// Tries the file as it is, so that a libheif that knows its links sees them all. `copy` receives
// any memory that `file` goes on reading from.
static bool open_file(FacedReading *reading, struct heif_context *file, FacedBuffer *copy) {
    FacedBytes bytes = reading->file;
    struct heif_error result =
        heif_context_read_from_memory_without_copy(file, bytes.data, bytes.size, NULL);
    if (result.code == heif_error_Invalid_input) {
        if (!faced_buffer_reserve(copy, bytes.size, reading->error))
            return false;
        if (faced_heif_simplify_links(bytes, copy->data))
            result = heif_context_read_from_memory_without_copy(file, copy->data, bytes.size, NULL);
    }
    return check(reading, result);
}

bool faced_read_heif(FacedReading *reading) {
    faced_image_load_plugins();
    struct heif_context *file = heif_context_alloc();
    if (!file)
        return faced_out_of_memory(reading->error);
    struct heif_image_handle *handle = NULL;
    FacedBuffer copy = {0};
    FacedTiles tiles;
    const bool found = faced_heif_find_tiles(reading->file, &tiles);
    bool ok = check_coding(reading) && open_file(reading, file, &copy) &&
              check(reading, heif_context_get_primary_image_handle(file, &handle)) &&
              take_exif(reading, handle) &&
              faced_reading_measure(reading, heif_image_handle_get_width(handle),
                                    heif_image_handle_get_height(handle)) &&
              read_pixels(reading, file, handle, found ? &tiles : NULL);
    heif_image_handle_release(handle);
    heif_context_free(file);
    faced_buffer_free(&copy);
    return ok;
}
