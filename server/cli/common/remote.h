// Runs a command that calls the daemon: reads its flags, finds the daemon, and turns the outcome
// into a message and an exit status. One thread only.
#pragma once

#include "server/cli/common/client.h"
#include "server/cli/common/terminal.h"
#include "server/config/flags.h"

// Beside EXIT_SUCCESS, EXIT_FAILURE and EXIT_USAGE.
enum { EXIT_SOME_REFUSED = 3, EXIT_UNREACHABLE, EXIT_KEY_REFUSED, EXIT_NOT_FOUND };

enum { REMOTE_MAX_FLAGS = 40 };

typedef struct {
    const char *name, *placeholder, *help; // as in Flag
    enum { FLAG_LOCAL, FLAG_SENT } use; // a sent flag goes into the query, for the daemon to check
} RemoteFlag;

#define JSON_FLAG                                                                                  \
    { "json", NULL, "print JSON", FLAG_LOCAL }

typedef struct Remote Remote;

typedef struct {
    const char *usage; // such as "keys revoke ID"; each word in capitals is an argument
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
    Client client;
    size_t refusals; // of single files, which did not stop the work
    FacedError error;
};

// Returns the exit status.
int remote_run(const RemoteCommand *command, int argc, char **argv);

// NULL if it was not given.
const char *remote_flag(const Remote *remote, const char *name);
bool remote_call(Remote *remote, ClientRequest request, cJSON **reply);
// Reports a file that was refused. The command goes on, and ends with EXIT_SOME_REFUSED.
void remote_refuse(Remote *remote, const char *file, const char *reason);
