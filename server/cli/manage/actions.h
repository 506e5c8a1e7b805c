// The small commands, such as `faced people list`, and what they share. One thread only.
#pragma once

#include "server/cli/common/remote.h"

// Each is ended by an entry without a usage.
extern const RemoteCommand collection_actions[], people_actions[], invitation_actions[],
    key_actions[], sighting_actions[], receiver_actions[];

#define EXAMPLE_ID "0b7f6c1e-5a52-4d0c-9d3b-6f1f0c2a8e44"
#define YES_FLAG                                                                                   \
    { "yes", NULL, "do not ask first", FLAG_LOCAL }
#define LAST_FLAG                                                                                  \
    { "last", "N", "only the newest N", FLAG_LOCAL }
#define SINCE_FLAG                                                                                 \
    { "since", "TIME", "from this time or day, or for the last 8h, 7d, ...", FLAG_SINCE }
#define UNTIL_FLAG                                                                                 \
    { "until", "TIME", "before this time, or to the end of this day", FLAG_UNTIL }

// A request about the person whom the first two arguments name. `part` may be NULL.
static inline ClientRequest about_person(const Remote *remote, const char *method,
                                         const char *part) {
    return (ClientRequest){method, .path = {"collections", remote->arguments[0], "identities",
                                            remote->arguments[1], part}};
}

// Each sends the command's flags, and prints the reply as JSON if --json was given.
// The array `name` of every page, as a table of `columns`, which ends with NULL.
bool print_list(Remote *remote, ClientRequest request, const char *name,
                const char *const *columns);
// The same, but only `usual` of them unless --last says otherwise. 0 stands for all.
bool print_newest(Remote *remote, ClientRequest request, const char *name,
                  const char *const *columns, int64_t usual);
// The same for a list that has no pages.
bool print_array(Remote *remote, ClientRequest request, const char *name,
                 const char *const *columns);
// An object, with a line for each member.
bool print_record(Remote *remote, ClientRequest request);
// Prints an array that the caller has fetched.
bool print_items(Remote *remote, const cJSON *items, const char *const *columns);

// Sends the command's flags, and then prints the line.
bool send_and_say(Remote *remote, ClientRequest request, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
// Asks before something is erased, unless --yes was given.
bool confirm(Remote *remote, const char *kind, const char *name);

enum { LISTED_NAME_SIZE = 200 };

// Takes the next name off a flag's list with commas, which may be NULL. False at its end.
bool next_name(const char **list, char name[static LISTED_NAME_SIZE]);
// Adds them all to an array, which is NULL if there was no memory for it.
bool add_names(cJSON *array, const char *list, FacedError *error);
