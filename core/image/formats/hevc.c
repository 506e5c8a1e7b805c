// Decodes a HEIC's tiles with libde265, each on any core and straight to its place in the upright
// image. libheif would hold several copies of the whole image, and gives no say over the filters.
#include "core/image/formats/hevc.h"
#include "core/image/formats/boxes.h"

#include <libde265/de265.h>

enum { BAND_ROWS = 32, MAX_THREADS = 4 };

typedef struct {
    const FacedReading *reading;
    const FacedTiles *tiles;
    int threads; // for each tile
} Decoding;

static size_t tile_count(const FacedTiles *tiles) {
    return (size_t)tiles->columns * (size_t)tiles->rows;
}

int faced_hevc_pixel_memory(const FacedTiles *tiles, bool deep) {
    // libde265 holds three planes, a copy to filter, and its notes on each block.
    const size_t each_tile = 2 * 3 * (deep ? 2 : 1) + 1, count = tile_count(tiles);
    const size_t decoding =
        faced_divide_up(each_tile * FACED_MIN(count, FACED_MAX_POOL_THREADS), count);
    // Afterwards the image may be copied, to turn it or to hand it over.
    return 3 + (int)FACED_MAX(decoding, 3);
}

// The filters that hide the edges of blocks take an eighth of the time. With this much data to a
// pixel they change nothing that tells faces apart.
static bool is_finely_coded(const FacedTiles *tiles) {
    enum { PIXELS_PER_BYTE = 12 };
    return tiles->coded_size * PIXELS_PER_BYTE >= (size_t)tiles->width * (size_t)tiles->height;
}

// Each unit of coded data follows its size.
static bool push_unit(de265_decoder_context *decoder, FacedBytes *units, size_t size_bytes) {
    const uint64_t size = take_number(units, size_bytes);
    const FacedBytes unit = take_bytes(units, size);
    return size >= 2 && unit.size == size && size <= INT32_MAX &&
           de265_push_NAL(decoder, unit.data, (int)size, 0, NULL) == DE265_OK;
}

static bool push_tile(de265_decoder_context *decoder, FacedTile tile) {
    enum { SUMMARY_SIZE = 21 }; // of what the parameter sets say again
    FacedBytes *sets = &tile.configuration;
    take_bytes(sets, SUMMARY_SIZE);
    const size_t size_bytes = (take_number(sets, 1) & 3) + 1;
    bool ok = true;
    for (uint64_t kinds = take_number(sets, 1); ok && kinds > 0; kinds--) {
        take_number(sets, 1);
        for (uint64_t count = take_number(sets, 2); ok && count > 0; count--)
            ok = push_unit(decoder, sets, 2);
    }
    while (ok && tile.data.size)
        ok = push_unit(decoder, &tile.data, size_bytes);
    return ok && de265_flush_data(decoder) == DE265_OK;
}

// Gives the first picture, which lasts until the next call on the decoder.
static const struct de265_image *decode_picture(de265_decoder_context *decoder,
                                                de265_error *result) {
    const struct de265_image *picture = NULL;
    for (int more = 1; more && !picture && (*result = de265_decode(decoder, &more)) == DE265_OK;)
        picture = de265_peek_next_picture(decoder);
    return picture;
}

// False if the picture is not the one that the container promised.
static bool planes_of(const struct de265_image *picture, const FacedTiles *tiles,
                      FacedColourCoding colours, FacedPlanes *planes) {
    const enum de265_chroma chroma = de265_get_chroma_format(picture);
    if (!colours.known)
        colours = (FacedColourCoding){true, de265_get_image_full_range_flag(picture),
                                      de265_get_image_matrix_coefficients(picture)};
    *planes = (FacedPlanes){.bits = de265_get_bits_per_pixel(picture, 0),
                            .half_width = chroma != de265_chroma_444,
                            .half_height = chroma == de265_chroma_420,
                            .colours = colours};
    for (int i = 0; i < (chroma == de265_chroma_mono ? 1 : 3); i++) {
        int stride;
        planes->planes[i] = de265_get_image_plane(picture, i, &stride);
        planes->strides[i] = (size_t)stride;
        if (!planes->planes[i] || de265_get_bits_per_pixel(picture, i) != planes->bits ||
            de265_get_image_width(picture, i) << (i && planes->half_width) < tiles->tile_width ||
            de265_get_image_height(picture, i) << (i && planes->half_height) < tiles->tile_height)
            return false;
    }
    return planes->bits >= 8 && planes->bits <= 16;
}

static bool place_tile(const Decoding *decoding, size_t index, const FacedPlanes *planes,
                       FacedError *error) {
    const FacedTiles *tiles = decoding->tiles;
    const int left = (int)(index % tiles->columns) * tiles->tile_width;
    const int top = (int)(index / tiles->columns) * tiles->tile_height;
    const int height = FACED_MIN(tiles->tile_height, tiles->height - top);
    FacedImage band;
    if (!faced_image_allocate(&band, FACED_MIN(tiles->tile_width, tiles->width - left), BAND_ROWS,
                              3, error))
        return false;
    for (int y = 0; y < height; y += BAND_ROWS) {
        band.height = FACED_MIN(BAND_ROWS, height - y);
        faced_planes_to_rgb(planes, y, &band);
        faced_image_place(&band, left, top + y, tiles->orientation, &decoding->reading->image);
    }
    faced_image_free(&band);
    return true;
}

static bool decode_tile(void *context, size_t index, FacedError *error) {
    Decoding *decoding = context;
    FacedReading reading = {.info = decoding->reading->info, .error = error};
    de265_decoder_context *decoder = de265_new_decoder();
    if (!decoder)
        return faced_out_of_memory(error);
    FacedTile tile;
    faced_heif_tile(decoding->tiles, index, &tile);
    if (decoding->threads > 1)
        de265_start_worker_threads(decoder, decoding->threads);
    const bool fine = is_finely_coded(decoding->tiles);
    de265_set_parameter_bool(decoder, DE265_DECODER_PARAM_DISABLE_DEBLOCKING, fine);
    de265_set_parameter_bool(decoder, DE265_DECODER_PARAM_DISABLE_SAO, fine);
    de265_error result = DE265_OK;
    const struct de265_image *picture =
        push_tile(decoder, tile) ? decode_picture(decoder, &result) : NULL;
    FacedPlanes planes;
    bool ok;
    if (result == DE265_ERROR_OUT_OF_MEMORY)
        ok = faced_out_of_memory(error);
    else if (!picture || !planes_of(picture, decoding->tiles, tile.colours, &planes))
        ok = faced_reading_damaged(&reading, "a part of its picture cannot be decoded");
    else
        ok = place_tile(decoding, index, &planes, error);
    de265_free_decoder(decoder);
    return ok;
}

bool faced_hevc_decode(FacedReading *reading, const FacedTiles *tiles) {
    FacedPool *pool = reading->options->pool;
    // Most encoders let the rows of an untiled picture be decoded side by side.
    const int threads = tile_count(tiles) > 1 ? 1 : FACED_MIN(faced_pool_size(pool), MAX_THREADS);
    Decoding decoding = {reading, tiles, threads};
    const FacedImage stored = {tiles->width, tiles->height, .channels = 3};
    return faced_image_allocate_upright(&reading->image, &stored, tiles->orientation,
                                        reading->error) &&
           faced_pool_try(pool, tile_count(tiles), decode_tile, &decoding, reading->error);
}
