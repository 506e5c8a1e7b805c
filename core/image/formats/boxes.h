// The boxes that a HEIF file is a tree of (ISO/IEC 14496-12). Private to core/image.
//
// Each take_ call moves its first argument past what it has read. Nothing here fails on a short or
// missing box: it reads as empty, and its numbers as small ones.
#pragma once

#include "core/base/bytes.h"

#include <string.h>

enum { HEADER_SIZE = 8, VERSION_SIZE = 4, TYPE_SIZE = 4, COUNT_SIZE = 2 };

typedef struct {
    FacedBytes whole, content;
} Box;

static inline uint64_t take_number(FacedBytes *bytes, size_t size) {
    uint64_t number = 0;
    for (; size > 0 && bytes->size > 0; size--, bytes->size--)
        number = number << 8 | *bytes->data++;
    return number;
}

static inline FacedBytes take_bytes(FacedBytes *bytes, uint64_t size) {
    const FacedBytes taken = {bytes->data, FACED_MIN(size, bytes->size)};
    if (taken.size)
        *bytes = (FacedBytes){bytes->data + taken.size, bytes->size - taken.size};
    return taken;
}

// The width of a box's item numbers, which grew to four bytes in the version `wide_since`.
static inline size_t take_id_size(FacedBytes *content, unsigned wide_since) {
    return take_number(content, VERSION_SIZE) >> 24 < wide_since ? 2 : 4;
}

static inline bool take_box(FacedBytes *boxes, Box *box) {
    FacedBytes rest = *boxes;
    uint64_t size = take_number(&rest, 4);
    take_number(&rest, TYPE_SIZE);
    if (size == 1)
        size = take_number(&rest, 8);
    size_t header = boxes->size - rest.size;
    if (header < HEADER_SIZE || size < header || size > boxes->size)
        return false;
    *box = (Box){{boxes->data, size}, {rest.data, size - header}};
    *boxes = (FacedBytes){boxes->data + size, boxes->size - size};
    return true;
}

static inline bool is(const Box *box, const char *type) {
    return memcmp(box->whole.data + 4, type, TYPE_SIZE) == 0;
}

// Empty if there is no such box.
static inline FacedBytes content_of(FacedBytes boxes, const char *type) {
    for (Box box; take_box(&boxes, &box);)
        if (is(&box, type))
            return box.content;
    return (FacedBytes){0};
}

static inline FacedBytes boxes_in_meta(FacedBytes file) {
    FacedBytes meta = content_of(file, "meta");
    take_number(&meta, VERSION_SIZE);
    return meta;
}

static inline uint64_t primary_item(FacedBytes meta) {
    FacedBytes content = content_of(meta, "pitm");
    size_t id_size = take_id_size(&content, 1);
    return take_number(&content, id_size);
}

static inline const char *type_of(FacedBytes meta, uint64_t item) {
    FacedBytes entries = content_of(meta, "iinf");
    size_t count_size = take_id_size(&entries, 1);
    take_number(&entries, count_size);
    for (Box entry; take_box(&entries, &entry);) {
        size_t id_size = take_id_size(&entry.content, 3);
        uint64_t id = take_number(&entry.content, id_size);
        bool encrypted = take_number(&entry.content, 2);
        if (id == item && entry.content.size >= TYPE_SIZE)
            return encrypted ? "encv" : (const char *)entry.content.data;
    }
    return NULL;
}

// The numbers of the items that a derived image is made of, each of `id_size` bytes.
static inline FacedBytes parts_of(FacedBytes meta, uint64_t item, size_t *id_size) {
    FacedBytes links = content_of(meta, "iref");
    *id_size = take_id_size(&links, 1);
    for (Box link; take_box(&links, &link);)
        if (is(&link, "dimg") && take_number(&link.content, *id_size) == item) {
            take_number(&link.content, COUNT_SIZE);
            return link.content;
        }
    return (FacedBytes){0};
}
