#include "server/cli/common/remote.h"

#include "server/base/clock.h"
#include "server/cli/common/dates.h"
#include "server/cli/common/options.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char CONNECTING[] =
    "A daemon on this machine is found, with its key, by its data folder. For any other, set\n"
    "FACED_URL and FACED_KEY.";

// Prints the error, and returns the exit status for it.
static int report_failure(const char *usage, const FacedError *error) {
    const char *message = error->message;
    // The daemon's own remedy for this one is an HTTP request.
    if (strcmp(error->code, "collection_not_found") == 0)
        message = "There is no such collection. `faced collections list` shows those there are.";
    terminal_line(stderr, "faced %.*s: %s", (int)strcspn(usage, " "), usage, message);
    switch (error->kind) {
    case FACED_INVALID:
        return EXIT_USAGE;
    case FACED_UNAUTHENTICATED:
    case FACED_FORBIDDEN:
        return EXIT_KEY_REFUSED;
    case FACED_NOT_FOUND:
        return EXIT_NOT_FOUND;
    default:
        return strcmp(error->code, "unreachable") == 0 ? EXIT_UNREACHABLE : EXIT_FAILURE;
    }
}

// Only a flag's last value counts, which would drop a part of a list such as A,B without a word.
// The flags lie before the arguments by now, and may be abbreviated.
static bool lists_come_once(const CommandLine *line, char **argv, int *status) {
    for (const Flag *flag = line->flags; flag < line->flags + line->flag_count; flag++) {
        if (!flag->placeholder || !strchr(flag->placeholder, ','))
            continue;
        size_t count = 0;
        for (char **word = argv + 1; word < line->arguments; word++) {
            const size_t length = strcspn(*word, "=");
            count += length > 2 && strncmp(*word, "--", 2) == 0 &&
                     strncmp(*word + 2, flag->name, length - 2) == 0;
        }
        if (count > 1) {
            *status =
                flags_complain(line, "Give --%s once, with commas between its values.", flag->name);
            return false;
        }
    }
    return true;
}

static bool parse(Remote *remote, TargetFlags *target, int argc, char **argv, int *status) {
    const RemoteCommand *command = remote->command;
    const Flag common[] = {
        {"url", "URL", "the daemon, in place of FACED_URL", &target->url},
        {"data", "DIR", "a local daemon's data folder, in place of FACED_DATA", &target->data},
        {"config", "FILE", "a local daemon's INI file, in place of FACED_CONFIG", &target->config},
        {"ca-file", "FILE", "a certificate to trust, in place of FACED_CA_FILE", &target->ca_file},
    };
    Flag flags[REMOTE_MAX_FLAGS + FACED_COUNT(common)];
    size_t count = 0;
    for (const RemoteFlag *own = command->flags; own->name; own++, count++)
        flags[count] = (Flag){own->name, own->placeholder, own->help, &remote->values[count]};
    memcpy(flags + count, common, sizeof common);
    char description[2000];
    snprintf(description, sizeof description, "%s\n\nExample:\n  %s\n\n%s", command->description,
             command->example, CONNECTING);
    CommandLine line = {.usage = command->usage,
                        .description = description,
                        .flags = flags,
                        .flag_count = count + FACED_COUNT(common)};
    for (const char *space = command->usage; (space = strchr(space, ' ')); space++) {
        line.min_arguments += isupper(space[1]) != 0;
        line.max_arguments += isupper(space[1]) || space[1] == '[';
    }
    if (strstr(command->usage, "..."))
        line.max_arguments = INT_MAX;
    bool ok = flags_parse(&line, argc, argv, status) && lists_come_once(&line, argv, status);
    remote->arguments = line.arguments;
    return ok;
}

static bool read_time(const RemoteFlag *flag, const char *text, int64_t *when, FacedError *error) {
    int64_t span;
    FacedError cause;
    if (span_parse(text, &span))
        *when = time(NULL) + (flag->use == FLAG_EXPIRY ? span : -span);
    else if (flag->use == FLAG_EXPIRY && strcmp(text, "never") == 0)
        *when = TIME_NEVER;
    else if (!date_parse(text, ORDER_UNKNOWN, flag->use == FLAG_SINCE ? DAY_START : DAY_END, when,
                         &cause))
        return faced_fail(error, cause.kind, cause.code,
                          "--%s: %.300s A span such as 8h or 7d will do too.", flag->name,
                          cause.message);
    return true;
}

