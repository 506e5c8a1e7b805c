// The target of a command: which daemon it talks to, and with which key. Reads the environment, so
// one thread only.
#pragma once

#include "core/base/error.h"

// The flags as given; each is NULL if it was not.
typedef struct {
    const char *url, *data, *config, *ca_file;
} TargetFlags;

typedef struct {
    char url[1024]; // without a trailing slash
    char key[1024];
    const char *ca_file; // NULL for the system's authorities
    bool local;          // on this machine, so never reached through a proxy
    bool announced;      // the URL is the one that the daemon wrote into its data folder
    bool compreface;     // it is a CompreFace server to import from
} Target;

// Connects to nothing. A key that the user did not give as FACED_KEY is only ever paired with the
// local daemon that it belongs to.
bool target_find(const TargetFlags *flags, Target *target, FacedError *error);
// The CompreFace server at `url`, with the key in COMPREFACE_KEY.
bool target_compreface(const char *url, const char *ca_file, Target *target, FacedError *error);
