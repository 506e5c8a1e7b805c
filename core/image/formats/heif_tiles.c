// Finds a HEIC's tiles (ISO/IEC 23008-12), which libheif 1.15 does not hand out.
#include "core/image/formats/boxes.h"
#include "core/image/formats/hevc.h"

// Each tile is looked up in lists that `meta` holds. This bounds the bytes read to find them all.
enum { MAX_LOOKUP_BYTES = 1 << 27 };
enum { IN_FILE, IN_META };

// An item's bytes. Empty unless they are all there, and in one piece.
static FacedBytes data_of(const FacedTiles *tiles, uint64_t item) {
    FacedBytes list = content_of(tiles->meta, "iloc");
    const uint64_t version = take_number(&list, VERSION_SIZE) >> 24, sizes = take_number(&list, 2);
    const size_t offset_size = sizes >> 12, length_size = sizes >> 8 & 15;
    const size_t base_size = sizes >> 4 & 15, index_size = version ? sizes & 15 : 0;
    const size_t id_size = version < 2 ? 2 : 4;
    take_number(&list, id_size);
    while (list.size) {
        const uint64_t id = take_number(&list, id_size);
        const uint64_t place = take_number(&list, version ? 2 : 0) & 15;
        const bool in_other_file = take_number(&list, 2);
        const uint64_t base = take_number(&list, base_size), pieces = take_number(&list, 2);
        if (id != item) {
            take_bytes(&list, pieces * (index_size + offset_size + length_size));
            continue;
        }
        if (pieces != 1 || in_other_file || place > IN_META)
            break;
        take_bytes(&list, index_size);
        FacedBytes source = place == IN_FILE ? tiles->file : content_of(tiles->meta, "idat");
        take_bytes(&source, base);
        take_bytes(&source, take_number(&list, offset_size));
        const uint64_t length = take_number(&list, length_size);
        return length <= source.size ? take_bytes(&source, length) : (FacedBytes){0};
    }
    return (FacedBytes){0};
}

// What we use of an item's properties.
typedef struct {
    uint64_t width, height;
    int orientation;
    bool cropped;
    FacedBytes configuration;
    FacedColourCoding colours;
} Properties;

// For each orientation, the one that also holds a last step.
static const uint8_t then_turned_left[] = {0, 8, 5, 6, 7, 4, 1, 2, 3};
static const uint8_t then_flipped[2][9] = {{0, 4, 3, 2, 1, 8, 7, 6, 5},  // top to bottom
                                           {0, 2, 1, 4, 3, 6, 5, 8, 7}}; // left to right

static void apply(Box property, Properties *all) {
    FacedBytes *content = &property.content;
    if (is(&property, "ispe")) {
        take_number(content, VERSION_SIZE);
        all->width = take_number(content, 4);
        all->height = take_number(content, 4);
    } else if (is(&property, "irot")) {
        for (uint64_t turns = take_number(content, 1) & 3; turns > 0; turns--)
            all->orientation = then_turned_left[all->orientation];
    } else if (is(&property, "imir")) {
        all->orientation = then_flipped[take_number(content, 1) & 1][all->orientation];
    } else if (is(&property, "clap")) {
        all->cropped = true;
    } else if (is(&property, "hvcC")) {
        all->configuration = *content;
    } else if (is(&property, "colr") && content->size >= 11 &&
               memcmp(content->data, "nclx", TYPE_SIZE) == 0) {
        take_bytes(content, TYPE_SIZE + 4); // primaries and gamma are left aside
        all->colours = (FacedColourCoding){true, .matrix = (int)take_number(content, 2)};
        all->colours.full_range = take_number(content, 1) >> 7;
    }
}

// The numbers of an item's properties, each of `size` bytes. Their top bits mark essential ones.
static FacedBytes property_numbers(FacedBytes lists, uint64_t item, size_t *size) {
    const uint64_t head = take_number(&lists, VERSION_SIZE);
    *size = 1 + (head & 1);
    take_number(&lists, 4);
    while (lists.size) {
        const uint64_t id = take_number(&lists, head >> 24 ? 4 : 2);
        const FacedBytes numbers = take_bytes(&lists, take_number(&lists, 1) * *size);
        if (id == item)
            return numbers;
    }
    return (FacedBytes){0};
}

