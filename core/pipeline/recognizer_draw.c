#include "core/pipeline/recognizer_draw.h"

#include "core/base/progress.h"
#include "core/base/random.h"

#include <stdlib.h>

// A draw has room for this many people, however many faces each of them has.
enum { LEAST_PEOPLE = 16 };

typedef struct {
    uint64_t lot; // the same for all of a person's faces, and for nobody else's
    size_t position;
} Entry;

static int by_lot(const void *a, const void *b) {
    const Entry *first = a, *second = b;
    if (first->lot != second->lot)
        return first->lot < second->lot ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

static size_t faces_of_first(const Entry *entries, size_t count) {
    size_t faces = 1;
    while (faces < count && entries[faces].lot == entries->lot)
        faces++;
    return faces;
}

// A lot follows from where the person first appears, so equal galleries give equal draws whatever
// their ids.
static void shuffle_people(const FacedTrainingSet *set, uint64_t seed, Entry *entries) {
    for (size_t i = 0; i < set->count; i++)
        entries[i] = (Entry){(uint64_t)set->people[i], i};
    qsort(entries, set->count, sizeof *entries, by_lot);
    uint64_t mask = faced_random_next(&(FacedRandom){seed});
    for (size_t i = 0; i < set->count;) {
        uint64_t lot = faced_random_next(&(FacedRandom){mask ^ entries[i].position});
        for (size_t end = i + faces_of_first(entries + i, set->count - i); i < end; i++)
            entries[i].lot = lot;
    }
    qsort(entries, set->count, sizeof *entries, by_lot);
}

// Moves the chosen faces to the front, and returns their number.
static size_t choose(Entry *entries, size_t count, size_t most) {
    if (count <= most)
        return count;
    size_t people = 0, chosen = 0;
    for (size_t i = 0; i < count && people < LEAST_PEOPLE; people++)
        i += faces_of_first(entries + i, count - i);
    size_t share = FACED_MAX(most / FACED_MAX(people, 1), 1);
    for (size_t i = 0, faces; i < count; i += faces) {
        faces = faces_of_first(entries + i, count - i);
        size_t taken = FACED_MIN(faces, share);
        if (chosen + taken > most)
            break;
        for (size_t j = 0; j < taken; j++)
            entries[chosen++] = entries[i + j * faces / taken];
    }
    return chosen;
}

static bool read_faces(const FacedTrainingSet *set, const Entry *entries, size_t count,
                       const FacedProgress *progress, FacedDraw *draw, FacedError *error) {
    FacedStack *stack = &draw->stack;
    uint64_t last_lot = 0;
    for (size_t i = 0; i < count; i++) {
        float *matrix = draw->matrices + stack->count * faced_shape_size(stack->shape);
        bool gone = false;
        if (!faced_progress_report(progress, (double)i / (double)count, error) ||
            !set->read(set->context, entries[i].position, matrix, &gone, error))
            return false;
        if (gone)
            continue;
        stack->people += !stack->count || entries[i].lot != last_lot;
        draw->labels[stack->count++] = (uint32_t)stack->people - 1;
        last_lot = entries[i].lot;
    }
    return true;
}

bool faced_draw(const FacedTrainingSet *set, FacedShape shape, size_t most, uint64_t seed,
                const FacedProgress *progress, FacedDraw *draw, FacedError *error) {
    size_t room = FACED_MAX(FACED_MIN(set->count, most), 1);
    float *matrices = malloc(room * faced_shape_size(shape) * sizeof *matrices);
    uint32_t *labels = malloc(room * sizeof *labels);
    *draw = (FacedDraw){{.shape = shape, .matrices = matrices, .labels = labels}, matrices, labels};
    Entry *entries = malloc((set->count + 1) * sizeof *entries);
    bool ok = (matrices && labels && entries) || faced_out_of_memory(error);
    if (ok) {
        shuffle_people(set, seed, entries);
        ok = read_faces(set, entries, choose(entries, set->count, most), progress, draw, error);
    }
    free(entries);
    if (!ok)
        faced_draw_free(draw);
    return ok;
}

void faced_draw_free(FacedDraw *draw) {
    free(draw->matrices);
    free(draw->labels);
    *draw = (FacedDraw){0};
}
