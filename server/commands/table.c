#include "server/commands/commands.h"

const Command commands[] = {
    {"serve", "run the daemon", command_serve},
    {"eval", "compare methods on a folder of labelled images", command_eval},
    {0},
};
