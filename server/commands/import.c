#include "server/commands/enrolling.h"

#include <stdlib.h>
#include <string.h>

// Few enough that a page is a small step of the progress bar.
static const char PAGE_SIZE[] = "100";

typedef struct {
    Enrolling enrolling;
    Client *source;
    FacedError *error;
    size_t seen;
} Import;

// Subjects without examples are people too.
static bool copy_subjects(Import *import, const cJSON *subjects) {
    Remote *remote = import->enrolling.remote;
    const cJSON *subject;
    cJSON_ArrayForEach(subject, subjects) {
        const char *name = cJSON_IsString(subject) ? subject->valuestring : "";
        ClientRequest request = {"PUT",
                                 .path = {"collections", remote->arguments[0], "identities", name}};
        if (remote_call(remote, &request, NULL))
            continue;
        if (import->error->kind != FACED_INVALID)
            return false;
        enrolling_refuse(&import->enrolling, name, import->error->message);
    }
    return true;
}

static bool download(Import *import, const char *id, char **file, size_t *size) {
    ClientRequest request = {"GET", .path = {"recognition", "faces", id, "img"},
                             .download = open_memstream(file, size)};
    if (!request.download)
        return faced_out_of_memory(import->error);
    bool ok = client_call(import->source, &request, NULL, import->error);
    return (fclose(request.download) == 0 || faced_out_of_memory(import->error)) && ok;
}

static bool copy_example(Import *import, const cJSON *example) {
    const char *id = member_text(example, "image_id"), *subject = member_text(example, "subject");
    char label[400], *file = NULL;
    snprintf(label, sizeof label, "%.300s (%.60s)", subject, id);
    size_t size = 0;
    bool ok = download(import, id, &file, &size);
    if (ok && size) {
        ok = enrolling_add(&import->enrolling, label, subject, (FacedBytes){(uint8_t *)file, size});
    } else if (ok || strcmp(import->error->code, "compreface_refused") == 0) {
        enrolling_refuse(&import->enrolling, label,
                         ok ? "CompreFace did not save this photo." : import->error->message);
        ok = true;
    }
    free(file);
    return ok;
}

static bool copy_examples(Import *import) {
    bool ok = true, more = true;
    for (int page = 0; ok && more; page++) {
        char number[16];
        snprintf(number, sizeof number, "%d", page);
        const HttpParameter query[] = {{"page", number}, {"size", PAGE_SIZE}, {0}};
        ClientRequest request = {"GET", .path = {"recognition", "faces"}, .query = query};
        cJSON *reply = NULL;
        ok = client_call(import->source, &request, &reply, import->error);
        const cJSON *examples = member(reply, "faces");
        for (int i = 0; ok && i < cJSON_GetArraySize(examples); i++) {
            double total = FACED_MAX(member_number(reply, "total_elements"), import->seen + 1);
            terminal_progress("Importing", (double)import->seen++ / total);
            ok = copy_example(import, cJSON_GetArrayItem(examples, i));
        }
        more = cJSON_GetArraySize(examples) > 0 && page + 1 < member_number(reply, "total_pages");
        cJSON_Delete(reply);
    }
    return ok;
}

static bool copy_service(Import *import) {
    // Asked first, so that a wrong URL or key creates no collection.
    cJSON *reply = NULL;
    ClientRequest request = {"GET", .path = {"recognition", "subjects"}};
    bool ok = client_call(import->source, &request, &reply, import->error) &&
              (cJSON_IsArray(member(reply, "subjects")) ||
               faced_fail(import->error, FACED_INTERNAL, "bad_reply",
                          "That URL does not answer as CompreFace does.")) &&
              enrolling_prepare(import->enrolling.remote) &&
              copy_subjects(import, member(reply, "subjects")) && copy_examples(import);
    cJSON_Delete(reply);
    return enrolling_finish(&import->enrolling, ok, "");
}

static bool run(Remote *remote) {
    // CompreFace took each photo for one face, so any other that we find is a bystander's.
    Import import = {.enrolling = {.remote = remote, .face = "largest"}, .error = &remote->error};
    Target source;
    bool ok =
        target_compreface(remote->arguments[1], remote->target.ca_file, &source, import.error) &&
        (import.source = client_open(&source, import.error)) && copy_service(&import);
    client_close(import.source);
    return ok;
}

static const RemoteCommand command = {
    .usage = "import COLLECTION URL",
    .description =
        "Copies the subjects and photos of the CompreFace server at URL, from the recognition\n"
        "service whose key is in COMPREFACE_KEY. Creates the collection if need be, and lists "
        "what\n"
        "is refused with the reason. Running it again adds only what is new.",
    .example = "COMPREFACE_KEY=... faced import home http://compreface:8000",
    .min_arguments = 2,
    .max_arguments = 2,
    .work = run,
};

int command_import(int argc, char **argv) {
    return remote_run(&command, argc, argv);
}
