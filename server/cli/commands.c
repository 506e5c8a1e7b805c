// The table of the program's commands. This folder has a file for each command, or for a few of one
// kind, and common/ has what they share. One that calls the daemon is a RemoteCommand (remote.h).
#include "server/cli/commands.h"

const Command commands[] = {
    {"serve", "run the daemon", command_serve},
    {"enroll", "enrol a folder of images, or a CSV of people with their photos", command_enroll},
    {"identify", "say who is in images", command_identify},
    {"watch", "say who passes a camera, or is in a video", command_watch},
    {"compare", "say whether two photos show one person", command_compare},
    {"train", "train a collection's model", command_train},
    {"collections", "list, create, change and delete collections", command_manage},
    {"people", "list, change, suspend, invite, export and erase people", command_manage},
    {"groups", "list a collection's groups", command_manage},
    {"conflicts", "list faces that are poor or under the wrong name", command_manage},
    {"sightings", "list, follow, export and enrol those whom cameras saw", command_manage},
    {"strangers", "list unknown visitors, grouped by person", command_manage},
    {"receivers", "send events to webhooks and MQTT brokers", command_manage},
    {"keys", "list, create and revoke keys", command_manage},
    {"audit", "list who changed what", command_manage},
    {"backup", "save a copy of the database", command_backup},
    {"copy", "copy a data folder into PostgreSQL", command_copy},
    {"import", "copy the people and photos of a CompreFace server", command_import},
    {"cluster", "group a folder of unlabelled photos by person", command_cluster},
    {"eval", "compare methods on a folder of labelled images", command_eval},
    {0},
};
