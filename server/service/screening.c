// After the check of quality, a new face is compared
//
// 1. with the stored faces: it must match no one else first, and must resemble its own person;
// 2. for a new name, with the batch's other faces of that name: it must resemble their majority;
// 3. with the batch's other names: of two names for one face, the one with more faces keeps it.
//
// Stored faces have the last word, so no number of new photos outvotes them.
#include "server/service/screening.h"

#include "core/decide/verdict.h"
#include "server/service/people.h"
#include "server/service/turn.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The false match rates of the two rules. A rule errs on the strict side, so the second passes
// about 1 wrong face in 100.
static const double RIVAL_RATE = 0.004, LIKENESS_RATE = 0.09;

// What the checks of identity judge by. They are looser than naming, and ignore the collection's
// settings: a doubtful face costs a refusal that an admin can overrule.
typedef struct {
    FacedRule rival;    // a face that passes it under another name is that person's
    FacedRule likeness; // a face that fails it against the person's others is not theirs
    bool has_likeness;  // false without a calibration, under which nothing resembles anything
} ScreeningRules;

// Needs the gallery's lock.
static bool screening_rules(const Gallery *gallery, ScreeningRules *rules, FacedError *error) {
    if (!faced_recognizer_rule(gallery->recognizer, gallery->index, RIVAL_RATE, &rules->rival,
                               error) ||
        !faced_recognizer_rule(gallery->recognizer, gallery->index, LIKENESS_RATE, &rules->likeness,
                               error))
        return false;
    rules->has_likeness = rules->likeness.thresholds.pair > 0;
    return true;
}

// The applicants of one name.
typedef struct {
    Applicant *first;
    size_t count, accepted;
    bool stored; // the person has faces already
} Namesakes;

typedef struct {
    const Call *call;
    Gallery *gallery;
    ScreeningRules rules;
    Namesakes *names;
} Screening;

static bool is_accepted(const Applicant *applicant) {
    return !applicant->enrolment->error.code;
}

static bool is_checked(const Applicant *applicant) {
    return is_accepted(applicant) && applicant->enrolment->waiver == WAIVE_NOTHING;
}

static void refuse_as_other(const Call *call, const Applicant *applicant, const char *other) {
    FacedError *error = &applicant->enrolment->error;
    if (call->key.role == ROLE_ADMIN)
        faced_error_set(error, FACED_CONFLICT, "face_of_other_person",
                        "This face is that of \"%s\". Enrol it under that name, or use force if "
                        "they are two people.",
                        other);
    else
        faced_error_set(error, FACED_CONFLICT, "face_of_other_person",
                        "This face is enrolled under another name. Check the name and the photo, "
                        "or ask an admin.");
}

static void refuse_as_unlike(const Applicant *applicant, const char *what) {
    faced_error_set(&applicant->enrolment->error, FACED_CONFLICT, "face_mismatch",
                    "This face does not resemble %s. Check the name and the photo. If both are "
                    "right, use force, which needs an admin key.",
                    what);
}

// Gives someone whom the face matches before its own person, or 0.
static bool find_rival(const FacedRule *rule, const FacedIndex *index, const Applicant *applicant,
                       int64_t own, int64_t *rival, FacedError *error) {
    const FacedProbe query = {applicant->features, applicant->enrolment->quality};
    FacedIdentification ranking;
    *rival = 0;
    if (!faced_rank(rule, index, &query, 2, &ranking, error))
        return false;
    const FacedMatch *match = ranking.matches, *end = match + ranking.count;
    for (; !*rival && match < end && match->nearest.person != own; match++)
        if (match->evidence > 0)
            *rival = match->nearest.person;
    return true;
}

