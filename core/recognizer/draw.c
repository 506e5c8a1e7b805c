#include "core/recognizer/draw.h"

#include "core/base/memory.h"
#include "core/base/random.h"

#include <stdlib.h>
#include <string.h>

// A draw has room for this many people, however many faces each of them has.
enum { LEAST_PEOPLE = 16 };
enum { READ_AT_ONCE = 128 };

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

typedef struct {
    const FacedTrainingSet *set;
    const FacedProgress *progress;
    const Entry *entries;
    size_t first, count; // of the entries
    float *matrices;
    size_t size;
    bool gone[READ_AT_ONCE];
} Reading;

// A face may take a run of a network, so the calling thread reports before each of its own.
static bool read_face(void *context, size_t i, FacedError *error) {
    Reading *work = context;
    const double done = (double)(work->first + i) / (double)work->count;
    if (faced_pool_thread_index(faced_progress_pool(work->progress)) == 0 &&
        !faced_progress_report(work->progress, done, error))
        return false;
    return work->set->read(work->set->context, work->entries[work->first + i].position,
                           work->matrices + i * work->size, &work->gone[i], error);
}

static bool read_faces(const FacedTrainingSet *set, const Entry *entries, size_t count,
                       const FacedProgress *progress, FacedDraw *draw, FacedError *error) {
    FacedStack *stack = &draw->stack;
    const size_t size = faced_shape_size(stack->shape);
    uint64_t last_lot = 0;
    for (size_t first = 0; first < count; first += READ_AT_ONCE) {
        const size_t taken = FACED_MIN(READ_AT_ONCE, count - first);
        float *matrices = draw->matrices + stack->count * size;
        Reading work = {set, progress, entries, first, count, matrices, size, {0}};
        if (!faced_pool_try(faced_progress_pool(progress), taken, read_face, &work, error))
            return false;
        for (size_t i = 0; i < taken; i++) {
            if (work.gone[i])
                continue;
            float *place = draw->matrices + stack->count * size;
            if (place != matrices + i * size)
                memcpy(place, matrices + i * size, size * sizeof *place);
            stack->people += !stack->count || entries[first + i].lot != last_lot;
            draw->positions[stack->count] = entries[first + i].position;
            draw->labels[stack->count++] = (uint32_t)stack->people - 1;
            last_lot = entries[first + i].lot;
        }
    }
    return true;
}

bool faced_draw(const FacedTrainingSet *set, FacedShape shape, size_t most, uint64_t seed,
                const FacedProgress *progress, FacedDraw *draw, FacedError *error) {
    size_t room = FACED_MAX(FACED_MIN(set->count, most), 1);
    *draw = (FacedDraw){.matrices =
                            faced_allocate_aligned(room * faced_shape_size(shape) * sizeof(float)),
                        .labels = malloc(room * sizeof *draw->labels),
                        .positions = malloc(room * sizeof *draw->positions),
                        .whole = set->count <= most};
    draw->stack = (FacedStack){.shape = shape, .matrices = draw->matrices, .labels = draw->labels};
    Entry *entries = malloc((set->count + 1) * sizeof *entries);
    bool ok = (draw->matrices && draw->labels && draw->positions && entries) ||
              faced_out_of_memory(error);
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
    free(draw->positions);
    *draw = (FacedDraw){0};
}
