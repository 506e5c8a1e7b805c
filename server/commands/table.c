#include "server/commands/commands.h"

const Command commands[] = {
    {"serve", "run the daemon", command_serve},
    {0},
};
