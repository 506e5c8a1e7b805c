// Each repeat shuffles the faces once. Folds are not stratified, as in the LICA paper, so a probe
// may find its person absent from the gallery; it then counts as a stranger.
#include "core/eval/split.h"

#include "core/base/random.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    bool stranger;
    size_t enrolled;
    uint32_t label; // in the gallery
} Person;

static size_t splits_per_repeat(const FacedProtocol *protocol) {
    return protocol->enrolled ? 1 : protocol->folds;
}

size_t faced_protocol_splits(const FacedProtocol *protocol) {
    return protocol->repeats * splits_per_repeat(protocol);
}

static FacedRandom generator(uint64_t seed, uint64_t stream) {
    FacedRandom mixer = {seed};
    mixer.state = faced_random_next(&mixer) + stream;
    return (FacedRandom){faced_random_next(&mixer)};
}

// At least one person is a stranger, if any are asked for, and at least one is not.
static void draw_strangers(const FacedProtocol *protocol, size_t number, size_t *order,
                           Person *people, size_t count) {
    FacedRandom random = generator(protocol->seed, 2 * number + 1);
    faced_random_permutation(&random, order, count);
    size_t strangers =
        FACED_MAX((size_t)lround(protocol->strangers * count), protocol->strangers > 0);
    for (size_t i = 0; i < FACED_MIN(strangers, count - 1); i++)
        people[order[i]].stranger = true;
}

static void assign_roles(const FacedProtocol *protocol, size_t number, size_t *order,
                         Person *people, FacedSplit *split) {
    const FacedStack *faces = split->faces;
    size_t folds = splits_per_repeat(protocol);
    FacedRandom random = generator(protocol->seed, 2 * (number / folds));
    faced_random_permutation(&random, order, faces->count);
    for (size_t i = 0; i < faces->count; i++) {
        Person *person = &people[faces->labels[order[i]]];
        bool enrol =
            !person->stranger && (protocol->enrolled ? person->enrolled < (size_t)protocol->enrolled
                                                     : i % folds != number % folds);
        person->enrolled += enrol;
        split->roles[order[i]] = enrol ? FACED_ENROLLED : FACED_KNOWN_PROBE;
    }
    for (size_t i = 0; i < faces->count; i++) {
        if (!people[faces->labels[i]].enrolled)
            split->roles[i] = protocol->strangers > 0 ? FACED_STRANGER_PROBE : FACED_UNUSED;
        split->known += split->roles[i] == FACED_KNOWN_PROBE;
        split->strangers += split->roles[i] == FACED_STRANGER_PROBE;
    }
}

static void copy_gallery(Person *people, FacedSplit *split) {
    const FacedStack *faces = split->faces;
    FacedStack *gallery = &split->gallery;
    *gallery = (FacedStack){faces->shape, .matrices = split->matrices, .labels = split->labels};
    for (size_t i = 0; i < faces->people; i++)
        if (people[i].enrolled)
            people[i].label = gallery->people++;
    size_t size = faced_shape_size(faces->shape);
    for (size_t i = 0; i < faces->count; i++) {
        if (split->roles[i] != FACED_ENROLLED)
            continue;
        memcpy(split->matrices + gallery->count * size, faces->matrices + i * size,
               size * sizeof(float));
        split->people[gallery->count] = faces->labels[i];
        split->labels[gallery->count++] = people[faces->labels[i]].label;
    }
}

bool faced_split(const FacedStack *faces, const FacedProtocol *protocol, size_t number,
                 FacedSplit *split, FacedError *error) {
    *split = (FacedSplit){
        .faces = faces,
        .roles = calloc(faces->count, sizeof *split->roles),
        .people = calloc(faces->count, sizeof *split->people),
        .labels = calloc(faces->count, sizeof *split->labels),
        .matrices = malloc(faces->count * faced_shape_size(faces->shape) * sizeof(float))};
    size_t *order = calloc(faces->count, sizeof *order);
    Person *people = calloc(faces->people, sizeof *people);
    bool ok =
        (split->roles && split->people && split->labels && split->matrices && order && people) ||
        faced_out_of_memory(error);
    if (ok) {
        draw_strangers(protocol, number, order, people, faces->people);
        assign_roles(protocol, number, order, people, split);
        copy_gallery(people, split);
    }
    free(order);
    free(people);
    return ok && (split->known ||
                  faced_fail(error, FACED_UNUSABLE, "too_few_faces",
                             "Split %zu of these %zu faces of %zu people leaves no probe of an "
                             "enrolled person. Add more faces of each, or enrol fewer of them.",
                             number + 1, faces->count, faces->people));
}

void faced_split_free(FacedSplit *split) {
    free(split->roles);
    free(split->people);
    free(split->labels);
    free(split->matrices);
    *split = (FacedSplit){0};
}
