#include "tests/unit/support/plain_gallery.h"

#include "core/base/common.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *need(void *memory) {
    if (!memory)
        abort();
    return memory;
}

// Bell-shaped from -2 to 2, and cheaper than a true normal.
static double bell(FacedRandom *random) {
    uint64_t bits = faced_random_next(random);
    uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return (double)sum / 65536 - 2;
}

static double draw_value(FacedRandom *random, FeatureKind kind, size_t column, double face_scale) {
    static const double column_scales[] = {1e-6, 1, 1e6, 1e-3, 3e5, 0, 1e3};
    double value = bell(random);
    switch (kind) {
    case FEATURES_DECAYING:
        return value / (double)(1 + column * 7 % 150);
    case FEATURES_TINY:
        return value * 1e-6;
    case FEATURES_HUGE:
        return value * 1e6;
    case FEATURES_MIXED_COLUMNS:
        return value * column_scales[column % FACED_COUNT(column_scales)];
    case FEATURES_OUTLIERS:
        return faced_random_below(random, 2000) ? value : value * 1e7;
    case FEATURES_FAR:
        return value + 1e6;
    case FEATURES_TIED:
        return round(value);
    case FEATURES_CONSTANT:
        return 0.3;
    default:
        return value * face_scale;
    }
}

void draw_features(FacedRandom *random, FeatureKind kind, float *features, size_t dimensions) {
    static const double extremes[] = {1e-42, 1e-23, 1e-19, 1e-12, 1, 1e12, 1e19, 1.7e38};
    double scale = 1;
    if (kind == FEATURES_MIXED_FACES)
        scale = pow(10, 12 * faced_random_uniform(random) - 6);
    if (kind == FEATURES_EXTREME)
        scale = extremes[faced_random_below(random, FACED_COUNT(extremes))];
    for (size_t i = 0; i < dimensions; i++)
        features[i] = (float)draw_value(random, kind, i, scale);
}

PlainGallery plain_gallery_new(size_t dimensions, FeatureKind kind, size_t people,
                               FacedIndexOptions options, uint64_t seed) {
    FacedError error;
    return (PlainGallery){.index = need(faced_index_new(dimensions, &options, &error)),
                          .groups = need(calloc(people, 1)),
                          .dimensions = dimensions,
                          .people = people,
                          .kind = kind,
                          .random = {seed}};
}

void plain_gallery_free(PlainGallery *gallery) {
    faced_index_free(gallery->index);
    for (size_t i = 0; i < gallery->count; i++)
        free(gallery->faces[i].features);
    free(gallery->faces);
    free(gallery->groups);
}

static size_t below(PlainGallery *gallery, size_t bound) {
    return faced_random_below(&gallery->random, bound);
}

// Ids are spread over the negative numbers and the large ones too.
static int64_t any_person(PlainGallery *gallery) {
    return ((int64_t)below(gallery, gallery->people) - 2) * 0x100000001;
}

static uint8_t *groups_of(const PlainGallery *gallery, int64_t person) {
    return &gallery->groups[person / 0x100000001 + 2];
}

static bool is_in(const PlainGallery *gallery, int64_t person, int group) {
    return !group || *groups_of(gallery, person) >> group & 1;
}

// The ids come out of order, and some twice.
void plain_gallery_regroup(PlainGallery *gallery) {
    static const size_t in_1000[PLAIN_GROUPS] = {0, 900, 300, 50, 10, 2};
    const int64_t person = any_person(gallery);
    int64_t ids[2 * PLAIN_GROUPS];
    size_t count = 0;
    *groups_of(gallery, person) = 0;
    for (size_t i = 0; i < FACED_COUNT(ids); i++)
        if (below(gallery, 1000) < in_1000[i % PLAIN_GROUPS]) {
            ids[count++] = (int64_t)(i % PLAIN_GROUPS);
            *groups_of(gallery, person) |= 1 << i % PLAIN_GROUPS;
        }
    FacedError error;
    if (!faced_index_set_groups(gallery->index, person, ids, count, &error))
        abort();
}

float *plain_gallery_query(PlainGallery *gallery) {
    float *query = need(calloc(gallery->dimensions, sizeof *query));
    draw_features(&gallery->random, gallery->kind, query, gallery->dimensions);
    size_t choice = below(gallery, 8);
    if (choice > 1 || !gallery->count)
        return query;
    const float *enrolled = gallery->faces[below(gallery, gallery->count)].features;
    for (size_t i = 0; i < gallery->dimensions; i++)
        query[i] = choice ? enrolled[i] : 0.9F * enrolled[i] + 0.1F * query[i];
    return query;
}

void plain_gallery_add(PlainGallery *gallery) {
    PlainFace added = {.person = any_person(gallery), .features = plain_gallery_query(gallery)};
    uint64_t id = faced_random_next(&gallery->random);
    memcpy(added.face.bytes + 8 * below(gallery, 2), &id, sizeof id);
    if ((gallery->count & (gallery->count - 1)) == 0)
        gallery->faces = need(realloc(gallery->faces, (2 * gallery->count + 1) * sizeof added));
    gallery->faces[gallery->count++] = added;
    FacedError error;
    if (!faced_index_add(gallery->index, added.face, added.person, added.features, &error))
        abort();
}

static void forget(PlainGallery *gallery, size_t at) {
    free(gallery->faces[at].features);
    gallery->faces[at] = gallery->faces[--gallery->count];
}