static bool check_against_stored(const Screening *screening, const Applicant *applicant) {
    const Gallery *gallery = screening->gallery;
    FacedError *error = screening->call->error;
    int64_t rival;
    if (!find_rival(&screening->rules.rival, gallery->index, applicant, applicant->person, &rival,
                    error))
        return false;
    const char *name = rival ? name_table_find(&gallery->names, rival) : NULL;
    if (name) {
        refuse_as_other(screening->call, applicant, name);
        return true;
    }
    FacedIdentification own;
    if (!faced_verify(&screening->rules.likeness, gallery->index,
                      &(FacedProbe){.features = applicant->features}, applicant->person, &own,
                      error))
        return false;
    if (screening->rules.has_likeness && own.count && own.verdict != FACED_NAMED)
        refuse_as_unlike(applicant, "the person's other faces");
    return true;
}

static bool check_by_majority(const Screening *screening, const Namesakes *name) {
    const size_t size = screening->gallery->dimensions * sizeof(float);
    FacedError *error = screening->call->error;
    FacedBuffer features = {0};
    bool belongs[MAX_BATCH], ok = true;
    for (size_t i = 0; ok && i < name->count; i++)
        ok = !is_accepted(&name->first[i]) ||
             faced_buffer_append(&features, name->first[i].features, size, error);
    const size_t voters = features.size / size;
    ok = ok && (voters < 2 || faced_majority(&screening->rules.likeness,
                                             (const float *)features.data, voters, belongs, error));
    for (size_t i = 0, voter = 0; ok && voters > 1 && i < name->count; i++)
        if (is_accepted(&name->first[i]) && !belongs[voter++] && is_checked(&name->first[i]))
            refuse_as_unlike(&name->first[i], "most of those that came with it under that name");
    faced_buffer_free(&features);
    return ok;
}

static bool check_name(const Screening *screening, Namesakes *name) {
    for (size_t i = 0; i < name->count; i++)
        if (is_checked(&name->first[i]) && !check_against_stored(screening, &name->first[i]))
            return false;
    name->stored = faced_index_next_face(screening->gallery->index, name->first->person,
                                         &(FacedFaceCursor){0});
    if (!name->stored && screening->rules.has_likeness && !check_by_majority(screening, name))
        return false;
    for (size_t i = 0; i < name->count; i++)
        name->accepted += is_accepted(&name->first[i]);
    return true;
}

static int by_name(const void *first, const void *second) {
    const Enrolment *a = ((const Applicant *)first)->enrolment;
    const Enrolment *b = ((const Applicant *)second)->enrolment;
    const int order = strcmp(a->name.text, b->name.text);
    return order ? order : (a > b) - (a < b);
}

static int strongest_first(const void *first, const void *second) {
    const Namesakes *a = first, *b = second;
    if (a->stored != b->stored)
        return b->stored - a->stored;
    if (a->accepted != b->accepted)
        return a->accepted < b->accepted ? 1 : -1;
    return a->first->enrolment < b->first->enrolment ? -1 : 1;
}

// `earlier` holds the faces of the stronger names, each under its position from 1.
static bool check_against_earlier(const Screening *screening, size_t position,
                                  FacedIndex *earlier) {
    const Namesakes *name = &screening->names[position];
    const Applicant *applicant, *end = name->first + name->count;
    FacedError *error = screening->call->error;
    FacedRule rule;
    bool ok =
        faced_recognizer_rule(screening->gallery->recognizer, earlier, RIVAL_RATE, &rule, error);
    for (applicant = name->first; ok && !name->stored && applicant < end; applicant++) {
        int64_t rival = 0;
        ok = !is_checked(applicant) || find_rival(&rule, earlier, applicant, 0, &rival, error);
        if (rival)
            refuse_as_other(screening->call, applicant,
                            screening->names[rival - 1].first->enrolment->name.text);
    }
    for (applicant = name->first; ok && applicant < end; applicant++) {
        FacedFaceId id = {0};
        memcpy(id.bytes, &(size_t){faced_index_faces(earlier)}, sizeof(size_t));
        ok = !is_accepted(applicant) ||
             faced_index_add(earlier, id, (int64_t)position + 1, applicant->features, error);
    }
    return ok;
}

