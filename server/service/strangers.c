#include "server/service/strangers.h"

#include "core/cluster/cluster.h"
#include "server/service/sighted_faces.h"
#include "server/service/turn.h"
#include "server/store/faces.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FEATURE_BYTES = 16 << 20, CLUSTER_BYTES_PER_FACE = 800 };

// Sightings and their groups. All zeros is empty.
typedef struct {
    FacedBuffer listed; // of Sighting
    size_t count;       // of those, which have moved to the front, that have a probe and a group
    bool complete;
    FacedProbe *probes;
    float *features;
    size_t *groups;
} Grouping;

static Sighting *sightings_of(const Grouping *grouping) {
    return (Sighting *)grouping->listed.data;
}

static void grouping_free(Grouping *grouping) {
    faced_buffer_free(&grouping->listed);
    free(grouping->probes);
    free(grouping->features);
    free(grouping->groups);
}

// A picture held up to the camera, or someone who was barred, must not pass for a named visit
// later.
static bool may_be_named(const Sighting *sighting) {
    return !sighting->matched && strcmp(sighting->reason, "not_live") != 0 &&
           strcmp(sighting->reason, "disabled") != 0 && strcmp(sighting->reason, "expired") != 0;
}

// Describes the next few sightings from `*next` on. The first `forced` count whoever they show.
static bool describe_some(Grouping *grouping, SightedFaces *batch, size_t *next, size_t forced) {
    const Call *call = batch->call;
    const size_t dimensions = call->gallery->dimensions;
    Sighting *sightings = sightings_of(grouping);
    size_t places[SIGHTED_AT_ONCE] = {0};
    Db *db = store_read(call->service->store, call->error);
    for (batch->count = 0;
         db && batch->count < SIGHTED_AT_ONCE && *next < grouping->listed.size / sizeof *sightings;
         ++*next)
        if (*next < forced || may_be_named(&sightings[*next])) {
            places[batch->count] = *next;
            store_list_sighting_face(db, sightings[*next].id, sighted_fingerprint(batch));
            sighted_read(batch, db);
        }
    if (!store_end(db) || !sighted_describe(batch) || !sighted_save(batch))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        if (!batch->probes[i].features)
            continue;
        float *features = grouping->features + grouping->count * dimensions;
        memcpy(features, batch->probes[i].features, dimensions * sizeof *features);
        grouping->probes[grouping->count] = (FacedProbe){features, batch->probes[i].quality};
        sightings[grouping->count++] = sightings[places[i]];
    }
    return budget_check(call->share, call->error) && service_accepts(call);
}

static bool describe_all(const Call *call, Grouping *grouping, size_t forced) {
    const size_t total = grouping->listed.size / sizeof(Sighting);
    const size_t bytes = call->gallery->dimensions * sizeof(float);
    if (!budget_charge(call->share, total * (2 * bytes + sizeof(Sighting) + CLUSTER_BYTES_PER_FACE),
                       call->error))
        return false;
    grouping->probes = calloc(total + 1, sizeof *grouping->probes);
    grouping->features = calloc(total + 1, bytes);
    grouping->groups = calloc(total + 1, sizeof *grouping->groups);
    bool ok = (grouping->probes && grouping->features && grouping->groups) ||
              faced_out_of_memory(call->error);
    SightedFaces batch = {.call = call};
    for (size_t next = 0; ok && next < total;)
        ok = describe_some(grouping, &batch, &next, forced);
    sighted_free(&batch);
    return ok;
}

