// The program's log: one JSON object a line, on standard error. Safe on any thread.
// Never pass it an image, a person's name or a key.
#pragma once

#include "core/base/error.h"

#include <stddef.h>

typedef enum { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO } LogLevel;

void log_message(LogLevel level, const char *format, ...) __attribute__((format(printf, 2, 3)));

// The strings are the program's own words, and need no escaping.
typedef struct {
    const char *id, *client, *method, *route;
    int status;
    double seconds;
    size_t received, sent; // bytes of body
} LogRequest;

void log_request(const LogRequest *request);

// Between these two, a thread writes the lines in batches, and drops those that standard error
// does not take in time. Outside them each line is written at once. Call them while no other
// thread logs.
bool log_start(LogLevel level, FacedError *error);
void log_stop(void);
