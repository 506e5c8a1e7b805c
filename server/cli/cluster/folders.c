// A photo of one face is copied as it is. Enrolment refuses a photo of several, so each of those
// faces is cut out.
#include "server/cli/cluster/folders.h"

#include "server/cli/cluster/portrait.h"
#include "server/cli/common/terminal.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// A name leaves room for what is put around it.
enum { MAX_NAME = NAME_MAX - 32, BATCH = 64 };

typedef struct {
    const Album *album;
    const char *root;
    size_t least;
    size_t first_photo, first_faces[BATCH]; // of the batch, and of each photo in it
    atomic_size_t written, poor;
} Writer;

static bool cannot_write(const char *path, FacedErrorKind kind, FacedError *error) {
    return faced_fail(error, kind, "cannot_write", "Cannot write %.300s: %m.", path);
}

bool folders_prepare(const char *root, FacedError *error) {
    DIR *folder = mkdir(root, 0777) == 0 || errno == EEXIST ? opendir(root) : NULL;
    if (!folder)
        return cannot_write(root, FACED_INVALID, error);
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(folder));)
        empty = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
    closedir(folder);
    return empty || faced_fail(error, FACED_INVALID, "folder_in_use",
                               "%.300s is not empty. Give --output a new or empty folder.", root);
}

// The file's name, or as many of its last characters as fit.
static const char *short_name(const char *path) {
    const char *name = basename(path);
    if (strlen(name) > MAX_NAME)
        for (name += strlen(name) - MAX_NAME; (*name & 0xc0) == 0x80;)
            name++;
    return name;
}

// The face's number keeps apart photos that have one name.
static bool write_face(const Writer *writer, size_t face, const char *source, const char *suffix,
                       const FacedBuffer *contents, FacedError *error) {
    char *path;
    if (asprintf(&path, "%s/group-%zu/%zu-%s%s", writer->root, writer->album->groups[face], face,
                 short_name(source), suffix) < 0)
        return faced_out_of_memory(error);
    char *slash = strrchr(path, '/');
    *slash = '\0';
    bool ok = mkdir(path, 0777) == 0 || errno == EEXIST;
    *slash = '/';
    FILE *file = ok ? fopen(path, "wxe") : NULL;
    ok = file && fwrite(contents->data, 1, contents->size, file) == contents->size;
    ok = (file && fclose(file) == 0 && ok) || cannot_write(path, FACED_UNAVAILABLE, error);
    if (file && !ok)
        remove(path);
    free(path);
    return ok;
}

static bool read_again(const char *path, bool decode, FacedBuffer *file, FacedImage *image,
                       FacedError *error) {
    FacedError cause;
    return (photo_read(path, file, &cause) &&
            (!decode ||
             faced_image_decode(faced_buffer_bytes(file), &(FacedDecodeOptions){.channels = 3},
                                image, NULL, &cause))) ||
           faced_fail(error, FACED_UNAVAILABLE, cause.code, "%.200s: %.200s", path, cause.message);
}

static bool write_photo(void *context, size_t index, FacedError *error) {
    Writer *writer = context;
    const Album *album = writer->album;
    const char *path = album->photos.list[writer->first_photo + index].path;
    const FacedDetectedFaces *found = &album->found[writer->first_photo + index];
    const FacedRecipe *recipe = &faced_recognizer_info(album->recognizer)->recipe;
    const bool several = found->count > 1;
    FacedBuffer file = {0}, portrait = {0};
    const FacedBuffer *contents = several ? &portrait : &file;
    const char *suffix = several && fnmatch("*.jpg", path, FNM_CASEFOLD) != 0 ? ".jpg" : "";
    FacedImage image = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < found->count; i++) {
        const size_t face = writer->first_faces[index] + i;
        if (album->sizes[album->groups[face]] < writer->least)
            continue;
        const bool poor = faced_quality_is_poor(&found->faces[i].quality);
        ok = poor || ((file.size || read_again(path, several, &file, &image, error)) &&
                      (!several || portrait_cut(recipe, &image, found, i, &portrait, error)));
        if (poor || !contents->size)
            writer->poor++;
        else if (ok && (ok = write_face(writer, face, path, suffix, contents, error)))
            writer->written++;
    }
    faced_image_free(&image);
    faced_buffer_free(&portrait);
    faced_buffer_free(&file);
    return ok;
}

bool folders_write(const Album *album, const char *root, size_t least, FacedPool *pool,
                   FILE *report, FacedError *error) {
    Writer writer = {album, root, .least = least};
    const size_t total = album->photos.count;
    for (size_t face = 0; writer.first_photo < total; writer.first_photo += BATCH) {
        terminal_progress("Writing", (double)writer.first_photo / (double)total);
        const size_t count = FACED_MIN(total - writer.first_photo, BATCH);
        for (size_t i = 0; i < count; i++) {
            writer.first_faces[i] = face;
            face += album->found[writer.first_photo + i].count;
        }
        if (!faced_pool_try(pool, count, write_photo, &writer, error))
            return false;
    }
    terminal_line(report, "Wrote %zu face%s to %s, and left out %zu too small or poor to enrol.",
                  (size_t)writer.written, writer.written == 1 ? "" : "s", root,
                  (size_t)writer.poor);
    return true;
}