// What a flag's field borrows.
typedef struct {
    FieldName name;
    TimeText time;
} Field;

static bool add_field(Remote *remote, const RemoteFlag *flag, const char *value, Field *field) {
    field->name = field_name(flag->use == FLAG_EXPIRY ? "expires-at" : flag->name);
    const char *name = field->name.text;
    bool is_null = (flag->use == FLAG_OR_NONE && strcmp(value, "none") == 0) ||
                   (flag->use == FLAG_TEXT && !*value);
    if (flag->use == FLAG_SINCE || flag->use == FLAG_UNTIL || flag->use == FLAG_EXPIRY) {
        int64_t when;
        if (!read_time(flag, value, &when, &remote->error))
            return false;
        is_null = when >= TIME_NEVER;
        field->time = time_for_api((double)when);
        value = field->time.text;
    }
    if (is_null || flag->use == FLAG_TEXT)
        return (is_null ? cJSON_AddNullToObject(remote->body, name)
                        : cJSON_AddStringToObject(remote->body, name, value)) ||
               faced_out_of_memory(&remote->error);
    remote->query[remote->query_size++] = (HttpParameter){name, flag->placeholder ? value : "true"};
    return true;
}

int remote_run(const RemoteCommand *command, int argc, char **argv) {
    Target target;
    Remote remote = {.command = command, .client.target = &target};
    TargetFlags flags = {0};
    int status;
    if (!parse(&remote, &flags, argc, argv, &status))
        return status;
    Field fields[REMOTE_MAX_FLAGS];
    bool ok = (remote.body = cJSON_CreateObject()) || faced_out_of_memory(&remote.error);
    for (size_t i = 0; ok && command->flags[i].name; i++)
        if (command->flags[i].use != FLAG_LOCAL && remote.values[i])
            ok = add_field(&remote, &command->flags[i], remote.values[i], &fields[i]);
    ok = ok && target_find(&flags, &target, &remote.error) && command->run(&remote) &&
         terminal_flush(&remote.error);
    client_close(&remote.client);
    cJSON_Delete(remote.body);
    if (!ok)
        return report_failure(command->usage, &remote.error);
    return remote.refusals ? EXIT_SOME_REFUSED : EXIT_SUCCESS;
}

const char *remote_flag(const Remote *remote, const char *name) {
    for (size_t i = 0; remote->command->flags[i].name; i++)
        if (strcmp(remote->command->flags[i].name, name) == 0)
            return remote->values[i];
    return NULL;
}

bool remote_call(Remote *remote, ClientRequest request, cJSON **reply) {
    return client_call(&remote->client, &request, reply, &remote->error);
}

bool remote_send(Remote *remote, ClientRequest request, cJSON **reply) {
    request.query = remote->query;
    request.json = remote->body->child ? remote->body : NULL;
    return remote_call(remote, request, reply);
}

bool remote_gather(Remote *remote, ClientRequest request, const char *name, size_t most,
                   cJSON **items) {
    enum { PAGE = 1000 };
    HttpParameter query[FACED_COUNT(remote->query)] = {0}, *cursor = query;
    for (const HttpParameter *field = request.query; field && field->name; field++)
        *cursor++ = *field;
    char limit[24];
    snprintf(limit, sizeof limit, "%zu", most && most < PAGE ? most : PAGE);
    *cursor++ = (HttpParameter){"limit", limit};
    request.query = query;
    size_t left = most ? most : SIZE_MAX;
    cJSON *page = NULL;
    bool ok = (*items = cJSON_CreateArray()) || faced_out_of_memory(&remote->error);
    for (bool more = ok; more; more = cursor->value && left) {
        cJSON *previous = page; // which holds the cursor
        ok = remote_call(remote, request, &page);
        cJSON_Delete(previous);
        for (cJSON *item; left && (item = cJSON_DetachItemFromArray(member(page, name), 0)); left--)
            cJSON_AddItemToArray(*items, item);
        *cursor = (HttpParameter){"cursor", cJSON_GetStringValue(member(page, "next_cursor"))};
    }
    cJSON_Delete(page);
    if (!ok) {
        cJSON_Delete(*items);
        *items = NULL;
    }
    return ok;
}

void remote_refuse(Remote *remote, const char *file, const char *reason) {
    remote->refusals++;
    terminal_line(stderr, "%s: %s", file, reason);
}
