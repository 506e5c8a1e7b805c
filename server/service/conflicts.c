// The gallery may change meanwhile, so each step takes its lock anew and copies what it needs.
#include "server/service/conflicts.h"

#include "core/decide/majority.h"
#include "server/service/people.h"
#include "server/service/screening.h"
#include "server/service/turn.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Each costs a run of the network, since quality is not stored.
enum { FACES_AT_ONCE = 2000 };

typedef struct {
    Call *call;
    Gallery *gallery;
    ScreeningRules rules;
    FacedBuffer *conflicts;
    bool checks_identities; // and not only quality
} Review;

// One person's faces. Owns its arrays; all zeros is empty.
typedef struct {
    size_t count;
    FacedBuffer ids, features;
    bool *belongs; // to the majority
} Album;

static void album_free(Album *album) {
    faced_buffer_free(&album->ids);
    faced_buffer_free(&album->features);
    free(album->belongs);
}

static FacedFaceId album_id(const Album *album, size_t position) {
    return ((const FacedFaceId *)album->ids.data)[position];
}

// The caller frees the album in any case.
static bool album_read(const Review *review, int64_t person, Album *album) {
    Gallery *gallery = review->gallery;
    FacedError *error = review->call->error;
    *album = (Album){0};
    bool ok = true;
    pthread_rwlock_rdlock(&gallery->lock);
    for (FacedOwnFace face = {0}; ok && faced_index_next_of(gallery->index, person, &face);
         album->count++)
        ok = faced_buffer_append(&album->ids, &face.id, sizeof face.id, error) &&
             faced_buffer_append(&album->features, face.features,
                                 gallery->dimensions * sizeof(float), error);
    pthread_rwlock_unlock(&gallery->lock);
    if (!ok || !((album->belongs = malloc(album->count + 1)) || faced_out_of_memory(error)))
        return false;
    memset(album->belongs, true, album->count);
    return album->count < 2 || !review->checks_identities || !review->rules.has_likeness ||
           faced_majority(&review->rules.likeness, (const float *)album->features.data,
                          album->count, album->belongs, error);
}

// Leaves the conflict without a name if the face has been deleted.
static bool inspect(Review *review, Conflict *conflict) {
    Call *call = review->call;
    FacedSample sample;
    if (!face_sample(call, id_format(conflict->face).text, &sample, conflict->identity)) {
        faced_sample_free(&sample);
        return call->error->kind == FACED_NOT_FOUND;
    }
    Turn turn;
    const bool ok = turn_begin(call, LANE_PHOTO, &turn) &&
                    faced_sample_inspect(&review->gallery->recipe, &sample, call->error);
    turn_end(&turn);
    call->deadline = INFINITY;
    conflict->quality = sample.quality;
    faced_sample_free(&sample);
    return ok;
}

// Gives the nearest other person whom the face matches, or 0.
static bool find_other(const Review *review, int64_t person, const float *features,
                       Conflict *conflict, int64_t *other) {
    Gallery *gallery = review->gallery;
    FacedIdentification ranking;
    pthread_rwlock_rdlock(&gallery->lock);
    const bool ok =
        faced_rank(&review->rules.rival, gallery->index, &(FacedQuery){features, conflict->quality},
                   2, &ranking, review->call->error);
    for (size_t i = 0; ok && !*other && i < ranking.count; i++) {
        const FacedMatch *match = &ranking.matches[i];
        const char *name = name_table_find(&gallery->names, match->nearest.person);
        if (!name || match->nearest.person == person || match->evidence <= 0)
            continue;
        *other = match->nearest.person;
        copy_text(conflict->other_identity, name);
        conflict->other_face = match->nearest.face;
        conflict->score = faced_match_score(match->evidence);
    }
    pthread_rwlock_unlock(&gallery->lock);
    return ok;
}

// Reports two names as one person, once. A match with a face that is misfiled under the other name
// is that face's conflict instead.
static bool check_same_person(const Review *review, int64_t other, Conflict *conflict) {
    const Conflict *listed = (const Conflict *)review->conflicts->data;
    const char *own_name = conflict->identity, *other_name = conflict->other_identity;
    for (size_t i = 0; i < review->conflicts->size / sizeof *listed; i++) {
        const char *a = listed[i].identity, *b = listed[i].other_identity;
        if (strcmp(listed[i].kind, "same_person") == 0 &&
            ((strcmp(a, own_name) == 0 && strcmp(b, other_name) == 0) ||
             (strcmp(b, own_name) == 0 && strcmp(a, other_name) == 0)))
            return true;
    }
    Album album;
    const bool ok = album_read(review, other, &album);
    for (size_t i = 0; ok && i < album.count; i++) {
        const FacedFaceId id = album_id(&album, i);
        if (album.belongs[i] && memcmp(&id, &conflict->other_face, sizeof id) == 0)
            conflict->kind = "same_person";
    }
    album_free(&album);
    return ok;
}

static bool review_face(Review *review, int64_t person, const Album *album, size_t position) {
    const float *features =
        (const float *)album->features.data + position * review->gallery->dimensions;
    Conflict conflict = {.face = album_id(album, position)};
    int64_t other = 0;
    if (!inspect(review, &conflict))
        return false;
    if (!*conflict.identity)
        return true;
    const bool poor = faced_quality_is_poor(&conflict.quality);
    if (!poor && review->checks_identities &&
        !find_other(review, person, features, &conflict, &other))
        return false;
    if (poor)
        conflict.kind = "low_quality";
    else if (!album->belongs[position])
        conflict.kind = other ? "face_of_other_person" : "face_mismatch";
    else if (other && !check_same_person(review, other, &conflict))
        return false;
    return !conflict.kind ||
           faced_buffer_append(review->conflicts, &conflict, sizeof conflict, review->call->error);
}

bool conflicts_find(Call *call, Page *page, FacedBuffer *conflicts) {
    Gallery *gallery = call->gallery;
    if (gallery->recipe.input != FACED_INPUT_PHOTO)
        return true;
    if (!gallery_usable(gallery, call->error))
        return false;
    Review review = {call, gallery, .conflicts = conflicts,
                     .checks_identities = gallery->recipe.descriptor == FACED_DESCRIPTOR_NETWORK};
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = screening_rules(gallery, &review.rules, call->error);
    pthread_rwlock_unlock(&gallery->lock);
    for (size_t examined = 0; ok;) {
        Db *db = store_read(call->service->store, call->error);
        if (!db)
            return false;
        int64_t person;
        const char *name;
        store_list_names(db, gallery->id, page->id, 1);
        page->more = store_next_name(db, &person, &name);
        ok = store_end(db);
        if (!ok || !page->more || examined >= FACES_AT_ONCE ||
            conflicts->size / sizeof(Conflict) >= (size_t)page->limit)
            break;

        Album album;
        ok = album_read(&review, person, &album);
        for (size_t i = 0; ok && i < album.count; i++)
            ok = review_face(&review, person, &album, i);
        examined += FACED_MAX(album.count, 1);
        album_free(&album);
        page->id = person;
    }
    return ok;
}
