// `faced identify` sends images one at a time, and prints all the answers at the end.
#include "server/cli/commands.h"
#include "server/cli/common/photos.h"
#include "server/cli/common/remote.h"

#include <math.h>
#include <string.h>

// Adds {"file", "faces"} or {"file", "error"} to `results`. Fails only if it is no use going on.
static bool identify_file(Remote *remote, const char *path, FacedBuffer *file, cJSON *results) {
    FacedError *error = &remote->error;
    cJSON *result = cJSON_CreateObject(), *reply;
    if (!cJSON_AddItemToArray(results, result) || !cJSON_AddStringToObject(result, "file", path))
        return faced_out_of_memory(error);
    bool readable = photo_read(path, file, error);
    ClientRequest request = {"POST", .path = {"collections", remote->arguments[0], "identify"},
                             .query = remote->query, .content_type = "application/octet-stream",
                             .body = faced_buffer_bytes(file)};
    if (readable && remote_call(remote, request, &reply)) {
        cJSON_AddItemToObjectCS(result, "faces", cJSON_DetachItemFromObject(reply, "faces"));
        cJSON_Delete(reply);
        return true;
    }
    if (error->kind != FACED_UNUSABLE && error->kind != FACED_UNSUPPORTED &&
        error->kind != FACED_TOO_LARGE)
        return false;
    remote_refuse(remote, path, error->message);
    cJSON *problem = cJSON_AddObjectToObject(result, "error");
    return (cJSON_AddStringToObject(problem, "code", error->code) &&
            cJSON_AddStringToObject(problem, "message", error->message)) ||
           faced_out_of_memory(error);
}

static const char *const COLUMNS[] = {"file", "identity", "box", "score", "nearest"};
// The members of a face that get a column if any face has them.
static const char *const EXTRAS[] = {"liveness", "display_name", "metadata"};

static bool add_row(cJSON *rows, const char *file, const char *identity, const char *box,
                    const cJSON *candidate) {
    char score[32] = "";
    if (candidate)
        snprintf(score, sizeof score, "%.3f", member_number(candidate, "score"));
    const char *cells[] = {file, identity, box, score, member_text(candidate, "identity")};
    cJSON *row = cJSON_CreateObject();
    bool ok = cJSON_AddItemToArray(rows, row);
    for (size_t i = 0; ok && i < FACED_COUNT(cells); i++)
        ok = cJSON_AddStringToObject(row, COLUMNS[i], cells[i]);
    return ok;
}

// Each further candidate gets its own row.
static bool add_face(cJSON *rows, const char *file, const cJSON *face) {
    char place[128];
    const cJSON *box = member(face, "box");
    snprintf(place, sizeof place, "%.0fx%.0f+%.0f+%.0f", member_number(box, "width"),
             member_number(box, "height"), member_number(box, "x"), member_number(box, "y"));
    const cJSON *candidate = cJSON_GetArrayItem(member(face, "candidates"), 0);
    bool ok = add_row(rows, file, verdict_text(face).text, place, candidate);
    for (size_t i = 0; ok && i < FACED_COUNT(EXTRAS); i++) {
        cJSON *extra = member(face, EXTRAS[i]), *row = rows->child->prev;
        if (cJSON_IsNumber(extra))
            cJSON_SetNumberValue(extra, round(1000 * member_number(face, EXTRAS[i])) / 1000);
        ok = !extra || cJSON_IsNull(extra) || cJSON_AddItemReferenceToObject(row, EXTRAS[i], extra);
    }
    while (ok && candidate && (candidate = candidate->next))
        ok = add_row(rows, " ", " ", " ", candidate);
    return ok;
}

static void print_rows(const cJSON *rows) {
    const char *columns[FACED_COUNT(COLUMNS) + FACED_COUNT(EXTRAS) + 1] = {0};
    const char **end = mempcpy(columns, COLUMNS, sizeof COLUMNS);
    for (size_t i = 0; i < FACED_COUNT(EXTRAS); i++) {
        const cJSON *row = rows->child;
        while (row && !member(row, EXTRAS[i]))
            row = row->next;
        if (row)
            *end++ = EXTRAS[i];
    }
    terminal_table(rows, columns);
}

static bool print_table(const cJSON *results, FacedError *error) {
    cJSON *rows = cJSON_CreateArray();
    bool ok = rows;
    for (const cJSON *result = results->child; ok && result; result = result->next) {
        const char *file = member_text(result, "file");
        const cJSON *faces = member(result, "faces"), *face = cJSON_GetArrayItem(faces, 0);
        if (!face)
            ok = add_row(rows, file, faces ? "(no face)" : "(refused)", "", NULL);
        for (; ok && face; face = face->next)
            ok = add_face(rows, file, face);
    }
    if (ok)
        print_rows(rows);
    cJSON_Delete(rows);
    return ok || faced_out_of_memory(error);
}

static bool identify(Remote *remote) {
    Photos photos = {0};
    FacedBuffer file = {0};
    cJSON *results = cJSON_CreateArray();
    bool ok = results || faced_out_of_memory(&remote->error);
    for (char **path = remote->arguments + 1; ok && *path; path++)
        ok = photos_add(&photos, *path, &remote->error);
    if (ok && photos.count == 0)
        ok = faced_fail(&remote->error, FACED_INVALID, "no_images",
                        "There are no images in %.300s.", remote->arguments[1]);
    for (size_t i = 0; ok && i < photos.count; i++) {
        terminal_progress("Identifying", (double)i / (double)photos.count);
        ok = identify_file(remote, photos.list[i].path, &file, results);
    }
    ok = ok && (remote_flag(remote, "json") ? terminal_json : print_table)(results, &remote->error);
    cJSON_Delete(results);
    faced_buffer_free(&file);
    photos_free(&photos);
    return ok;
}

static const RemoteCommand identify_command = {
    .usage = "identify COLLECTION FILE|FOLDER...",
    .description =
        "Says who is in each image, with a row for each face. A face is named when the score of\n"
        "the nearest person is 0.5 or more. Otherwise the reason is in brackets. BOX is\n"
        "WIDTHxHEIGHT+X+Y. Liveness, display names and metadata show where there are any.",
    .example = "faced identify staff visitor.jpg party/",
    .flags =
        {
            {"group", "NAME", "search only this group", FLAG_SENT},
            {"top-k", "N", "show the nearest N people for each face", FLAG_SENT},
            {"max-faces", "N", "only the N largest faces of a photo", FLAG_SENT},
            {"min-confidence", "SHARE", "how sure the detector must be of a face", FLAG_SENT},
            JSON_FLAG,
        },
    .run = identify,
};

int command_identify(int argc, char **argv) {
    return remote_run(&identify_command, argc, argv);
}
