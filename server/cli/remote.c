#include "server/cli/remote.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char CONNECTING[] =
    "A daemon on this machine is found, with its key, by its data folder. For any other, set\n"
    "FACED_URL and FACED_KEY.";

static int exit_status_of(const FacedError *error) {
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

// The daemon's own remedy for this one is an HTTP request.
static const char *message_of(const FacedError *error) {
    return strcmp(error->code, "collection_not_found") == 0
               ? "There is no such collection. `faced collections list` shows those there are."
               : error->message;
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
                        .flag_count = count + FACED_COUNT(common),
                        .min_arguments = command->min_arguments,
                        .max_arguments = command->max_arguments};
    bool ok = flags_parse(&line, argc, argv, status);
    remote->arguments = line.arguments;
    return ok;
}

static void gather_fields(Remote *remote) {
    const RemoteFlag *flags = remote->command->flags;
    for (size_t i = 0; flags[i].name; i++)
        if (flags[i].field && remote->values[i])
            remote->fields[remote->field_count++] =
                (HttpParameter){flags[i].field, remote->values[i]};
}

static bool flush_output(FacedError *error) {
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           faced_fail(error, FACED_INTERNAL, "cannot_write", "Cannot write the output: %s.",
                      strerror(errno));
}

int remote_run(const RemoteCommand *command, int argc, char **argv) {
    Remote remote = {.command = command};
    TargetFlags flags = {0};
    int status;
    if (!parse(&remote, &flags, argc, argv, &status))
        return status;
    gather_fields(&remote);
    if (target_find(&flags, &remote.target, &remote.error))
        remote.client = client_open(&remote.target, &remote.error);
    if (remote.client && command->work(&remote) && flush_output(&remote.error)) {
        status = remote.refusals ? EXIT_SOME_REFUSED : EXIT_SUCCESS;
    } else {
        int length = (int)strcspn(command->usage, " ");
        terminal_line(stderr, "faced %.*s: %s", length, command->usage, message_of(&remote.error));
        status = exit_status_of(&remote.error);
    }
    client_close(remote.client);
    return status;
}

static bool is_called(const RemoteCommand *action, const char *word) {
    const char *name = strchr(action->usage, ' ') + 1;
    return strcspn(name, " ") == strlen(word) && strncmp(name, word, strlen(word)) == 0;
}

int remote_run_action(const RemoteCommand *const *actions, int argc, char **argv) {
    const char *word = argc > 1 ? argv[1] : "";
    for (const RemoteCommand *const *action = actions; *action; action++)
        if (is_called(*action, word))
            return remote_run(*action, argc - 1, argv + 1);
    bool asked = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
    FILE *stream = asked ? stdout : stderr;
    fputs("Usage:\n", stream);
    for (const RemoteCommand *const *action = actions; *action; action++)
        fprintf(stream, "  faced %s [FLAGS]\n", (*action)->usage);
    fputs("\nExamples:\n", stream);
    for (const RemoteCommand *const *action = actions; *action; action++)
        fprintf(stream, "  %s\n", (*action)->example);
    fprintf(stream, "\nEach has a help of its own, as in `faced %s list --help`.\n", argv[0]);
    return asked ? EXIT_SUCCESS : EXIT_USAGE;
}

const char *remote_flag(const Remote *remote, const char *name) {
    for (size_t i = 0; remote->command->flags[i].name; i++)
        if (strcmp(remote->command->flags[i].name, name) == 0)
            return remote->values[i];
    return NULL;
}

bool remote_call(Remote *remote, const ClientRequest *request, cJSON **reply) {
    return client_call(remote->client, request, reply, &remote->error);
}

static void add_heading(Table *table, const char *column) {
    char heading[32] = "";
    for (size_t i = 0; column[i] && i + 1 < sizeof heading; i++)
        heading[i] = (char)toupper(column[i]);
    table_cell(table, "%s", heading);
    table->columns++;
}

static bool print_table(const cJSON *items, const char *const *columns, FacedError *error) {
    Table table = {0};
    for (const char *const *column = columns; *column; column++)
        add_heading(&table, *column);
    const cJSON *item;
    cJSON_ArrayForEach(item, items) {
        for (const char *const *column = columns; *column; column++) {
            const char *text = member_text(item, *column);
            if (cJSON_IsNumber(member(item, *column)))
                table_cell(&table, "%.15g", member_number(item, *column));
            else
                table_cell(&table, "%s", *text ? text : "-");
        }
    }
    return table_print(&table, error);
}

bool remote_print_list(Remote *remote, ClientRequest request, const char *name,
                       const char *const *columns) {
    remote->fields[remote->field_count] = (HttpParameter){"limit", "1000"};
    request.query = remote->fields;
    cJSON *items = client_list(remote->client, request, name, &remote->error);
    bool ok = items && (remote_flag(remote, "json") ? terminal_json(items, &remote->error)
                                                    : print_table(items, columns, &remote->error));
    cJSON_Delete(items);
    return ok;
}

bool remote_confirm(Remote *remote, const char *kind, const char *name) {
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
