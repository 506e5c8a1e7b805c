#include "server/cli/watch/journal.h"

#include "server/cli/common/client.h"
#include "server/cli/common/dates.h"
#include "server/cli/common/terminal.h"

#include <math.h>
#include <string.h>

typedef struct {
    cJSON *face; // its last with a name, since one doubtful frame has none; or else its last
    double first_seen, last_seen;
    int frames;
} Visit;

static Visit *visits_of(const Journal *journal, size_t *count) {
    *count = journal->open.size / sizeof(Visit);
    return (Visit *)journal->open.data;
}

static Visit *find_visit(const Journal *journal, const char *id) {
    size_t count;
    Visit *visits = visits_of(journal, &count);
    for (size_t i = 0; id && i < count; i++)
        if (strcmp(member_text(visits[i].face, "visit"), id) == 0)
            return &visits[i];
    return NULL;
}

static bool has_name(const cJSON *face) {
    return *member_text(face, "identity");
}

static bool copy_member(cJSON *to, const cJSON *from, const char *name) {
    cJSON *item = member(from, name);
    return item ? cJSON_AddItemReferenceToObject(to, name, item)
                : cJSON_AddNullToObject(to, name) != NULL;
}

static bool print_json(const Journal *journal, const Visit *visit, const char *event,
                       FacedError *error) {
    static const char *const copied[] = {"visit",    "identity", "display_name",
                                         "metadata", "reason",   "liveness"};
    cJSON *line = cJSON_CreateObject();
    bool ok = cJSON_AddStringToObject(line, "event", event) &&
              cJSON_AddStringToObject(line, "source", journal->source);
    for (size_t i = 0; ok && i < FACED_COUNT(copied); i++)
        ok = copy_member(line, visit->face, copied[i]);
    const cJSON *nearest = cJSON_GetArrayItem(member(visit->face, "candidates"), 0);
    ok = ok && copy_member(line, has_name(visit->face) ? nearest : NULL, "score") &&
         cJSON_AddStringToObject(line, "first_seen", time_for_api(visit->first_seen).text) &&
         cJSON_AddStringToObject(line, "last_seen", time_for_api(visit->last_seen).text) &&
         cJSON_AddNumberToObject(line, "frames", visit->frames) &&
         (!journal->is_file ||
          cJSON_AddNumberToObject(line, "offset",
                                  round(1000 * (visit->first_seen - journal->start)) / 1000));
    ok = ok ? terminal_json(line, error) : faced_out_of_memory(error);
    cJSON_Delete(line);
    return ok;
}

static void print_text(const Journal *journal, const Visit *visit, bool ended) {
    TimeText time = time_for_people(visit->first_seen);
    const int tenths = (int)lround(10 * (visit->first_seen - journal->start) * journal->is_file);
    if (journal->is_file)
        snprintf(time.text, sizeof time.text, "%d:%02d:%02d.%d", tenths / 36000, tenths / 600 % 60,
                 tenths / 10 % 60, tenths % 10);
    char length[32] = "arrived";
    if (ended)
        snprintf(length, sizeof length, "%.1f s", visit->last_seen - visit->first_seen);
    const char *display_name = member_text(visit->face, "display_name");
    terminal_line(stdout, "%s  %8s  %s%s%s", time.text, length, verdict_text(visit->face).text,
                  *display_name ? "  " : "", display_name);
}

static bool print_visit(const Journal *journal, const Visit *visit, bool ended, FacedError *error) {
    if (!journal->json)
        print_text(journal, visit, ended);
    else if (!print_json(journal, visit, ended ? "ended" : "identified", error))
        return false;
    return terminal_flush(error);
}

static bool end_visit(Journal *journal, Visit *visit, FacedError *error) {
    const bool ok = print_visit(journal, visit, true, error);
    ++*(has_name(visit->face) ? &journal->named : &journal->unknown);
    cJSON_Delete(visit->face);
    journal->open.size -= sizeof *visit;
    memmove(visit, visit + 1, (size_t)(journal->open.data + journal->open.size - (uint8_t *)visit));
    return ok;
}

// Takes the face.
static bool add_face(Journal *journal, cJSON *face, double time, FacedError *error) {
    Visit *visit = find_visit(journal, member_text(face, "visit"));
    const bool is_news =
        has_name(face) && strcmp(member_text(face, "identity"),
                                 member_text(visit ? visit->face : NULL, "identity")) != 0;
    if (!visit) {
        if (!faced_buffer_append(&journal->open, &(Visit){.first_seen = time}, sizeof(Visit),
                                 error)) {
            cJSON_Delete(face);
            return false;
        }
        visit = (Visit *)(journal->open.data + journal->open.size) - 1;
    }
    const bool replaces = has_name(face) || !has_name(visit->face);
    cJSON_Delete(replaces ? visit->face : face);
    visit->face = replaces ? face : visit->face;
    visit->last_seen = time;
    visit->frames++;
    return !(is_news && journal->arrivals) || print_visit(journal, visit, false, error);
}

bool journal_add(Journal *journal, cJSON *reply, double time, FacedError *error) {
    bool ok = true;
    for (const cJSON *id = cJSON_GetArrayItem(member(reply, "ended"), 0); ok && id; id = id->next) {
        Visit *visit = find_visit(journal, cJSON_GetStringValue(id));
        ok = !visit || end_visit(journal, visit, error);
    }
    for (cJSON *face; ok && (face = cJSON_DetachItemFromArray(member(reply, "faces"), 0));)
        if (*member_text(face, "visit"))
            ok = add_face(journal, face, time, error);
        else
            cJSON_Delete(face);
    return ok;
}

bool journal_end(Journal *journal, double time, FacedError *error) {
    size_t count;
    Visit *visit = visits_of(journal, &count);
    for (size_t i = 0; i < count; i++)
        if (visit->last_seen >= time)
            visit++;
        else if (!end_visit(journal, visit, error))
            return false;
    return true;
}

void journal_show(const Journal *journal) {
    size_t count;
    const Visit *visits = visits_of(journal, &count);
    char text[1000] = "In view:";
    for (size_t i = 0; i < count; i++)
        snprintf(strchr(text, '\0'), sizeof text - strlen(text), "  %s",
                 verdict_text(visits[i].face).text);
    terminal_status(count ? text : "No one is in view.");
}

void journal_free(Journal *journal) {
    size_t count;
    Visit *visits = visits_of(journal, &count);
    for (size_t i = 0; i < count; i++)
        cJSON_Delete(visits[i].face);
    faced_buffer_free(&journal->open);
}
