#include "server/cli/photos.h"
#include "server/cli/remote.h"

#include <limits.h>
#include <string.h>

enum { COLUMNS = 5 };

static bool is_fault_of_file(const FacedError *error) {
    return error->kind == FACED_UNUSABLE || error->kind == FACED_UNSUPPORTED ||
           error->kind == FACED_TOO_LARGE;
}

static bool add_refusal(Remote *remote, const char *path, cJSON *result) {
    remote->refusals++;
    terminal_line(stderr, "%s: %s", path, remote->error.message);
    cJSON *problem = cJSON_AddObjectToObject(result, "error");
    return (cJSON_AddStringToObject(problem, "code", remote->error.code) &&
            cJSON_AddStringToObject(problem, "message", remote->error.message)) ||
           faced_out_of_memory(&remote->error);
}

// Adds {"file", "faces"} or {"file", "error"} to `results`.
static bool identify_file(Remote *remote, const char *path, FacedBuffer *file, cJSON *results) {
    cJSON *result = cJSON_CreateObject(), *reply;
    if (!cJSON_AddItemToArray(results, result) || !cJSON_AddStringToObject(result, "file", path))
        return faced_out_of_memory(&remote->error);
    if (!photo_read(path, file, &remote->error))
        return is_fault_of_file(&remote->error) && add_refusal(remote, path, result);
    ClientRequest request = {"POST", .path = {"collections", remote->arguments[0], "identify"},
                             .query = remote->fields, .content_type = "application/octet-stream",
                             .body = faced_buffer_bytes(file)};
    if (!remote_call(remote, &request, &reply))
        return is_fault_of_file(&remote->error) && add_refusal(remote, path, result);
    cJSON_AddItemToObjectCS(result, "faces", cJSON_DetachItemFromObject(reply, "faces"));
    cJSON_Delete(reply);
    return true;
}

static void add_candidate(Table *table, const cJSON *candidate) {
    if (candidate)
        table_cell(table, "%.3f", member_number(candidate, "score"));
    else
        table_cell(table, "-");
    table_cell(table, "%s", candidate ? member_text(candidate, "identity") : "-");
}

static void add_blanks(Table *table, int count, const char *text) {
    while (count--)
        table_cell(table, "%s", text);
}

// In brackets, the reason why no one is named.
static void add_identity(Table *table, const cJSON *face) {
    const char *name = member_text(face, "identity"), *reason = member_text(face, "reason");
    char words[32];
    snprintf(words, sizeof words, "%s", strcmp(reason, "stranger") == 0 ? "unknown" : reason);
    for (char *gap = words; (gap = strchr(gap, '_'));)
        *gap = ' ';
    table_cell(table, *name ? "%s" : "(%s)", *name ? name : words);
}

// Each candidate after the first gets a row of its own.
static void add_face(Table *table, const char *file, const cJSON *face) {
    const cJSON *box = member(face, "box"),
                *candidate = cJSON_GetArrayItem(member(face, "candidates"), 0);
    table_cell(table, "%s", file);
    add_identity(table, face);
    table_cell(table, "%.0fx%.0f+%.0f+%.0f", member_number(box, "width"),
               member_number(box, "height"), member_number(box, "x"), member_number(box, "y"));
    add_candidate(table, candidate);
    while (candidate && (candidate = candidate->next)) {
        add_blanks(table, 3, "");
        add_candidate(table, candidate);
    }
}

static bool print_table(const cJSON *results, FacedError *error) {
    static const char *const headings[COLUMNS] = {"FILE", "IDENTITY", "BOX", "SCORE", "NEAREST"};
    Table table = {.columns = COLUMNS};
    for (int i = 0; i < COLUMNS; i++)
        table_cell(&table, "%s", headings[i]);
    const cJSON *result, *face;
    cJSON_ArrayForEach(result, results) {
        const cJSON *faces = member(result, "faces");
        cJSON_ArrayForEach(face, faces) {
            add_face(&table, member_text(result, "file"), face);
        }
        if (cJSON_GetArraySize(faces) == 0) {
            table_cell(&table, "%s", member_text(result, "file"));
            table_cell(&table, faces ? "(no face)" : "(refused)");
            add_blanks(&table, 3, "-");
        }
    }
    return table_print(&table, error);
}

static bool identify_all(Remote *remote, const Photos *photos) {
    cJSON *results = cJSON_CreateArray();
    FacedBuffer file = {0};
    bool ok = results || faced_out_of_memory(&remote->error);
    for (size_t i = 0, count = photos_count(photos); ok && i < count; i++) {
        terminal_progress("Identifying", (double)i / (double)count);
        ok = identify_file(remote, photos_at(photos, i)->path, &file, results);
    }
    ok = ok && (remote_flag(remote, "json") ? terminal_json : print_table)(results, &remote->error);
    faced_buffer_free(&file);
    cJSON_Delete(results);
    return ok;
}

static bool identify(Remote *remote) {
    Photos photos = {0};
    bool ok = true;
    for (char **path = remote->arguments + 1; ok && *path; path++)
        ok = photos_add(&photos, *path, &remote->error);
    if (ok && photos_count(&photos) == 0)
        ok = faced_fail(&remote->error, FACED_INVALID, "no_images",
                        "There are no images in %.300s.", remote->arguments[1]);
    ok = ok && identify_all(remote, &photos);
    photos_free(&photos);
    return ok;
}

static const RemoteCommand command = {
    .usage = "identify COLLECTION FILE|FOLDER...",
    .description = "Says who is in each image, with a row for each face. A face is named when the "
                   "score of the\n"
                   "nearest person is 0.5 or more. Otherwise the reason is in brackets. BOX is "
                   "WIDTHxHEIGHT+X+Y.",
    .example = "faced identify staff visitor.jpg party/",
    .min_arguments = 2,
    .max_arguments = INT_MAX,
    .flags =
        {
            {"top-k", "N", "show the nearest N people for each face", "top_k"},
            {"max-faces", "N", "only the N largest faces of a photo", "max_faces"},
            {"min-confidence", "SHARE", "how sure the detector must be of a face",
             "min_confidence"},
            JSON_FLAG,
        },
    .work = identify,
};

int command_identify(int argc, char **argv) {
    return remote_run(&command, argc, argv);
}
