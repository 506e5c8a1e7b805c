// `faced import` copies the people and photos of a CompreFace server.
#include "server/cli/commands.h"
#include "server/cli/enroll/batch.h"

#include <stdlib.h>
#include <string.h>

// CompreFace calls a person a subject, and a photo an example.
typedef struct {
    Batch batch;
    Client source;
    FacedError *error;
    double seen, total; // of the examples
} Import;

static bool copy_example(Import *import, const char *id, const char *subject) {
    char label[400], *file = NULL;
    size_t size = 0;
    snprintf(label, sizeof label, "%.300s (%.60s)", subject, id);
    ClientRequest request = {"GET", .path = {"recognition", "faces", id, "img"},
                             .download = open_memstream(&file, &size)};
    if (!request.download)
        return faced_out_of_memory(import->error);
    bool ok = client_call(&import->source, &request, NULL, import->error);
    if (fclose(request.download) != 0)
        ok = faced_out_of_memory(import->error);
    if (ok && size) {
        ok = batch_add(&import->batch, label, subject, (FacedBytes){(uint8_t *)file, size});
    } else if (ok || strcmp(import->error->code, "compreface_refused") == 0) {
        remote_refuse(import->batch.remote, label,
                      ok ? "CompreFace did not save this photo." : import->error->message);
        ok = true;
    }
    free(file);
    return ok;
}

static bool list_examples(Import *import, const HttpParameter *query, cJSON **reply) {
    ClientRequest request = {"GET", .path = {"recognition", "faces"}, .query = query};
    return client_call(&import->source, &request, reply, import->error);
}

// CompreFace lists in no fixed order, so its pages can overlap and leave gaps. Asking for one
// subject at a time, in large pages, nearly always takes a single page.
static bool copy_examples(Import *import, const char *subject) {
    cJSON *copied = cJSON_CreateObject(); // a set of ids
    bool ok = copied || faced_out_of_memory(import->error), more = true;
    for (int page = 0; ok && more; page++) {
        char number[16];
        snprintf(number, sizeof number, "%d", page);
        const HttpParameter query[] = {
            {"subject", subject}, {"page", number}, {"size", "2000"}, {0}};
        cJSON *reply;
        ok = list_examples(import, query, &reply);
        const cJSON *example = cJSON_GetArrayItem(member(reply, "faces"), 0);
        more = example && page + 1 < member_number(reply, "total_pages");
        for (; ok && example; example = example->next) {
            const char *id = member_text(example, "image_id");
            if (member(copied, id))
                continue;
            terminal_progress("Importing",
                              import->seen / FACED_MAX(import->total, import->seen + 1));
            import->seen++;
            ok = cJSON_AddNullToObject(copied, id)
                     ? copy_example(import, id, member_text(example, "subject"))
                     : faced_out_of_memory(import->error);
        }
        cJSON_Delete(reply);
    }
    cJSON_Delete(copied);
    return ok;
}

static bool copy_subjects(Import *import, const cJSON *subjects) {
    Remote *remote = import->batch.remote;
    if (!cJSON_IsArray(subjects))
        return faced_fail(import->error, FACED_INTERNAL, "bad_reply",
                          "That URL does not answer as CompreFace does.");
    if (!prepare_collection(remote))
        return false;
    // Subjects without examples are people too.
    for (const cJSON *subject = subjects->child; subject; subject = subject->next) {
        const char *name = cJSON_IsString(subject) ? subject->valuestring : "";
        ClientRequest request = {"PUT",
                                 .path = {"collections", remote->arguments[0], "identities", name}};
        if (remote_call(remote, request, NULL))
            continue;
        if (import->error->kind != FACED_INVALID)
            return false;
        remote_refuse(remote, name, import->error->message);
    }
    cJSON *reply;
    bool ok = list_examples(import, (HttpParameter[]){{"size", "1"}, {0}}, &reply);
    import->total = member_number(reply, "total_elements");
    cJSON_Delete(reply);
    for (const cJSON *subject = subjects->child; ok && subject; subject = subject->next)
        ok = !cJSON_IsString(subject) || copy_examples(import, subject->valuestring);
    return ok;
}

static bool import_all(Remote *remote) {
    Target source;
    FacedError *error = &remote->error;
    if (!target_compreface(remote->arguments[1], remote->client.target->ca_file, &source, error))
        return false;
    // CompreFace took each photo for one face, so any other that we find is a bystander's.
    Import import = {{.remote = remote, .face = "largest"}, {.target = &source}, .error = error};
    // CompreFace is asked first, so that a wrong URL or key creates no collection.
    cJSON *reply;
    ClientRequest request = {"GET", .path = {"recognition", "subjects"}};
    bool ok = client_call(&import.source, &request, &reply, error) &&
              copy_subjects(&import, member(reply, "subjects"));
    cJSON_Delete(reply);
    client_close(&import.source);
    if (!batch_finish(&import.batch, ok, ""))
        return false;
    return import.seen >= import.total ||
           faced_fail(error, FACED_CONFLICT, "incomplete",
                      "CompreFace has %.0f photos, but listed only %.0f of them. Run this again "
                      "while nothing else changes them.",
                      import.total, import.seen);
}

static const RemoteCommand import_command = {
    .usage = "import COLLECTION URL",
    .description =
        "Copies the subjects and photos of the CompreFace server at URL, from the recognition\n"
        "service whose key is in COMPREFACE_KEY. Creates the collection if need be, and lists\n"
        "what is refused with the reason. Running it again adds only what is new.",
    .example = "COMPREFACE_KEY=... faced import home http://compreface:8000",
    .flags = {FORCE_FLAG},
    .run = import_all,
};

int command_import(int argc, char **argv) {
    return remote_run(&import_command, argc, argv);
}
