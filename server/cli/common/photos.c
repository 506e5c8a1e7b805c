#include "server/cli/common/photos.h"

#include "core/base/bytes.h"
#include "core/image/image.h"
#include "server/cli/common/words.h"

#include <errno.h>
#include <fts.h>
#include <nettle/base64.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_FILE_MEGABYTES = 256, HEAD_SIZE = 1024 };

// What desktops, archivers and network drives leave in folders. Some of it holds thumbnails.
static const char LITTER[] = "@(.*|__MACOSX|\\@eaDir)";
// A file with such a name was meant as an image, so the user should hear if it is not a good one.
static const char IMAGE_NAMES[] =
    "*.@(jpg|jpeg|jfif|png|webp|heic|heif|hif|avif|gif|bmp|tif|tiff|pgm|ppm|pnm|pbm|jxl|jp2|svg|"
    "arw|cr2|cr3|crw|dng|nef|nrw|orf|pef|raf|rw2|srw)";

static bool begins_like_image(const char *path) {
    uint8_t head[HEAD_SIZE];
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    size_t size = fread(head, 1, sizeof head, file);
    fclose(file);
    return faced_image_recognise((FacedBytes){head, size});
}

static bool is_stray(const FTSENT *entry) {
    if (entry->fts_level == FTS_ROOTLEVEL || entry->fts_info == FTS_DNR)
        return false;
    if (entry->fts_info == FTS_DEFAULT || entry->fts_info == FTS_DC) // a pipe or device; a loop
        return true;
    return entry->fts_info == FTS_F && !matches(IMAGE_NAMES, entry->fts_name) &&
           !begins_like_image(entry->fts_path);
}

static bool keep(Photos *photos, const FTSENT *entry, FacedError *error) {
    const FTSENT *top = entry;
    while (top->fts_level > 1)
        top = top->fts_parent;
    bool in_folder = top != entry || entry->fts_info == FTS_DNR;
    Photo *list = reallocarray(photos->list, photos->count + 1, sizeof *list);
    if (!list)
        return faced_out_of_memory(error);
    photos->list = list;
    Photo *photo = &list[photos->count++];
    *photo = (Photo){strdup(entry->fts_path), in_folder ? strdup(top->fts_name) : NULL};
    return (photo->path && (photo->folder || !in_folder)) || faced_out_of_memory(error);
}

// 2.jpg comes before 10.jpg.
static int by_name(const FTSENT **a, const FTSENT **b) {
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

bool photos_add(Photos *photos, const char *path, FacedError *error) {
    struct stat status;
    FTS *walk = stat(path, &status) == 0
                    ? fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, by_name)
                    : NULL;
    if (!walk)
        return faced_fail(error, FACED_INVALID, "unreadable", "Cannot read %s: %s.", path,
                          strerror(errno));
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        bool is_litter = entry->fts_level > FTS_ROOTLEVEL && matches(LITTER, entry->fts_name);
        if (entry->fts_info == FTS_D && is_litter)
            fts_set(walk, entry, FTS_SKIP);
        if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP) // entering or leaving a folder
            continue;
        if (is_litter || is_stray(entry))
            photos->strays++;
        else
            ok = keep(photos, entry, error);
    }
    fts_close(walk);
    return ok;
}

void photos_free(Photos *photos) {
    for (size_t i = 0; i < photos->count; i++) {
        free(photos->list[i].path);
        free(photos->list[i].folder);
    }
    free(photos->list);
}

bool photo_read(const char *path, FacedBuffer *contents, FacedError *error) {
    return faced_read_file(path, MAX_FILE_MEGABYTES, contents, error) &&
           (contents->size || faced_fail(error, FACED_UNUSABLE, "bad_image", "The file is empty."));
}

char *photo_as_json(FacedBytes file) {
    const size_t length = BASE64_ENCODE_RAW_LENGTH(file.size);
    char *text = malloc(length + sizeof "\"\"");
    if (text) {
        text[0] = '"';
        base64_encode_raw(text + 1, file.size, file.data);
        memcpy(text + 1 + length, "\"", sizeof "\"");
    }
    return text;
}
