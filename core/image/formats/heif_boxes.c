// What we read of a HEIF's container ourselves, where libheif cannot.
//
// A HEIF file is a tree of boxes. Its `meta` box lists items, names one as the primary image, and
// links the others to it (ISO/IEC 14496-12, 8.11).
//
// Since iOS 18 an iPhone adds a `tmap` item, the HDR version of the photo, and links the EXIF, the
// thumbnail, the gain map and the depth map to both versions. libheif before 1.18 refuses the whole
// file for a link with two targets, or for one whose target is a `tmap`.
#include "core/image/formats/boxes.h"
#include "core/image/formats/formats.h"

#include <string.h>

enum { MAX_DERIVATIONS = 4 };

static bool is_derived(const char *type) {
    return memcmp(type, "grid", TYPE_SIZE) == 0 || memcmp(type, "iden", TYPE_SIZE) == 0 ||
           memcmp(type, "iovl", TYPE_SIZE) == 0;
}

const char *faced_heif_coding(FacedBytes file) {
    FacedBytes meta = boxes_in_meta(file);
    uint64_t item = primary_item(meta);
    for (int depth = 0; depth <= MAX_DERIVATIONS; depth++) {
        const char *type = type_of(meta, item);
        if (!type || !is_derived(type))
            return type;
        size_t id_size;
        FacedBytes parts = parts_of(meta, item, &id_size);
        item = take_number(&parts, id_size);
    }
    return NULL;
}

// These give the end of what they wrote. None writes more than the box that it stands for.
static uint8_t *put_number(uint8_t *to, uint64_t number, size_t size) {
    while (size-- > 0)
        *to++ = (uint8_t)(number >> 8 * size);
    return to;
}

static uint8_t *put_header(uint8_t *to, size_t size, const Box *box) {
    return mempcpy(put_number(to, size, 4), box->whole.data + 4, TYPE_SIZE);
}

// An image needs all its parts. Of any other link, only the end at the primary image matters.
static uint8_t *put_link(uint8_t *to, Box link, size_t id_size, uint64_t primary) {
    if (is(&link, "dimg"))
        return mempcpy(to, link.whole.data, link.whole.size);
    uint64_t source = take_number(&link.content, id_size);
    take_number(&link.content, COUNT_SIZE);
    while (link.content.size >= id_size)
        if (take_number(&link.content, id_size) == primary) {
            to = put_header(to, HEADER_SIZE + id_size + COUNT_SIZE + id_size, &link);
            to = put_number(put_number(to, source, id_size), 1, COUNT_SIZE);
            return put_number(to, primary, id_size);
        }
    return to;
}

static uint8_t *put_links(uint8_t *to, Box links, uint64_t primary) {
    if (links.content.size < VERSION_SIZE)
        return to;
    uint8_t *end = mempcpy(to + HEADER_SIZE, links.content.data, VERSION_SIZE);
    size_t id_size = take_id_size(&links.content, 1);
    for (Box link; take_box(&links.content, &link);)
        end = put_link(end, link, id_size, primary);
    put_header(to, (size_t)(end - to), &links);
    return end;
}

// The pixels must stay where they are, so `meta` keeps its size. The bytes saved may be too few for
// a box of their own, so `pitm` goes last and takes them in: libheif skips what follows its number.
bool faced_heif_simplify_links(FacedBytes file, uint8_t *copy) {
    FacedBytes meta = boxes_in_meta(file);
    if (!content_of(meta, "iref").size || !content_of(meta, "pitm").size)
        return false;
    memcpy(copy, file.data, file.size);
    uint8_t *to = copy + (meta.data - file.data), *end = to + meta.size;
    uint64_t primary = primary_item(meta);
    Box last = {0};
    for (Box box; take_box(&meta, &box);) {
        if (is(&box, "pitm"))
            last = box;
        else if (is(&box, "iref"))
            to = put_links(to, box, primary);
        else
            to = mempcpy(to, box.whole.data, box.whole.size);
    }
    if (!last.content.size || meta.size > 0)
        return false;
    memcpy(put_header(to, (size_t)(end - to), &last), last.content.data, last.content.size);
    return true;
}