bool screen_faces(const Call *call, Applicant *applicants, size_t count) {
    Gallery *gallery = call->gallery;
    for (size_t i = 0; i < count; i++)
        if (applicants[i].enrolment->waiver != WAIVE_ALL)
            faced_quality_check(&applicants[i].enrolment->quality, &applicants[i].enrolment->error);
    if (gallery->recipe.descriptor != FACED_DESCRIPTOR_NETWORK || count == 0)
        return true;

    Screening screening = {call, gallery, .names = malloc(count * sizeof(Namesakes))};
    if (!screening.names)
        return faced_out_of_memory(call->error);
    qsort(applicants, count, sizeof *applicants, by_name);
    size_t name_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 ||
            strcmp(applicants[i].enrolment->name.text, applicants[i - 1].enrolment->name.text) != 0)
            screening.names[name_count++] = (Namesakes){.first = &applicants[i]};
        screening.names[name_count - 1].count++;
    }

    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = screening_rules(gallery, &screening.rules, call->error);
    for (size_t i = 0; ok && i < name_count; i++)
        ok = check_name(&screening, &screening.names[i]);
    if (ok && name_count > 1) {
        qsort(screening.names, name_count, sizeof(Namesakes), strongest_first);
        FacedIndex *earlier = faced_index_new(gallery->dimensions, NULL, call->error);
        ok = earlier;
        for (size_t i = 0; ok && i < name_count; i++)
            ok = check_against_earlier(&screening, i, earlier);
        faced_index_free(earlier);
    }
    pthread_rwlock_unlock(&gallery->lock);
    free(screening.names);
    return ok;
}

// The rest applies the same checks to the stored faces. The gallery may change meanwhile, so each
// step takes its lock anew and copies what it needs.

// Of one page. Each costs a run of the network, since quality is not stored.
enum { FACES_AT_ONCE = 2000 };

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
static bool album_read(const Screening *screening, int64_t person, Album *album) {
    Gallery *gallery = screening->gallery;
    FacedError *error = screening->call->error;
    *album = (Album){0};
    bool ok = true;
    pthread_rwlock_rdlock(&gallery->lock);
    for (FacedFaceCursor face = {0}; ok && faced_index_next_face(gallery->index, person, &face);
         album->count++)
        ok = faced_buffer_append(&album->ids, &face.id, sizeof face.id, error) &&
             faced_buffer_append(&album->features, face.features,
                                 gallery->dimensions * sizeof(float), error);
    pthread_rwlock_unlock(&gallery->lock);
    if (!ok || !((album->belongs = malloc(album->count + 1)) || faced_out_of_memory(error)))
        return false;
    memset(album->belongs, true, album->count);
    return album->count < 2 || gallery->recipe.descriptor != FACED_DESCRIPTOR_NETWORK ||
           !screening->rules.has_likeness ||
           faced_majority(&screening->rules.likeness, (const float *)album->features.data,
                          album->count, album->belongs, error);
}

// Leaves the conflict without a name if the face has been deleted.
static bool inspect(Call *call, Conflict *conflict) {
    FacedSample sample;
    int64_t owner;
    if (!face_sample(call, id_format(conflict->face).text, &sample, &owner, conflict->identity)) {
        faced_sample_free(&sample);
        return call->error->kind == FACED_NOT_FOUND;
    }
    Turn turn;
    const bool ok = turn_begin(call, LANE_PHOTO, &turn) &&
                    faced_sample_inspect(&call->gallery->recipe, &sample, call->error);
    turn_end(&turn);
    call->deadline = INFINITY; // to turn it away now would waste its earlier turns
    conflict->quality = sample.quality;
    faced_sample_free(&sample);
    return ok;
}

