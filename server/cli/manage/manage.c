// Finds the small command that a noun and a verb name, as in `faced people list`.
#include "server/cli/commands.h"
#include "server/cli/manage/actions.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const RemoteCommand *const TABLES[] = {collection_actions, people_actions,
                                              invitation_actions, key_actions,
                                              sighting_actions,   receiver_actions};

// What follows `word` in `usage`, or NULL if that does not begin with the whole word.
static const char *after_word(const char *usage, const char *word) {
    size_t length = strcspn(usage, " ");
    if (strlen(word) != length || strncmp(usage, word, length) != 0)
        return NULL;
    return usage + length + (usage[length] == ' ');
}

// The noun's action of this number, or NULL.
static const RemoteCommand *action_of(const char *noun, int number) {
    for (size_t i = 0; i < FACED_COUNT(TABLES); i++)
        for (const RemoteCommand *action = TABLES[i]; action->usage; action++)
            if (after_word(action->usage, noun) && number-- == 0)
                return action;
    return NULL;
}

int command_manage(int argc, char **argv) {
    const char *noun = argv[0], *verb = argc > 1 ? argv[1] : "";
    const RemoteCommand *action;
    for (int i = 0; (action = action_of(noun, i)); i++) {
        const char *rest = after_word(action->usage, noun);
        if (!islower(*rest)) // it has no verb, as in "conflicts COLLECTION"
            return remote_run(action, argc, argv);
        if (after_word(rest, verb))
            return remote_run(action, argc - 1, argv + 1);
    }
    bool asked = strcmp(verb, "--help") == 0 || strcmp(verb, "-h") == 0;
    FILE *stream = asked ? stdout : stderr;
    fputs("Usage:\n", stream);
    for (int i = 0; (action = action_of(noun, i)); i++)
        fprintf(stream, "  faced %s [FLAGS]\n", action->usage);
    fputs("\nExamples:\n", stream);
    for (int i = 0; (action = action_of(noun, i)); i++)
        fprintf(stream, "  %s\n", action->example);
    fprintf(stream, "\nEach has a help of its own, as in `faced %s VERB --help`.\n", noun);
    return asked ? EXIT_SUCCESS : EXIT_USAGE;
}
