#include "server/api/v1/feeds.h"

#include "server/api/v1/records.h"
#include "server/base/text.h"
#include "server/events/message.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>
#include <unistd.h>
#include <utf8proc.h>

enum { CSV_ROWS = 500, EXPORTED_AT_ONCE = 16 };

static const double HEARTBEAT_SECONDS = 10, WAIT_SECONDS = 1;
// Between two looks at the database, so that a stream of other writes costs little.
static const double LOOK_SECONDS = 0.05;

typedef bool PieceMaker(Request *request, FacedBuffer *found, FacedBuffer *piece, bool *last);

static bool append(Request *request, FacedBuffer *piece, const char *text) {
    return faced_buffer_append(piece, text, strlen(text), &request->error);
}

// The key may have been revoked since the last piece, or the collection deleted.
static HttpStep make_piece(Request *request, PieceMaker *make, FacedBuffer *piece) {
    Call *call = &request->call;
    FacedBuffer found = {0};
    bool last = false;
    const bool ok = call_refresh(call) && request->api->authenticate(request) &&
                    call_open_by_id(call, request->feed.collection) &&
                    make(request, &found, piece, &last);
    call_close(call);
    json_discard(&request->json);
    faced_buffer_free(&found);
    return !ok ? HTTP_BROKEN : last ? HTTP_LAST : HTTP_MORE;
}

static bool reply_in_pieces(Request *request, const char *type, HttpProducer *produce) {
    request->feed.collection = request->call.gallery->id;
    request->response->produce = produce;
    return reply_body(request, type);
}

static bool next_page(Request *request, int limit, FacedBuffer *found, bool *last) {
    Feed *feed = &request->feed;
    feed->page.limit = limit;
    feed->page.taken = 0;
    const bool ok = timeline_list(&request->call, &feed->filter, &feed->page, found);
    *last = !feed->page.more;
    return ok;
}

// A spreadsheet takes many signs for the start of a formula or a number, and two words for truth
// values. An apostrophe keeps them text.
static bool needs_apostrophe(const char *text) {
    utf8proc_int32_t first;
    utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &first);
    return *utf8proc_category_string(first) != 'L' || strcasecmp(text, "true") == 0 ||
           strcasecmp(text, "false") == 0;
}

static char *write_cell(char *end, const char *text) {
    end = stpcpy(end, ",\"");
    if (*text && needs_apostrophe(text))
        *end++ = '\'';
    for (; *text; *end++ = *text++)
        if (*text == '"')
            *end++ = '"';
    return stpcpy(end, "\"");
}

static char *write_share(char *end, double value) {
    return isnan(value) ? stpcpy(end, ",") : end + sprintf(end, ",%.4g", value);
}

static bool make_rows(Request *request, FacedBuffer *found, FacedBuffer *piece, bool *last) {
    bool ok = next_page(request, CSV_ROWS, found, last);
    for (size_t i = 0; ok && i < found->size / sizeof(Sighting); i++) {
        const Sighting *sighting = (const Sighting *)found->data + i;
        char row[2 * sizeof *sighting + 200], *end = stpcpy(row, id_format(sighting->uuid).text);
        const char *const texts[] = {sighting->name, sighting->display_name, sighting->reason,
                                     sighting->source};
        for (size_t j = 0; j < FACED_COUNT(texts); j++)
            end = write_cell(end, texts[j]);
        end += sprintf(end, ",%s,%s", moment_format(sighting->first_seen).text,
                       moment_format(sighting->last_seen).text);
        stpcpy(write_share(write_share(end, sighting->score), sighting->liveness), "\r\n");
        ok = append(request, piece, row);
    }
    return ok;
}

static HttpStep produce_csv(void *request, FacedBuffer *piece) {
    return make_piece(request, make_rows, piece);
}

