// The program's commands. Each takes its own name as argv[0] and returns an exit status.
#pragma once

#include "server/config/flags.h"

typedef struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} Command;

// In the order of the help, and ended by an entry without a name.
extern const Command commands[];

int command_serve(int argc, char **argv);
int command_enroll(int argc, char **argv);
int command_identify(int argc, char **argv);
int command_watch(int argc, char **argv);
int command_compare(int argc, char **argv);
int command_train(int argc, char **argv);
int command_manage(int argc, char **argv); // all that are in manage/
int command_backup(int argc, char **argv);
int command_copy(int argc, char **argv);
int command_import(int argc, char **argv);
int command_cluster(int argc, char **argv);
int command_eval(int argc, char **argv);
