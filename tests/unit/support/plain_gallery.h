// An index beside a plain list of the same faces, and the property that both give one answer.
// It uses no test library, so that it also builds for other CPUs.
#pragma once

#include "core/base/random.h"
#include "core/search/index.h"

typedef enum {
    FEATURES_NORMAL,
    FEATURES_DECAYING,      // variance falls from dimension to dimension
    FEATURES_TINY,          // around 1e-6
    FEATURES_HUGE,          // around 1e6
    FEATURES_MIXED_FACES,   // each face has a scale of its own, from 1e-6 to 1e6
    FEATURES_MIXED_COLUMNS, // each dimension has
    FEATURES_OUTLIERS,
    FEATURES_FAR,      // so far from the origin that floats are coarse
    FEATURES_TIED,     // a few whole numbers
    FEATURES_CONSTANT, // every face is the same
    FEATURES_EXTREME,  // squares underflow and overflow
    FEATURE_KINDS,
} FeatureKind;

typedef struct {
    FacedFaceId face;
    int64_t person;
    float *features;
} PlainFace;

enum { PLAIN_GROUPS = 6 };

typedef struct {
    FacedIndex *index;
    PlainFace *faces;
    uint8_t *groups; // of each person: bit n for group n
    size_t count, dimensions, people;
    FeatureKind kind;
    FacedRandom random;
} PlainGallery;

void draw_features(FacedRandom *random, FeatureKind kind, float *features, size_t dimensions);

// These abort if memory runs out. Faces belong to `people` people at random.
PlainGallery plain_gallery_new(size_t dimensions, FeatureKind kind, size_t people,
                               FacedIndexOptions options, uint64_t seed);
void plain_gallery_free(PlainGallery *gallery);
void plain_gallery_add(PlainGallery *gallery);
// Removes a face or a person, or merges two people.
void plain_gallery_change(PlainGallery *gallery);
// Gives a person other groups. Group 1 takes most people, and each later one far fewer.
void plain_gallery_regroup(PlainGallery *gallery);
// A stranger, an enrolled face or something near one. The caller frees it.
float *plain_gallery_query(PlainGallery *gallery);
// Whether the index agrees with a plain scan, to the bit, for everyone and for each group.
// Thread-safe.
bool plain_gallery_agrees(const PlainGallery *gallery, const float *query, size_t wanted);

// Grows, changes and drains galleries of many sizes and kinds. Prints the first that disagrees.
bool kernel_agrees_with_plain_scan(const char *kernel, uint64_t first_seed, size_t galleries);