// Groups the newest unknown sightings that the filter lets through, after `first` if that is not
// NULL and not among them. The caller frees the grouping in any case.
static bool group(const Call *call, SightingFilter filter, const Sighting *first,
                  Grouping *grouping) {
    Gallery *gallery = call->gallery;
    Turn turn = {0};
    if (!gallery_usable(gallery, call->error) || !turn_begin(call, LANE_LARGE, &turn))
        return false;
    filter.known = UNKNOWN_ONLY;
    Page page = {.limit = (int)FACED_MIN(MAX_STRANGERS,
                                         MAX_FEATURE_BYTES / sizeof(float) / gallery->dimensions)};
    bool ok = timeline_list(call, &filter, &page, &grouping->listed);
    grouping->complete = !page.more;
    for (int i = 0; ok && first && i < page.taken; i++)
        if (sightings_of(grouping)[i].id == first->id && may_be_named(first))
            first = NULL;
    if (ok && first &&
        (ok = faced_buffer_append(&grouping->listed, first, sizeof *first, call->error))) {
        memmove(sightings_of(grouping) + 1, sightings_of(grouping), page.taken * sizeof *first);
        *sightings_of(grouping) = *first;
    }
    pthread_rwlock_rdlock(&gallery->lock);
    FacedRule rule = gallery->rule;
    pthread_rwlock_unlock(&gallery->lock);
    ok = ok && describe_all(call, grouping, first != NULL) &&
         faced_cluster(&rule, grouping->probes, grouping->count, NULL, grouping->groups,
                       call->error);
    turn_end(&turn);
    return ok;
}

static bool collect(const Grouping *grouping, size_t number, FacedBuffer *members,
                    FacedError *error) {
    members->size = 0;
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->groups[i] == number &&
            !faced_buffer_append(members, &sightings_of(grouping)[i], sizeof(Sighting), error))
            return false;
    return true;
}

bool strangers_list(const Call *call, SightingFilter filter, Page *page, bool *complete,
                    StrangerVisitor *visit, void *context) {
    Grouping grouping = {0};
    FacedBuffer members = {0};
    bool ok = group(call, filter, NULL, &grouping);
    while (ok && (ok = collect(&grouping, (size_t)page->id, &members, call->error)) &&
           members.size && page_takes(page, page->id + 1))
        visit(context, (const Sighting *)members.data, members.size / sizeof(Sighting));
    *complete = grouping.complete;
    faced_buffer_free(&members);
    grouping_free(&grouping);
    return ok;
}

// Appends the FacedFaceIds of the sighting's group.
static bool find_group(const Call *call, const Sighting *sighting, FacedBuffer *ids) {
    Grouping grouping = {0};
    bool ok = group(call, ALL_SIGHTINGS, sighting, &grouping);
    const Sighting *sightings = sightings_of(&grouping);
    size_t own = 0;
    while (own < grouping.count && sightings[own].id != sighting->id)
        own++;
    for (size_t i = 0; ok && own < grouping.count && i < grouping.count; i++)
        if (grouping.groups[i] == grouping.groups[own])
            ok = faced_buffer_append(ids, &sightings[i].uuid, sizeof(FacedFaceId), call->error);
    grouping_free(&grouping);
    return ok;
}

static bool name_all(const Call *call, const Sighting *first, const FacedBuffer *others,
                     const Enrolment *enrolment, int64_t *named) {
    const int64_t collection = call->gallery->id;
    Db *db = store_write(call->service->store, call->error);
    FaceRecord face;
    if (!db || !store_require_face(db, collection, id_format(enrolment->face).text, &face))
        return store_end(db);
    store_name_sighting(db, first->id, face.person);
    *named = 1;
    for (size_t i = 0; i < others->size / sizeof(FacedFaceId); i++) {
        Sighting other;
        if (store_find_sighting(db, collection, (const FacedFaceId *)others->data + i, &other) &&
            may_be_named(&other)) {
            store_name_sighting(db, other.id, face.person);
            ++*named;
        }
    }
    const IdText text = id_format(first->uuid);
    call_audit(
        call, db,
        (AuditEvent){.action = "name_sightings", .person = face.person, .subject = text.text});
    return cache_commit(call->service->cache, db);
}

bool sighting_enrol(Call *call, const char *id, const FacedBuffer *others, Enrolment *enrolment,
                    int64_t *named) {
    Sighting sighting;
    FacedSample sample = {0};
    FacedBuffer members = {0};
    enrolment->sample = &sample;
    const bool ok =
        sighting_get(call, id, &sighting) && sighting_sample(call, &sighting, &sample) &&
        (others || find_group(call, &sighting, &members)) && enrol_face(call, enrolment) &&
        name_all(call, &sighting, others ? others : &members, enrolment, named);
    enrolment->sample = NULL;
    faced_sample_free(&sample);
    faced_buffer_free(&members);
    return ok;
}