bool reply_csv(Request *request) {
    http_add_header(request->response, "Content-Disposition",
                    "attachment; filename=\"sightings.csv\"");
    // The byte order mark tells Excel the encoding. The look-up refuses an unknown person in time.
    return timeline_revision(&request->call, &request->feed.filter, &request->feed.revision) &&
           append(
               request, &request->response->body,
               "\xef\xbb\xbf"
               "id,identity,display_name,reason,source,first_seen,last_seen,score,liveness\r\n") &&
           reply_in_pieces(request, "text/csv; charset=utf-8", produce_csv);
}

static bool make_events(Request *request, FacedBuffer *found, FacedBuffer *piece, bool *last) {
    Feed *feed = &request->feed;
    const int64_t before = feed->revision;
    bool ok = timeline_follow(&request->call, &feed->filter, &feed->revision, found);
    for (size_t i = 0; ok && i < found->size / sizeof(Sighting); i++) {
        const Sighting *sighting = (const Sighting *)found->data + i;
        char head[64];
        snprintf(head, sizeof head, "id: %" PRId64 "\ndata: ", sighting->revision);
        write_sighting(&request->json, sighting);
        ok = append(request, piece, head) && json_finish(&request->json, piece, &request->error) &&
             append(request, piece, "\n\n");
    }
    const double now = clock_seconds();
    feed->looked_at = feed->revision == before ? now : 0;
    if (!piece->size && now > feed->sent_at + HEARTBEAT_SECONDS)
        ok = ok && append(request, piece, ":\n\n");
    if (piece->size)
        feed->sent_at = now;
    *last = now >= feed->ends_at;
    return ok;
}

// The client of a stream reconnects whatever ended it, and then learns why.
static HttpStep produce_events(void *context, FacedBuffer *piece) {
    Request *request = context;
    Feed *feed = &request->feed;
    if (feed->looked_at) {
        usleep((useconds_t)(1e6 * fmax(0, feed->looked_at + LOOK_SECONDS - clock_seconds())));
        service_await(&request->call, &feed->news,
                      fmin(feed->looked_at + WAIT_SECONDS, feed->ends_at));
    }
    const HttpStep step =
        service_accepts(&request->call) ? make_piece(request, make_events, piece) : HTTP_BROKEN;
    if (step == HTTP_BROKEN)
        piece->size = 0;
    return step == HTTP_MORE ? HTTP_MORE : HTTP_LAST;
}

bool reply_events(Request *request, double seconds) {
    Feed *feed = &request->feed;
    feed->sent_at = clock_seconds();
    feed->ends_at = feed->sent_at + seconds;
    // So that nginx passes each event on at once.
    http_add_header(request->response, "X-Accel-Buffering", "no");
    // With an id from the start, a client that reconnects before any event misses none.
    char opening[64];
    snprintf(opening, sizeof opening, "id: %" PRId64 "\n\n", feed->revision);
    return append(request, &request->response->body, opening) &&
           reply_in_pieces(request, "text/event-stream", produce_events);
}

static bool make_export(Request *request, FacedBuffer *found, FacedBuffer *piece, bool *last) {
    const bool first = !request->feed.page.id;
    bool ok = next_page(request, EXPORTED_AT_ONCE, found, last);
    for (size_t i = 0; ok && i < found->size / sizeof(Sighting); i++) {
        const Sighting *sighting = (const Sighting *)found->data + i;
        FacedSample sample;
        json_object(&request->json, NULL);
        message_write_sighting(&request->json, sighting);
        ok = sighting_sample(&request->call, sighting, &sample)
                 ? write_sample_members(request, &sample)
                 : request->error.kind == FACED_UNUSABLE;
        faced_sample_free(&sample);
        ok = ok && append(request, piece, first && i == 0 ? "" : ",") &&
             json_finish(&request->json, piece, &request->error);
    }
    return ok && (!*last || append(request, piece, "]}"));
}

static HttpStep produce_export(void *request, FacedBuffer *piece) {
    return make_piece(request, make_export, piece);
}

bool reply_with_sightings(Request *request) {
    json_array(&request->json, "sightings");
    if (!reply_json(request, 200))
        return false;
    request->response->body.size -= strlen("]}");
    return reply_in_pieces(request, "application/json", produce_export);
}
