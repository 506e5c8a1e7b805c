#include "server/cli/commands.h"

const Command commands[] = {
    {"serve", "run the daemon", command_serve},
    {"enroll", "enrol a folder of images, with a folder for each person", command_enroll},
    {"identify", "say who is in images", command_identify},
    {"train", "train a collection's model", command_train},
    {"collections", "list, create and delete collections", command_collections},
    {"people", "list and delete people", command_people},
    {"conflicts", "list faces that are poor or under the wrong name", command_conflicts},
    {"keys", "list, create and revoke keys", command_keys},
    {"backup", "save a copy of the database", command_backup},
    {"copy", "copy a data folder into PostgreSQL", command_copy},
    {"import", "copy the people and photos of a CompreFace server", command_import},
    {"eval", "compare methods on a folder of labelled images", command_eval},
    {0},
};
