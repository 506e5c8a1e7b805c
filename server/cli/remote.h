// What the commands that call a daemon share: flags, help, the connection, lists and exit statuses.
#pragma once

#include "server/cli/client.h"
#include "server/cli/commands.h"
#include "server/cli/terminal.h"

// Beside EXIT_SUCCESS, EXIT_FAILURE and EXIT_USAGE.
enum { EXIT_SOME_REFUSED = 3, EXIT_UNREACHABLE, EXIT_KEY_REFUSED, EXIT_NOT_FOUND };

enum { REMOTE_MAX_FLAGS = 20 };

typedef struct {
    const char *name, *placeholder, *help; // as in Flag
    const char *field; // the API's name for it, if it is passed on for the daemon to check
} RemoteFlag;

#define JSON_FLAG                                                                                  \
    { "json", NULL, "print JSON", NULL }
#define YES_FLAG                                                                                   \
    { "yes", NULL, "do not ask first", NULL }

typedef struct Remote Remote;

typedef struct {
    const char *usage; // such as "keys revoke ID"
    const char *description, *example;
    int min_arguments, max_arguments;
    RemoteFlag flags[REMOTE_MAX_FLAGS];
    bool (*work)(Remote *remote);
} RemoteCommand;

// One run of a command.
struct Remote {
    const RemoteCommand *command;
    char **arguments;                           // ended by NULL
    const char *values[REMOTE_MAX_FLAGS];       // of the command's flags
    HttpParameter fields[REMOTE_MAX_FLAGS + 2]; // those to pass on, as a query with a spare place
    size_t field_count;
    Target target;
    Client *client;
    size_t refusals; // of single files, which did not stop the work
    FacedError error;
};

// Both return the exit status.
int remote_run(const RemoteCommand *command, int argc, char **argv);
// Runs the one of `actions`, which ends with NULL, whose second word is argv[1].
int remote_run_action(const RemoteCommand *const *actions, int argc, char **argv);

// NULL if it was not given.
const char *remote_flag(const Remote *remote, const char *name);
bool remote_call(Remote *remote, const ClientRequest *request, cJSON **reply);
// Prints every page of the array `name`: as JSON, or as a table of `columns`, which ends with NULL.
bool remote_print_list(Remote *remote, ClientRequest request, const char *name,
                       const char *const *columns);
// Asks before something is erased, unless --yes was given.
bool remote_confirm(Remote *remote, const char *kind, const char *name);

static inline const char *plural(double count) {
    return count == 1 ? "" : "s";
}
