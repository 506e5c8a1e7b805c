#include "server/cli/common/remote.h"

#include "server/cli/common/options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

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
    for (const char *space = command->usage; (space = strchr(space, ' ')); space++)
        line.min_arguments += isupper(space[1]) != 0;
    line.max_arguments = strstr(command->usage, "...") ? INT_MAX : line.min_arguments;
    bool ok = flags_parse(&line, argc, argv, status);
    remote->arguments = line.arguments;
    return ok;
}

int remote_run(const RemoteCommand *command, int argc, char **argv) {
    Target target;
    Remote remote = {.command = command, .client.target = &target};
    TargetFlags flags = {0};
    int status;
    if (!parse(&remote, &flags, argc, argv, &status))
        return status;
    FieldName fields[REMOTE_MAX_FLAGS];
    for (size_t i = 0; command->flags[i].name; i++) {
        fields[i] = field_name(command->flags[i].name);
        if (command->flags[i].use == FLAG_SENT && remote.values[i])
            remote.query[remote.query_size++] = (HttpParameter){fields[i].text, remote.values[i]};
    }
    bool ok = target_find(&flags, &target, &remote.error) && command->run(&remote);
    if (ok && (fflush(stdout) != 0 || ferror(stdout)))
        ok = faced_fail(&remote.error, FACED_INTERNAL, "cannot_write",
                        "Cannot write the output: %s.", strerror(errno));
    client_close(&remote.client);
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

void remote_refuse(Remote *remote, const char *file, const char *reason) {
    remote->refusals++;
    terminal_line(stderr, "%s: %s", file, reason);
}
