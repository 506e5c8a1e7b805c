// A command's flags, its arguments and its --help. Uses getopt's globals, so one thread only.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { FLAGS_MAX = 48, EXIT_USAGE = 2 };

typedef struct {
    const char *name;        // without the dashes
    const char *placeholder; // for the value in the help, or NULL for a switch
    const char *help;
    const char **value; // set if the flag is given: to its value, or to its name for a switch
} Flag;

typedef struct {
    const char *usage; // such as "enroll COLLECTION FOLDER"
    const char *description;
    const Flag *flags;
    size_t flag_count;
    int min_arguments, max_arguments;
    // Set by flags_parse().
    char **arguments; // those that are not flags, in order and ended by NULL
    int argument_count;
} CommandLine;

// Flags and arguments may come in any order. False if the command should end now with `status`:
// it has printed the help, or what is wrong.
bool flags_parse(CommandLine *line, int argc, char **argv, int *status);
// Says what is wrong and where the help is, and returns the exit status for that.
int flags_complain(const CommandLine *line, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
// Reads a whole number, unless `text` is NULL. Complains and returns false if it is not one.
bool flags_integer(const CommandLine *line, const char *name, const char *text, int min, int max,
                   int *value);
