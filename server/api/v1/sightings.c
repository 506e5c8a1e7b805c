// The routes of sightings, their sources, and the strangers among them.
#include "server/api/v1/feeds.h"
#include "server/api/v1/inputs.h"
#include "server/api/v1/records.h"
#include "server/api/v1/routes.h"
#include "server/base/text.h"
#include "server/events/message.h"
#include "server/service/strangers.h"

#include <math.h>

static void read_period(Fields *fields, SightingFilter *filter) {
    // Rounded to microseconds first, since a time such as 0.001 has no exact double.
    double time;
    if (fields_moment(fields, "since", &time))
        filter->since = (int64_t)ceil(round(time * 1e6) / 1000);
    if (fields_moment(fields, "until", &time))
        filter->until = (int64_t)ceil(round(time * 1e6) / 1000);
}

static bool read_source(Request *request, SightingFilter *filter) {
    const char *source = "";
    fields_text(request->fields, "source", &source);
    copy_text(filter->source, source);
    return strlen(source) < sizeof filter->source ||
           faced_fail(&request->error, FACED_INVALID, "invalid_field",
                      "\"source\" may have at most %zu bytes.", sizeof filter->source - 1);
}

// Into the request's feed.
static bool read_filter(Request *request) {
    SightingFilter *filter = &request->feed.filter;
    *filter = ALL_SIGHTINGS;
    const char *identity = "";
    bool known;
    fields_text(request->fields, "identity", &identity);
    if (fields_flag(request->fields, "known", &known))
        filter->known = known ? KNOWN_ONLY : UNKNOWN_ONLY;
    return read_source(request, filter) &&
           person_name_normalise(identity, &filter->identity, &request->error);
}

bool list_sightings(Request *request) {
    static const char *const formats[] = {"json", "csv", NULL};
    SightingFilter *filter = &request->feed.filter;
    int is_csv = 0;
    if (!read_filter(request))
        return false;
    read_period(request->fields, filter);
    fields_choice(request->fields, "format", formats, &is_csv);
    if (is_csv)
        return fields_done(request->fields) && reply_csv(request);
    Page page = {0};
    FacedBuffer found = {0};
    const bool ok = read_page(request, "sightings", true, &page) &&
                    timeline_list(&request->call, filter, &page, &found);
    for (size_t i = 0; ok && i < found.size / sizeof(Sighting); i++)
        write_sighting(&request->json, (const Sighting *)found.data + i);
    faced_buffer_free(&found);
    return ok && reply_page(request, &page);
}

bool stream_sightings(Request *request) {
    Feed *feed = &request->feed;
    double seconds = INFINITY;
    fields_number(request->fields, "seconds", 0, SECONDS_PER_DAY, &seconds);
    if (!read_filter(request) || !fields_done(request->fields) ||
        !timeline_revision(&request->call, &feed->filter, &feed->revision))
        return false;
    const char *header = http_header(request->http, "Last-Event-ID");
    int64_t seen = feed->revision;
    if (header && *header && !text_to_integer(header, &seen))
        return faced_fail(&request->error, FACED_INVALID, "invalid_cursor",
                          "Last-Event-ID must be the id of an event of this stream.");
    feed->revision = FACED_MIN(feed->revision, seen);
    return reply_events(request, seconds);
}

bool get_sighting(Request *request) {
    Sighting sighting;
    if (!fields_done(request->fields) ||
        !sighting_get(&request->call, request->argument, &sighting))
        return false;
    write_sighting(&request->json, &sighting);
    return reply_json(request, 200);
}

bool get_sighting_image(Request *request) {
    Call *call = &request->call;
    Sighting sighting;
    if (!fields_done(request->fields) || !sighting_get(call, request->argument, &sighting))
        return false;
    if (!sighting.has_face)
        return faced_fail(&request->error, FACED_NOT_FOUND, "no_image",
                          "No face was kept of this visit.");
    FacedSample sample;
    const char *media_type;
    const bool ok = sighting_sample(call, &sighting, &sample) &&
                    faced_sample_picture(collection_recipe(call), &sample, &request->response->body,
                                         &media_type, &request->error);
    faced_sample_free(&sample);
    return ok && reply_body(request, media_type);
}

bool delete_sighting(Request *request) {
    return fields_done(request->fields) && sighting_delete(&request->call, request->argument) &&
           reply_empty(request);
}

static bool read_ids(const cJSON *list, FacedBuffer *ids, FacedError *error) {
    bool valid = cJSON_IsArray(list) && cJSON_GetArraySize(list) <= MAX_STRANGERS;
    for (const cJSON *item = list->child; valid && item; item = item->next) {
        FacedFaceId id;
        if ((valid = cJSON_IsString(item) && id_parse(item->valuestring, &id)) &&
            !faced_buffer_append(ids, &id, sizeof id, error))
            return false;
    }
    return valid || faced_fail(error, FACED_INVALID, "invalid_field",
                               "\"sightings\" must be an array of at most %d ids of sightings.",
                               MAX_STRANGERS);
}

bool post_sighting_enrolment(Request *request) {
    const char *identity = read_identity(request->fields);
    const cJSON *list = NULL;
    bool force = false;
    fields_flag(request->fields, "force", &force);
    fields_json(request->fields, "sightings", &list);
    Enrolment enrolment = {.waiver = force ? WAIVE_ALL : WAIVE_NOTHING};
    FacedBuffer ids = {0};
    int64_t named = 0;
    const bool ok =
        fields_done(request->fields) &&
        person_name_parse(identity, &enrolment.name, &request->error) &&
        (!list || read_ids(list, &ids, &request->error)) &&
        sighting_enrol(&request->call, request->argument, list ? &ids : NULL, &enrolment, &named);
    faced_buffer_free(&ids);
    if (!ok)
        return false;
    json_object(&request->json, NULL);
    write_enrolment_members(&request->json, &enrolment);
    json_integer(&request->json, "sightings", named);
    return reply_json(request, enrolment.created ? 201 : 200);
}

static void write_source(void *json, const char *name, int64_t last_seen) {
    json_object(json, NULL);
    json_text(json, "name", name);
    json_text(json, "last_seen", moment_format(last_seen).text);
    json_end(json);
}

bool list_sources(Request *request) {
    Page page = {0};
    return read_page(request, "sources", false, &page) &&
           timeline_sources(&request->call, &page, write_source, &request->json) &&
           reply_page(request, &page);
}

static void write_stranger(void *json, const Sighting *sightings, size_t count) {
    const Sighting *best = sightings;
    for (size_t i = 1; i < count; i++)
        if (sightings[i].quality > best->quality)
            best = &sightings[i];
    json_object(json, NULL);
    json_text(json, "id", id_format(best->uuid).text);
    json_integer(json, "count", (int64_t)count);
    json_text(json, "first_seen", moment_format(sightings[count - 1].first_seen).text);
    json_text(json, "last_seen", moment_format(sightings->last_seen).text);
    json_array(json, "sightings");
    for (size_t i = 0; i < count; i++)
        write_sighting(json, &sightings[i]);
    json_end(json);
    json_end(json);
}

bool list_strangers(Request *request) {
    SightingFilter filter = ALL_SIGHTINGS;
    read_period(request->fields, &filter);
    Page page = {0};
    bool complete;
    if (!read_source(request, &filter) || !read_page(request, "strangers", false, &page) ||
        !strangers_list(&request->call, filter, &page, &complete, write_stranger, &request->json))
        return false;
    end_page(request, &page);
    json_flag(&request->json, "complete", complete);
    return reply_json(request, 200);
}
