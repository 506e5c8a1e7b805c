#include "server/cli/manage/actions.h"

#include "server/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <unistd.h>

bool print_items(Remote *remote, const cJSON *items, const char *const *columns) {
    if (!cJSON_IsArray(items))
        return faced_fail(&remote->error, FACED_INTERNAL, "bad_reply", "The reply holds no list.");
    if (remote_flag(remote, "json"))
        return terminal_json(items, &remote->error);
    terminal_table(items, columns);
    return true;
}

bool print_list(Remote *remote, ClientRequest request, const char *name,
                const char *const *columns) {
    return print_newest(remote, request, name, columns, 0);
}

bool print_newest(Remote *remote, ClientRequest request, const char *name,
                  const char *const *columns, int64_t usual) {
    const char *last = remote_flag(remote, "last");
    int64_t most = usual;
    if (last && (!text_to_integer(last, &most) || most < 1))
        return faced_fail(&remote->error, FACED_INVALID, "invalid_flag",
                          "--last must be a whole number from 1.");
    request.query = remote->query;
    cJSON *items;
    const bool ok = remote_gather(remote, request, name, (size_t)most, &items) &&
                    print_items(remote, items, columns);
    if (ok && !last && usual && cJSON_GetArraySize(items) == usual)
        terminal_line(stderr, "These are only the newest %d. --last N asks for more.", (int)usual);
    cJSON_Delete(items);
    return ok;
}

bool print_array(Remote *remote, ClientRequest request, const char *name,
                 const char *const *columns) {
    cJSON *reply;
    const bool ok =
        remote_send(remote, request, &reply) && print_items(remote, member(reply, name), columns);
    cJSON_Delete(reply);
    return ok;
}

bool print_record(Remote *remote, ClientRequest request) {
    cJSON *reply;
    bool ok = remote_send(remote, request, &reply);
    if (ok && remote_flag(remote, "json"))
        ok = terminal_json(reply, &remote->error);
    else if (ok && reply)
        terminal_record(reply);
    cJSON_Delete(reply);
    return ok;
}

bool send_and_say(Remote *remote, ClientRequest request, const char *format, ...) {
    if (!remote_send(remote, request, NULL))
        return false;
    char line[1000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    terminal_line(stdout, "%s", line);
    return true;
}

bool confirm(Remote *remote, const char *kind, const char *name) {
    if (remote_flag(remote, "yes"))
        return true;
    if (!isatty(STDIN_FILENO))
        return faced_fail(&remote->error, FACED_INVALID, "unconfirmed",
                          "This erases the %s for good. Add --yes to go ahead.", kind);
    terminal_line(stderr, "This erases the %s \"%s\" and every face with it, for good.", kind,
                  name);
    fputs("Go ahead? [y/N] ", stderr);
    char answer[100];
    return (fgets(answer, sizeof answer, stdin) && tolower((unsigned char)*answer) == 'y') ||
           faced_fail(&remote->error, FACED_CONFLICT, "unconfirmed", "Kept the %s.", kind);
}

bool next_name(const char **list, char name[static LISTED_NAME_SIZE]) {
    if (!*list || !*(*list += strspn(*list, ", ")))
        return false;
    const FacedBytes whole = {(const uint8_t *)*list, strcspn(*list, ",")}, bare = text_trim(whole);
    snprintf(name, LISTED_NAME_SIZE, "%.*s", (int)bare.size, (const char *)bare.data);
    *list += whole.size;
    return true;
}

bool add_names(cJSON *array, const char *list, FacedError *error) {
    if (!array)
        return faced_out_of_memory(error);
    for (char name[LISTED_NAME_SIZE]; next_name(&list, name);)
        if (!cJSON_AddItemToArray(array, cJSON_CreateString(name)))
            return faced_out_of_memory(error);
    return true;
}
