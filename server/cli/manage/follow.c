// Reads the daemon's server-sent events. Each request is for a minute, so that a dead connection is
// noticed, and the next goes on from the last event.
#include "server/cli/manage/follow.h"

#include "server/base/clock.h"
#include "server/cli/common/dates.h"
#include "server/cli/common/signals.h"

#include <string.h>

enum { PATIENCE = 75 };

typedef struct {
    Remote *remote;
    bool heard;
    char line[8192];
    size_t size;
    char pending[100], resume[100]; // the header that names an event, before and after its data
    cJSON *shown;                   // the verdict that was last printed for each open visit
} Follower;

static bool print_change(Follower *follower, const cJSON *sighting) {
    const char *id = member_text(sighting, "id"),
               *display_name = member_text(sighting, "display_name");
    const VerdictText verdict = verdict_text(sighting);
    const bool ended = cJSON_IsTrue(member(sighting, "ended"));
    // Other changes are of the best face.
    if (!ended && strcmp(member_text(follower->shown, id), verdict.text) == 0)
        return true;
    double time = 0;
    clock_parse(member_text(sighting, ended ? "last_seen" : "first_seen"), &time);
    terminal_line(stdout, "%s  %s  %-7s  %s%s%s", time_for_people(time).text,
                  member_text(sighting, "source"), ended ? "left" : "arrived", verdict.text,
                  *display_name ? "  " : "", display_name);
    cJSON_DeleteItemFromObjectCaseSensitive(follower->shown, id);
    return ended || cJSON_AddStringToObject(follower->shown, id, verdict.text);
}

static bool read_line(Follower *follower, const char *line) {
    if (strncmp(line, "id: ", 4) == 0)
        snprintf(follower->pending, sizeof follower->pending, "Last-Event-ID: %.*s",
                 (int)strcspn(line + 4, "\r"), line + 4);
    if (!*line)
        memcpy(follower->resume, follower->pending, sizeof follower->resume);
    cJSON *sighting = strncmp(line, "data:", 5) == 0 ? cJSON_Parse(line + 5) : NULL;
    const bool ok = !sighting || (remote_flag(follower->remote, "json")
                                      ? terminal_json(sighting, &follower->remote->error)
                                      : print_change(follower, sighting));
    cJSON_Delete(sighting);
    return ok && fflush(stdout) == 0;
}

static ssize_t on_text(void *context, const char *text, size_t size) {
    Follower *follower = context;
    if (!follower->heard)
        terminal_line(stderr, "Following the sightings of %s.", follower->remote->arguments[0]);
    follower->heard = true;
    for (size_t i = 0; i < size; i++)
        if (text[i] == '\n') {
            follower->line[follower->size] = '\0';
            follower->size = 0;
            if (!read_line(follower, follower->line))
                return 0;
        } else if (follower->size + 1 < sizeof follower->line) {
            follower->line[follower->size++] = text[i];
        }
    return (ssize_t)size;
}

static bool follow(Follower *follower, FILE *sink) {
    Remote *remote = follower->remote;
    const atomic_bool *stop = catch_signals();
    remote->query[remote->query_size] = (HttpParameter){"seconds", "60"};
    bool has_worked = false;
    for (double due = 0; wait_until(due, stop);) {
        due = clock_seconds() + 1;
        follower->size = 0;
        memcpy(follower->pending, follower->resume, sizeof follower->pending);
        const ClientRequest request = {
            "GET",
            .path = {"collections", remote->arguments[0], "sightings", "stream"},
            .query = remote->query,
            .download = sink,
            .patience = PATIENCE,
            .give_up = stop,
            .header = *follower->resume ? follower->resume : NULL};
        const bool ok = remote_call(remote, request, NULL) || *stop;
        has_worked |= follower->heard;
        if (ok)
            continue;
        if (!has_worked ||
            (remote->error.kind != FACED_UNAVAILABLE && remote->error.kind != FACED_INTERNAL))
            return false;
        if (follower->heard)
            terminal_line(stderr, "%s Trying again.", remote->error.message);
        follower->heard = false;
    }
    return true;
}

bool follow_sightings(Remote *remote) {
    Follower follower = {.remote = remote, .shown = cJSON_CreateObject()};
    FILE *sink = fopencookie(&follower, "w", (cookie_io_functions_t){.write = on_text});
    const bool ok = sink && follower.shown && setvbuf(sink, NULL, _IONBF, 0) == 0
                        ? follow(&follower, sink)
                        : faced_out_of_memory(&remote->error);
    if (sink)
        fclose(sink);
    cJSON_Delete(follower.shown);
    return ok;
}
