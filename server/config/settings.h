// The daemon's settings. A flag beats a FACED_* variable, which beats the INI file, which beats the
// default. One thread loads them; after that they are constant.
#pragma once

#include "server/config/flags.h"
#include "server/http/http.h"
#include "server/service/service.h"

#include <stdio.h>

// In the data folder while the daemon runs: the URL that it serves, and a newline.
#define URL_FILE "faced.url"

// The models folder when no setting names one: ./models, or the one that `make install` fills.
extern const char default_models[];

typedef struct {
    HttpOptions http;
    ServiceOptions service;
    int log_level;          // a LogLevel
    char *texts[FLAGS_MAX]; // each setting as it was given, which the options point into
} Settings;

// Reads all four sources. False if the program should end now with `status`: the help, or what is
// wrong, has been printed.
bool settings_load(Settings *settings, int argc, char **argv, int *status);
// Reads the variables and the file alone, for a client that looks for the local daemon. `path` may
// be NULL.
bool settings_find(Settings *settings, const char *path, FacedError *error);
// Call it after a failure too.
void settings_free(Settings *settings);
