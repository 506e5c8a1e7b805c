#include "server/config/flags.h"

#include "core/base/common.h"
#include "server/base/text.h"

#include <assert.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// getopt_long() reports flag i as FIRST_FLAG + i, clear of every character.
enum { FIRST_FLAG = 256 };

static int flag_width(const Flag *flag) {
    return (int)(strlen(flag->name) + (flag->placeholder ? 1 + strlen(flag->placeholder) : 0));
}

static void print_help(const CommandLine *line) {
    printf("Usage: faced %s%s\n\n%s\n%s", line->usage, line->flag_count ? " [FLAGS]" : "",
           line->description, line->flag_count ? "\nFlags:\n" : "");
    int width = 0;
    for (size_t i = 0; i < line->flag_count; i++)
        width = FACED_MAX(width, flag_width(&line->flags[i]));
    for (const Flag *flag = line->flags; flag < line->flags + line->flag_count; flag++)
        printf("  --%s%s%s%*s  %s\n", flag->name, flag->placeholder ? " " : "",
               flag->placeholder ? flag->placeholder : "", width - flag_width(flag), "",
               flag->help);
}

int flags_complain(const CommandLine *line, const char *format, ...) {
    int length = (int)strcspn(line->usage, " ");
    fprintf(stderr, "faced %.*s: ", length, line->usage);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nSee `faced %.*s --help`.\n", length, line->usage);
    return EXIT_USAGE;
}

// An unknown flag's value is left out: it could be a key.
static int complain_of_flag(const CommandLine *line, int found, const char *word) {
    if (optopt >= FIRST_FLAG)
        return flags_complain(line, found == ':' ? "--%s needs a value." : "--%s takes no value.",
                              line->flags[optopt - FIRST_FLAG].name);
    if (optopt)
        return flags_complain(line, "There is no flag -%c.", optopt);
    return flags_complain(line, "There is no flag %.*s.", (int)strcspn(word, "="), word);
}

bool flags_parse(CommandLine *line, int argc, char **argv, int *status) {
    assert(line->flag_count <= FLAGS_MAX);
    struct option options[FLAGS_MAX + 2] = {{"help", no_argument, NULL, 'h'}};
    for (size_t i = 0; i < line->flag_count; i++)
        options[i + 1] = (struct option){
            line->flags[i].name, line->flags[i].placeholder ? required_argument : no_argument, NULL,
            FIRST_FLAG + (int)i};
    optind = 0;
    for (int found; (found = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (found == 'h')
            print_help(line);
        if (found < FIRST_FLAG) {
            *status = found == 'h' ? EXIT_SUCCESS : complain_of_flag(line, found, argv[optind - 1]);
            return false;
        }
        const Flag *flag = &line->flags[found - FIRST_FLAG];
        *flag->value = flag->placeholder ? optarg : flag->name;
    }
    line->arguments = argv + optind;
    int count = line->argument_count = argc - optind;
    if (count >= line->min_arguments && count <= line->max_arguments)
        return true;
    *status = flags_complain(line, "Too %s arguments. Usage: faced %s",
                             count < line->min_arguments ? "few" : "many", line->usage);
    return false;
}

bool flags_integer(const CommandLine *line, const char *name, const char *text, int min, int max,
                   int *value) {
    int64_t number;
    if (!text)
        return true;
    if (!text_to_integer(text, &number) || number < min || number > max) {
        flags_complain(line, "--%s must be a whole number from %d to %d, not \"%s\".", name, min,
                       max, text);
        return false;
    }
    *value = (int)number;
    return true;
}
