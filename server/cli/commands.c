// The table of the program's commands. This folder has a file for each command, or for a few of one
// kind, and common/ has what they share. One that calls the daemon is a RemoteCommand (remote.h).
#include "server/cli/commands.h"

const Command commands[] = {
    {"serve", "run the daemon", command_serve},
    {"enroll", "enrol a folder of images, with a folder for each person", command_enroll},
    {"identify", "say who is in images", command_identify},
    {"compare", "say whether two photos show one person", command_compare},
    {"train", "train a collection's model", command_train},
    {"collections", "list, create and delete collections", command_manage},
    {"people", "list and delete people", command_manage},
    {"conflicts", "list faces that are poor or under the wrong name", command_manage},
    {"keys", "list, create and revoke keys", command_manage},
    {"backup", "save a copy of the database", command_backup},
    {"copy", "copy a data folder into PostgreSQL", command_copy},
    {"import", "copy the people and photos of a CompreFace server", command_import},
    {"cluster", "group a folder of unlabelled photos by person", command_cluster},
    {"eval", "compare methods on a folder of labelled images", command_eval},
    {0},
};
