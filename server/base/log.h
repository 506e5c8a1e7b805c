// The program's log: one JSON object a line, on standard error. Safe on any thread.
// Never pass it an image, a person's name or a key.
#pragma once

typedef enum { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_INFO } LogLevel;

void log_message(LogLevel level, const char *format, ...) __attribute__((format(printf, 2, 3)));
