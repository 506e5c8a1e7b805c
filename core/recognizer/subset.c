// Training learns how one person's faces differ, so it samples people and not single faces. Each
// person gets a random key, the faces are sorted by it, and people are taken from the front.
#include "core/recognizer/subset.h"

#include "core/base/memory.h"
#include "core/base/random.h"

#include <string.h>

// A subset has room for this many people, however many faces each of them has.
enum { LEAST_PEOPLE = 16 };
enum { READ_AT_ONCE = 128 };

typedef struct {
    uint64_t key; // the same for all of a person's faces, and for nobody else's
    size_t position;
} Entry;

static int by_key(const void *a, const void *b) {
    const Entry *first = a, *second = b;
    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    return (first->position > second->position) - (first->position < second->position);
}

static size_t faces_of_first(const Entry *entries, size_t count) {
    size_t faces = 1;
    while (faces < count && entries[faces].key == entries->key)
        faces++;
    return faces;
}

// Fills an entry for each face of the set, with the chosen ones first, and returns their number.
static size_t choose(const FacedTrainingSet *set, size_t most, uint64_t seed, Entry *entries) {
    const size_t count = set->count;
    for (size_t i = 0; i < count; i++)
        entries[i] = (Entry){(uint64_t)set->people[i], i};
    qsort(entries, count, sizeof *entries, by_key);
    // The key follows from where the person first appears, so that their id does not matter.
    uint64_t mask = faced_random_next(&(FacedRandom){seed});
    for (size_t i = 0; i < count;) {
        uint64_t key = faced_random_next(&(FacedRandom){mask ^ entries[i].position});
        for (size_t end = i + faces_of_first(entries + i, count - i); i < end; i++)
            entries[i].key = key;
    }
    qsort(entries, count, sizeof *entries, by_key);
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

// The faces from entry `first` on, which the pool's threads read into `matrices`.
typedef struct {
    const FacedTrainingSet *set;
    const FacedProgress *progress;
    const Entry *entries;
    size_t first, count, size; // all the chosen entries, and the floats of a matrix
    float *matrices;
    bool gone[READ_AT_ONCE];
} Batch;

// Reading a face may run a network, so the calling thread reports before each of its own.
static bool read_face(void *context, size_t i, FacedError *error) {
    Batch *batch = context;
    const double done = (double)(batch->first + i) / (double)batch->count;
    if (faced_pool_thread_index(faced_progress_pool(batch->progress)) == 0 &&
        !faced_progress_report(batch->progress, done, error))
        return false;
    return batch->set->read(batch->set->context, batch->entries[batch->first + i].position,
                            batch->matrices + i * batch->size, &batch->gone[i], error);
}

bool faced_subset_read(const FacedTrainingSet *set, FacedShape shape, size_t most, uint64_t seed,
                       const FacedProgress *progress, FacedSubset *subset, FacedError *error) {
    const size_t size = faced_shape_size(shape), room = FACED_MAX(FACED_MIN(set->count, most), 1);
    float *matrices = faced_allocate_aligned(room * size * sizeof *matrices);
    uint32_t *labels = malloc(room * sizeof *labels);
    size_t *positions = malloc(room * sizeof *positions);
    Entry *entries = malloc((set->count + 1) * sizeof *entries);
    bool ok = (matrices && labels && positions && entries) || faced_out_of_memory(error);
    const size_t count = ok ? choose(set, most, seed, entries) : 0;
    FacedStack stack = {.shape = shape, .matrices = matrices, .labels = labels};
    uint64_t last_key = 0;
    for (size_t first = 0; ok && first < count; first += READ_AT_ONCE) {
        const size_t taken = FACED_MIN(READ_AT_ONCE, count - first);
        Batch batch = {set, progress, entries, first, count, size, matrices + stack.count * size,
                       {0}};
        ok = faced_pool_try(faced_progress_pool(progress), taken, read_face, &batch, error);
        // Labels the faces, and closes the gaps that deleted ones left.
        for (size_t i = 0; ok && i < taken; i++) {
            if (batch.gone[i])
                continue;
            float *place = matrices + stack.count * size;
            if (place != batch.matrices + i * size)
                memcpy(place, batch.matrices + i * size, size * sizeof *place);
            stack.people += !stack.count || entries[first + i].key != last_key;
            last_key = entries[first + i].key;
            positions[stack.count] = entries[first + i].position;
            labels[stack.count++] = (uint32_t)stack.people - 1;
        }
    }
    free(entries);
    *subset = (FacedSubset){stack, matrices, labels, positions, set->count <= most};
    if (!ok)
        faced_subset_free(subset);
    return ok;
}

void faced_subset_free(FacedSubset *subset) {
    free(subset->matrices);
    free(subset->labels);
    free(subset->positions);
}
