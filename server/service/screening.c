// Stored faces have the last word: no number of new photos outvotes them. Among the new ones the
// majority decides who a new name is, and which of two names for one face is right.
#include "server/service/screening.h"

#include "core/decide/majority.h"

#include <stdlib.h>
#include <string.h>

// With the rule's own margin, the second passes about 1 wrong face in 100.
static const double RIVAL_RATE = 0.004, LIKENESS_RATE = 0.09;

bool screening_rules(const Gallery *gallery, ScreeningRules *rules, FacedError *error) {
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
} Group;

typedef struct {
    const Call *call;
    Gallery *gallery;
    ScreeningRules rules;
    Group *groups;
    size_t group_count;
} Screening;

static bool is_accepted(const Applicant *applicant) {
    return !applicant->enrolment->error.code;
}

static bool is_checked(const Applicant *applicant) {
    return is_accepted(applicant) && applicant->enrolment->waiver == WAIVE_NOTHING;
}

static void refuse_as_other(const Call *call, const Applicant *applicant, const char *other) {
    FacedError *error = &applicant->enrolment->error;
    if (call->key->role == ROLE_ADMIN)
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
    const FacedQuery query = {applicant->features, applicant->enrolment->quality};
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
                      &(FacedQuery){.features = applicant->features}, applicant->person, &own,
                      error))
        return false;
    if (screening->rules.has_likeness && own.count && own.verdict != FACED_NAMED)
        refuse_as_unlike(applicant, "the person's other faces");
    return true;
}

static bool check_by_majority(const Screening *screening, const Group *group) {
    const size_t size = screening->gallery->dimensions * sizeof(float);
    FacedError *error = screening->call->error;
    FacedBuffer features = {0};
    bool belongs[MAX_BATCH], ok = true;
    for (size_t i = 0; ok && i < group->count; i++)
        ok = !is_accepted(&group->first[i]) ||
             faced_buffer_append(&features, group->first[i].features, size, error);
    const size_t voters = features.size / size;
    ok = ok && (voters < 2 || faced_majority(&screening->rules.likeness,
                                             (const float *)features.data, voters, belongs, error));
    for (size_t i = 0, voter = 0; ok && voters > 1 && i < group->count; i++)
        if (is_accepted(&group->first[i]) && !belongs[voter++] && is_checked(&group->first[i]))
            refuse_as_unlike(&group->first[i], "most of those that came with it under that name");
    faced_buffer_free(&features);
    return ok;
}

static bool check_group(const Screening *screening, Group *group) {
    for (size_t i = 0; i < group->count; i++)
        if (is_checked(&group->first[i]) && !check_against_stored(screening, &group->first[i]))
            return false;
    group->stored =
        faced_index_next_of(screening->gallery->index, group->first->person, &(FacedOwnFace){0});
    if (!group->stored && screening->rules.has_likeness && !check_by_majority(screening, group))
        return false;
    for (size_t i = 0; i < group->count; i++)
        group->accepted += is_accepted(&group->first[i]);
    return true;
}

static int by_name(const void *first, const void *second) {
    const Enrolment *a = ((const Applicant *)first)->enrolment;
    const Enrolment *b = ((const Applicant *)second)->enrolment;
    const int order = strcmp(a->name.text, b->name.text);
    return order ? order : (a > b) - (a < b);
}

static int strongest_first(const void *first, const void *second) {
    const Group *a = first, *b = second;
    if (a->stored != b->stored)
        return b->stored - a->stored;
    if (a->accepted != b->accepted)
        return a->accepted < b->accepted ? 1 : -1;
    return a->first->enrolment < b->first->enrolment ? -1 : 1;
}

// `earlier` holds the faces of the stronger groups, each under its position from 1.
static bool check_against_earlier(const Screening *screening, size_t position,
                                  FacedIndex *earlier) {
    const Group *group = &screening->groups[position];
    const Applicant *applicant, *end = group->first + group->count;
    FacedError *error = screening->call->error;
    FacedRule rule;
    bool ok =
        faced_recognizer_rule(screening->gallery->recognizer, earlier, RIVAL_RATE, &rule, error);
    for (applicant = group->first; ok && !group->stored && applicant < end; applicant++) {
        int64_t rival = 0;
        ok = !is_checked(applicant) || find_rival(&rule, earlier, applicant, 0, &rival, error);
        if (rival)
            refuse_as_other(screening->call, applicant,
                            screening->groups[rival - 1].first->enrolment->name.text);
    }
    for (applicant = group->first; ok && applicant < end; applicant++) {
        FacedFaceId id = {0};
        memcpy(id.bytes, &(size_t){faced_index_faces(earlier)}, sizeof(size_t));
        ok = !is_accepted(applicant) ||
             faced_index_add(earlier, id, (int64_t)position + 1, applicant->features, error);
    }
    return ok;
}

static bool check_between_groups(Screening *screening) {
    qsort(screening->groups, screening->group_count, sizeof(Group), strongest_first);
    FacedIndex *earlier =
        faced_index_new(screening->gallery->dimensions, NULL, screening->call->error);
    bool ok = earlier;
    for (size_t i = 0; ok && i < screening->group_count; i++)
        ok = check_against_earlier(screening, i, earlier);
    faced_index_free(earlier);
    return ok;
}

static bool check_identities(Screening *screening, Applicant *applicants, size_t count) {
    qsort(applicants, count, sizeof *applicants, by_name);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 ||
            strcmp(applicants[i].enrolment->name.text, applicants[i - 1].enrolment->name.text) != 0)
            screening->groups[screening->group_count++] = (Group){.first = &applicants[i]};
        screening->groups[screening->group_count - 1].count++;
    }
    bool ok = screening_rules(screening->gallery, &screening->rules, screening->call->error);
    for (size_t i = 0; ok && i < screening->group_count; i++)
        ok = check_group(screening, &screening->groups[i]);
    return ok && (screening->group_count < 2 || check_between_groups(screening));
}

bool screen_faces(const Call *call, Gallery *gallery, Applicant *applicants, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (applicants[i].enrolment->waiver != WAIVE_ALL)
            faced_quality_check(&applicants[i].enrolment->quality, &applicants[i].enrolment->error);
    if (gallery->recipe.descriptor != FACED_DESCRIPTOR_NETWORK || count == 0)
        return true;
    Screening screening = {call, gallery, .groups = malloc(count * sizeof(Group))};
    if (!screening.groups)
        return faced_out_of_memory(call->error);
    pthread_rwlock_rdlock(&gallery->lock);
    const bool ok = check_identities(&screening, applicants, count);
    pthread_rwlock_unlock(&gallery->lock);
    free(screening.groups);
    return ok;
}