static void remove_face(PlainGallery *gallery) {
    size_t at = below(gallery, gallery->count);
    const PlainFace *face = &gallery->faces[at];
    faced_index_remove_face(gallery->index, face->face, face->person);
    faced_index_remove_face(gallery->index, face->face, face->person);
    forget(gallery, at);
}

static void remove_person(PlainGallery *gallery, int64_t person) {
    faced_index_remove_person(gallery->index, person);
    *groups_of(gallery, person) = 0;
    for (size_t i = gallery->count; i-- > 0;)
        if (gallery->faces[i].person == person)
            forget(gallery, i);
}

static void merge(PlainGallery *gallery, int64_t from, int64_t into) {
    FacedError error;
    if (!faced_index_merge(gallery->index, from, into, &error))
        abort();
    if (from != into)
        *groups_of(gallery, from) = 0;
    for (size_t i = 0; i < gallery->count; i++)
        if (gallery->faces[i].person == from)
            gallery->faces[i].person = into;
}

void plain_gallery_change(PlainGallery *gallery) {
    size_t choice = below(gallery, 8);
    int64_t person = any_person(gallery);
    if (choice == 0)
        remove_person(gallery, person);
    else if (choice == 1)
        merge(gallery, person, any_person(gallery));
    else if (gallery->count)
        remove_face(gallery);
}

static int nearest_first(const void *left, const void *right) {
    const FacedNeighbour *a = left, *b = right;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return memcmp(&a->face, &b->face, sizeof a->face);
}

static bool same(const FacedNeighbour *a, const FacedNeighbour *b) {
    return nearest_first(a, b) == 0 && a->person == b->person;
}

static FacedNeighbour *sorted_faces(const PlainGallery *gallery, const float *query) {
    FacedNeighbour *all = need(calloc(gallery->count + 1, sizeof *all));
    for (size_t i = 0; i < gallery->count; i++) {
        const PlainFace *face = &gallery->faces[i];
        all[i] = (FacedNeighbour){face->face, face->person,
                                  faced_distance(query, face->features, gallery->dimensions)};
    }
    qsort(all, gallery->count, sizeof *all, nearest_first);
    return all;
}

// The answer must be the first of the sorted faces of each of the group's people.
static bool group_agrees(const PlainGallery *gallery, int group, const float *query, size_t wanted,
                         const FacedNeighbour *all) {
    const FacedIndex *index = gallery->index;
    FacedNeighbour *actual = need(calloc(wanted, sizeof *actual)), own;
    bool *seen = need(calloc(gallery->people, sizeof *seen)), agrees = true;
    const size_t found = faced_index_search_group(index, group, query, INFINITY, wanted, actual);
    size_t faces = 0, people = 0;
    for (const FacedNeighbour *face = all; agrees && face < all + gallery->count; face++) {
        bool *met = seen + (groups_of(gallery, face->person) - gallery->groups);
        if (!is_in(gallery, face->person, group))
            continue;
        if (!*met && people < wanted)
            agrees = same(&actual[people], face) &&
                     faced_index_nearest_of(index, query, face->person, &own) && same(&own, face);
        faces++;
        people += !*met;
        *met = true;
    }
    free(seen);
    free(actual);
    return agrees && found == FACED_MIN(people, wanted) &&
           faced_index_group_faces(index, group) == faces &&
           faced_index_group_people(index, group) == people;
}

bool plain_gallery_agrees(const PlainGallery *gallery, const float *query, size_t wanted) {
    FacedNeighbour *all = sorted_faces(gallery, query);
    bool agrees = true;
    for (int group = 0; agrees && group < PLAIN_GROUPS; group++)
        agrees = group_agrees(gallery, group, query, wanted, all);
    free(all);
    return agrees;
}

static bool agrees_on_a_query(PlainGallery *gallery) {
    static const size_t wanted[] = {1, 1, 1, 2, 3, 10, 70};
    float *query = plain_gallery_query(gallery);
    bool agrees = plain_gallery_agrees(gallery, query, wanted[below(gallery, FACED_COUNT(wanted))]);
    free(query);
    return agrees;
}

// The gallery mostly grows, then mostly shrinks, then grows again.
static bool agrees_through_life(PlainGallery *gallery, size_t faces) {
    static const size_t adds_in_100[] = {99, 97, 15, 90};
    for (size_t step = 0; step < 2 * faces; step++) {
        if (below(gallery, 100) < adds_in_100[2 * step / faces])
            plain_gallery_add(gallery);
        else
            plain_gallery_change(gallery);
        plain_gallery_regroup(gallery);
        if (step % (faces / 8) == 0 && !agrees_on_a_query(gallery))
            return false;
    }
    return true;
}

bool kernel_agrees_with_plain_scan(const char *kernel, uint64_t first_seed, size_t galleries) {
    static const size_t widths[] = {1, 2, 3, 7, 31, 63, 64, 65, 100, 128, 129, 257, 5};
    for (uint64_t seed = first_seed; seed < first_seed + galleries; seed++) {
        size_t dimensions = widths[seed % FACED_COUNT(widths)], faces = 600 + seed * 37 % 900;
        PlainGallery gallery =
            plain_gallery_new(dimensions, seed % FEATURE_KINDS, faces >> seed % 4 * 2 | 32,
                              (FacedIndexOptions){.kernel = kernel}, seed);
        bool agrees = agrees_through_life(&gallery, faces);
        plain_gallery_free(&gallery);
        if (!agrees) {
            printf("The %s kernel disagrees with a plain scan at seed %zu.\n", kernel,
                   (size_t)seed);
            return false;
        }
    }
    return true;
}
