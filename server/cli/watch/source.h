// What `faced watch` was pointed at. Cameras also take passwords in the path and the query of a
// URL, so of a URL only the host is ever shown. Once parsed, it is safe on any thread.
#pragma once

#include "server/base/names.h"

enum { SOURCE_SIZE = 2048, SECRET_SIZE = 256 };

typedef struct {
    enum { SOURCE_FILE, SOURCE_WEBCAM, SOURCE_HTTP, SOURCE_STREAM } kind;
    char address[SOURCE_SIZE];                     // a path, or a URL without its user and password
    char user[SECRET_SIZE], password[SECRET_SIZE]; // not escaped
    char name[SOURCE_NAME_SIZE];                   // for the daemon, and free of secrets
} Source;

// Reads a URL, or else a path, which it takes for a file's. `password` may be NULL, and replaces
// the URL's own. No message repeats the text.
bool source_parse(const char *text, const char *password, Source *source, FacedError *error);
// The URL with its user and password, for the caller to free. NULL without memory.
char *source_whole_url(const Source *source);
// Overwrites whatever could be a secret in a line of another program's output.
void source_hide(const Source *source, char *line);
