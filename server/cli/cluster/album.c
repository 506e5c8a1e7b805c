#include "server/cli/cluster/album.h"

#include "core/cluster/cluster.h"
#include "server/cli/common/terminal.h"

#include <stdlib.h>
#include <string.h>

// The threads share out a batch of photos, and then the caller reports on it in order.
enum { BATCH_PER_THREAD = 16, MAX_FACES_IN_PHOTO = 1000 };
// Without statistics, the threshold is that for one person for every so many faces.
enum { FACES_PER_PERSON = 10 };

typedef struct {
    const FacedRecognizer *recognizer;
    const Photo *photos;
    FacedDetectedFaces *found;
    struct {
        bool ok;
        FacedError error;
    } outcomes[BATCH_PER_THREAD * FACED_MAX_POOL_THREADS];
} Batch;

static bool project(const FacedRecognizer *recognizer, FacedDetectedFace *face, FacedError *error) {
    float *matrix = face->matrix;
    if (!matrix)
        return true;
    face->matrix =
        faced_allocate(faced_recognizer_info(recognizer)->dimensions * sizeof(float), error);
    const bool ok =
        face->matrix && faced_recognizer_project(recognizer, matrix, 1, face->matrix, error);
    free(matrix);
    return ok;
}

static void describe(void *context, size_t index) {
    Batch *batch = context;
    FacedDetectedFaces *found = &batch->found[index];
    FacedError *error = &batch->outcomes[index].error;
    FacedBuffer file = {0};
    FacedFrame frame;
    bool ok =
        photo_read(batch->photos[index].path, &file, error) &&
        faced_frame_of_file(faced_buffer_bytes(&file), 0, &frame, error) &&
        faced_extract_faces(&faced_recognizer_info(batch->recognizer)->recipe, &frame,
                            &(FacedExtractOptions){.max_faces = MAX_FACES_IN_PHOTO}, found, error);
    for (size_t i = 0; ok && i < found->count; i++)
        ok = project(batch->recognizer, &found->faces[i], error);
    if (!ok)
        faced_detected_faces_free(found);
    batch->outcomes[index].ok = ok;
    faced_buffer_free(&file);
}

bool album_describe(Album *album, FacedPool *pool, FacedError *error) {
    const size_t total = album->photos.count;
    const size_t step = BATCH_PER_THREAD * (size_t)faced_pool_size(pool);
    if (!(album->found = faced_allocate(total * sizeof *album->found, error)))
        return false;
    for (size_t first = 0; first < total; first += step) {
        terminal_progress("Describing", (double)first / (double)total);
        const size_t count = FACED_MIN(total - first, step);
        Batch batch = {album->recognizer, album->photos.list + first,
                       .found = album->found + first};
        faced_pool_run(pool, count, describe, &batch);
        for (size_t i = 0; i < count; i++) {
            album->count += batch.found[i].count;
            if (batch.outcomes[i].ok)
                continue;
            *error = batch.outcomes[i].error;
            if (strcmp(error->code, "out_of_memory") == 0)
                return false;
            terminal_line(stderr, "Skipped %s: %s", batch.photos[i].path, error->message);
            album->unreadable++;
        }
    }
    return true;
}

static bool make_rule(const FacedRecognizer *recognizer, double rate, size_t faces, FacedRule *rule,
                      FacedError *error) {
    FacedIndex *empty = faced_index_new(faced_recognizer_info(recognizer)->dimensions, NULL, error);
    const size_t people = 1 + faces / FACES_PER_PERSON;
    const bool ok = empty && faced_recognizer_rule(recognizer, empty, rate, rule, error) &&
                    (rule->statistics ||
                     faced_recognizer_rule(recognizer, empty, rate / (double)people, rule, error));
    faced_index_free(empty);
    return ok;
}

// `described` has the groups of the faces that have features.
static void assign_groups(Album *album, const size_t *described, size_t count) {
    size_t next = 0, position = 0;
    for (size_t i = 0; i < count; i++)
        next = FACED_MAX(next, described[i] + 1);
    for (size_t photo = 0; photo < album->photos.count; photo++)
        for (size_t i = 0; i < album->found[photo].count; i++) {
            const size_t group = album->found[photo].faces[i].matrix ? *described++ : next++;
            album->groups[position++] = group;
            album->sizes[group]++;
        }
}

bool album_group(Album *album, double false_match_rate, FacedPool *pool, FacedError *error) {
    const size_t room = album->count + 1;
    FacedProbe *probes = calloc(room, sizeof *probes);
    size_t *described = calloc(room, sizeof *described), count = 0;
    album->groups = calloc(room, sizeof *album->groups);
    album->sizes = calloc(room, sizeof *album->sizes);
    bool ok = (probes && described && album->groups && album->sizes) || faced_out_of_memory(error);
    for (size_t photo = 0; ok && photo < album->photos.count; photo++)
        for (size_t i = 0; i < album->found[photo].count; i++) {
            const FacedDetectedFace *face = &album->found[photo].faces[i];
            if (face->matrix)
                probes[count++] = (FacedProbe){face->matrix, face->quality};
        }
    terminal_progress("Grouping", 0);
    FacedRule rule;
    ok = ok && make_rule(album->recognizer, false_match_rate, count, &rule, error) &&
         faced_cluster(&rule, probes, count, pool, described, error);
    if (ok)
        assign_groups(album, described, count);
    free(described);
    free(probes);
    return ok;
}

void album_free(Album *album) {
    for (size_t i = 0; album->found && i < album->photos.count; i++)
        faced_detected_faces_free(&album->found[i]);
    free(album->found);
    free(album->groups);
    free(album->sizes);
    photos_free(&album->photos);
}
