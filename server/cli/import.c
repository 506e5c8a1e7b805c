#include "server/cli/enrolling.h"

#include <stdlib.h>
#include <string.h>

// CompreFace lists in no fixed order, so its pages can overlap and leave gaps. Asking for one
// subject at a time, in pages this large, nearly always takes a single page.
static const char PAGE_SIZE[] = "2000";

typedef struct {
    Enrolling enrolling;
    Client *source;
    FacedError *error;
    double seen, total; // of the examples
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

// `met` is an object with a member for the id of each example so far.
static bool copy_page(Import *import, const cJSON *examples, cJSON *met) {
    const cJSON *example;
    cJSON_ArrayForEach(example, examples) {
        const char *id = member_text(example, "image_id");
        if (member(met, id))
            continue;
        if (!cJSON_AddNullToObject(met, id))
            return faced_out_of_memory(import->error);
        terminal_progress("Importing", import->seen / FACED_MAX(import->total, import->seen + 1));
        import->seen++;
        if (!copy_example(import, example))
            return false;
    }
    return true;
}

static bool list_examples(Import *import, const HttpParameter *query, cJSON **reply) {
    ClientRequest request = {"GET", .path = {"recognition", "faces"}, .query = query};
    return client_call(import->source, &request, reply, import->error);
}

static bool copy_examples_of(Import *import, const char *subject) {
    cJSON *met = cJSON_CreateObject();
    bool ok = met || faced_out_of_memory(import->error), more = true;
    for (int page = 0; ok && more; page++) {
        char number[16];
        snprintf(number, sizeof number, "%d", page);
        const HttpParameter query[] = {
            {"subject", subject}, {"page", number}, {"size", PAGE_SIZE}, {0}};
        cJSON *reply = NULL;
        ok = list_examples(import, query, &reply) && copy_page(import, member(reply, "faces"), met);
        more = cJSON_GetArraySize(member(reply, "faces")) > 0 &&
               page + 1 < member_number(reply, "total_pages");
        cJSON_Delete(reply);
    }
    cJSON_Delete(met);
    return ok;
}

static bool copy_examples(Import *import, const cJSON *subjects) {
    cJSON *reply = NULL;
    if (!list_examples(import, (HttpParameter[]){{"size", "1"}, {0}}, &reply))
        return false;
    import->total = member_number(reply, "total_elements");
    cJSON_Delete(reply);
    const cJSON *subject;
    cJSON_ArrayForEach(subject, subjects) {
        if (cJSON_IsString(subject) && !copy_examples_of(import, subject->valuestring))
            return false;
    }
    return true;
}

static bool check_complete(const Import *import) {
    return import->seen >= import->total ||
           faced_fail(import->error, FACED_CONFLICT, "incomplete",
                      "CompreFace has %.0f photos, but listed only %.0f of them. Run this again "
                      "while nothing else changes them.",
                      import->total, import->seen);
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
              copy_subjects(import, member(reply, "subjects")) &&
              copy_examples(import, member(reply, "subjects"));
    cJSON_Delete(reply);
    return enrolling_finish(&import->enrolling, ok, "") && check_complete(import);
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
    .flags = {FORCE_FLAG},
    .work = run,
};

int command_import(int argc, char **argv) {
    return remote_run(&command, argc, argv);
}