// Gives the nearest other person whom the face matches, or 0.
static bool find_other(const Screening *screening, int64_t person, const float *features,
                       Conflict *conflict, int64_t *other) {
    Gallery *gallery = screening->gallery;
    FacedIdentification ranking;
    pthread_rwlock_rdlock(&gallery->lock);
    const bool ok =
        faced_rank(&screening->rules.rival, gallery->index,
                   &(FacedProbe){features, conflict->quality}, 2, &ranking, screening->call->error);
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
static bool check_same_person(const Screening *screening, int64_t other,
                              const FacedBuffer *conflicts, Conflict *conflict) {
    const Conflict *listed = (const Conflict *)conflicts->data;
    const char *own_name = conflict->identity, *other_name = conflict->other_identity;
    for (size_t i = 0; i < conflicts->size / sizeof *listed; i++) {
        const char *a = listed[i].identity, *b = listed[i].other_identity;
        if (strcmp(listed[i].kind, "same_person") == 0 &&
            ((strcmp(a, own_name) == 0 && strcmp(b, other_name) == 0) ||
             (strcmp(b, own_name) == 0 && strcmp(a, other_name) == 0)))
            return true;
    }
    Album album;
    const bool ok = album_read(screening, other, &album);
    for (size_t i = 0; ok && i < album.count; i++) {
        const FacedFaceId id = album_id(&album, i);
        if (album.belongs[i] && memcmp(&id, &conflict->other_face, sizeof id) == 0)
            conflict->kind = "same_person";
    }
    album_free(&album);
    return ok;
}

static bool review_face(Call *call, const Screening *screening, int64_t person, const Album *album,
                        size_t position, FacedBuffer *conflicts) {
    const Gallery *gallery = call->gallery;
    const float *features = (const float *)album->features.data + position * gallery->dimensions;
    Conflict conflict = {.face = album_id(album, position)};
    int64_t other = 0;
    if (!inspect(call, &conflict))
        return false;
    if (!*conflict.identity)
        return true;
    const bool poor = faced_quality_is_poor(&conflict.quality);
    if (!poor && gallery->recipe.descriptor == FACED_DESCRIPTOR_NETWORK &&
        !find_other(screening, person, features, &conflict, &other))
        return false;
    if (poor)
        conflict.kind = "low_quality";
    else if (!album->belongs[position])
        conflict.kind = other ? "face_of_other_person" : "face_mismatch";
    else if (other && !check_same_person(screening, other, conflicts, &conflict))
        return false;
    return !conflict.kind ||
           faced_buffer_append(conflicts, &conflict, sizeof conflict, call->error);
}

bool conflicts_find(Call *call, Page *page, FacedBuffer *conflicts) {
    Gallery *gallery = call->gallery;
    if (gallery->recipe.input != FACED_INPUT_PHOTO)
        return true;
    if (!gallery_usable(gallery, call->error))
        return false;
    Screening screening = {.call = call, .gallery = gallery};
    pthread_rwlock_rdlock(&gallery->lock);
    bool ok = screening_rules(gallery, &screening.rules, call->error);
    pthread_rwlock_unlock(&gallery->lock);
    for (size_t examined = 0; ok;) {
        Db *db = store_read(call->service->store, call->error);
        if (!db)
            return false;
        PersonSummary next = {0};
        store_list_summaries(db, gallery->id, page->id, 1);
        page->more = store_next_summary(db, &next);
        const int64_t person = next.id;
        ok = store_end(db);
        if (!ok || !page->more || examined >= FACES_AT_ONCE ||
            conflicts->size / sizeof(Conflict) >= (size_t)page->limit)
            break;

        Album album;
        ok = album_read(&screening, person, &album);
        for (size_t i = 0; ok && i < album.count; i++)
            ok = review_face(call, &screening, person, &album, i, conflicts);
        examined += FACED_MAX(album.count, 1);
        album_free(&album);
        page->id = person;
    }
    return ok;
}