static Properties properties_of(FacedBytes meta, uint64_t item) {
    const FacedBytes both = content_of(meta, "iprp");
    size_t size;
    FacedBytes numbers = property_numbers(content_of(both, "ipma"), item, &size);
    Properties all = {.orientation = 1};
    while (numbers.size) {
        uint64_t number = take_number(&numbers, size) & ((1u << (8 * size - 1)) - 1);
        FacedBytes boxes = content_of(both, "ipco");
        for (Box box; number > 0 && take_box(&boxes, &box);)
            if (--number == 0)
                apply(box, &all);
    }
    return all;
}

static bool has_type(FacedBytes meta, uint64_t item, const char *type) {
    const char *actual = type_of(meta, item);
    return actual && memcmp(actual, type, TYPE_SIZE) == 0;
}

static uint64_t item_of_tile(const FacedTiles *tiles, size_t index) {
    FacedBytes parts = tiles->parts;
    take_bytes(&parts, index * tiles->id_size);
    return tiles->parts.size ? take_number(&parts, tiles->id_size) : tiles->primary;
}

bool faced_heif_tile(const FacedTiles *tiles, size_t index, FacedTile *tile) {
    const uint64_t item = item_of_tile(tiles, index);
    const Properties own = properties_of(tiles->meta, item);
    const FacedColourCoding colours =
        own.colours.known ? own.colours : properties_of(tiles->meta, tiles->primary).colours;
    *tile = (FacedTile){own.configuration, data_of(tiles, item), colours};
    return has_type(tiles->meta, item, "hvc1") && tile->data.size && !own.cropped &&
           (item == tiles->primary || own.orientation == 1) &&
           own.width == (uint64_t)tiles->tile_width && own.height == (uint64_t)tiles->tile_height;
}

static bool read_grid(FacedTiles *tiles) {
    FacedBytes grid = data_of(tiles, tiles->primary);
    const uint64_t version_and_flags = take_number(&grid, 2);
    const size_t size = version_and_flags & 1 ? 4 : 2;
    tiles->rows += (int)take_number(&grid, 1);
    tiles->columns += (int)take_number(&grid, 1);
    tiles->parts = parts_of(tiles->meta, tiles->primary, &tiles->id_size);
    return version_and_flags >> 8 == 0 && take_number(&grid, size) == (uint64_t)tiles->width &&
           take_number(&grid, size) == (uint64_t)tiles->height &&
           tiles->parts.size == tiles->id_size * tiles->rows * tiles->columns;
}

// Whether the tiles reach across a side, with none to spare.
static bool cover(int count, uint64_t tile, uint64_t side) {
    return side <= UINT16_MAX && tile <= side + FACED_HEIF_MAX_PADDING &&
           (count - 1) * tile < side && side <= count * tile;
}

bool faced_heif_find_tiles(FacedBytes file, FacedTiles *tiles) {
    const FacedBytes meta = boxes_in_meta(file);
    const uint64_t primary = primary_item(meta);
    const Properties whole = properties_of(meta, primary);
    *tiles =
        (FacedTiles){(int)whole.width, (int)whole.height, whole.orientation, .columns = 1,
                     .rows = 1,        .file = file,      .meta = meta,      .primary = primary};
    if (whole.cropped || (has_type(meta, primary, "grid") && !read_grid(tiles)))
        return false;
    const Properties first = properties_of(meta, item_of_tile(tiles, 0));
    tiles->tile_width = (int)first.width;
    tiles->tile_height = (int)first.height;
    const size_t count = (size_t)tiles->columns * tiles->rows;
    bool ok = cover(tiles->columns, first.width, whole.width) &&
              cover(tiles->rows, first.height, whole.height) &&
              count * meta.size <= MAX_LOOKUP_BYTES;
    for (size_t i = 0; ok && i < count; i++) {
        FacedTile tile;
        ok = faced_heif_tile(tiles, i, &tile);
        tiles->coded_size += tile.data.size;
    }
    return ok;
}
