#include "server/commands/commands.h"

const Command commands[] = {
    {0},
};
