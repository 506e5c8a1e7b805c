// Runs a command that calls the daemon: reads its flags, finds the daemon, and turns the outcome
// into a message and an exit status. One thread only.
#pragma once

#include "server/cli/common/client.h"
#include "server/cli/common/terminal.h"
#include "server/config/flags.h"

// Beside EXIT_SUCCESS, EXIT_FAILURE and EXIT_USAGE.
enum { EXIT_SOME_REFUSED = 3, EXIT_UNREACHABLE, EXIT_KEY_REFUSED, EXIT_NOT_FOUND };

enum { REMOTE_MAX_FLAGS = 40 };

// What becomes of a flag. All but a local one are fields of the request, for the daemon to check.
typedef enum {
    FLAG_LOCAL,
    FLAG_SENT,    // as it is, and a switch as true
    FLAG_OR_NONE, // the same, but "none" is null
    FLAG_TEXT,    // may be long, and is null if empty
    FLAG_SINCE,   // a time, the start of a day, or so long ago
    FLAG_UNTIL,   // a time, the end of a day, or so long ago
    FLAG_EXPIRY,  // `expires_at`: a time, the end of a day, so long from now, or "never"
} FlagUse;

typedef struct {
    const char *name, *placeholder, *help; // as in Flag
    FlagUse use;
} RemoteFlag;

#define JSON_FLAG                                                                                  \
    { "json", NULL, "print JSON", FLAG_LOCAL }

#define REPLACE_FLAG                                                                               \
    { "force", NULL, "replace the file if it exists", FLAG_LOCAL }

typedef struct Remote Remote;

typedef struct {
    const char
        *usage; // such as "keys revoke ID"; a word in capitals is an argument, optional in []
    const char *description, *example;
    RemoteFlag flags[REMOTE_MAX_FLAGS];
    bool (*run)(Remote *remote);
} RemoteCommand;

// One run of a command.
struct Remote {
    const RemoteCommand *command;
    char **arguments;                          // ended by NULL
    const char *values[REMOTE_MAX_FLAGS];      // of the command's flags
    HttpParameter query[REMOTE_MAX_FLAGS + 3]; // the flags to send, with room for two more fields
    size_t query_size;
    cJSON *body; // an object with the flags that a query cannot hold
    Client client;
    size_t refusals; // of single files, which did not stop the work
    FacedError error;
};

// Returns the exit status.
int remote_run(const RemoteCommand *command, int argc, char **argv);

// NULL if it was not given.
const char *remote_flag(const Remote *remote, const char *name);
bool remote_call(Remote *remote, ClientRequest request, cJSON **reply);
// The same, with the command's flags as the request's fields.
bool remote_send(Remote *remote, ClientRequest request, cJSON **reply);
// Gathers the array `name` from every page of a list, or its first `most` items unless that is 0.
// The caller deletes `*items`, which is NULL after a failure.
bool remote_gather(Remote *remote, ClientRequest request, const char *name, size_t most,
                   cJSON **items);
// Reports a file that was refused. The command goes on, and ends with EXIT_SOME_REFUSED.
void remote_refuse(Remote *remote, const char *file, const char *reason);
