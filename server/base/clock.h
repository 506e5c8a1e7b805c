// Time. Safe on any thread.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

// The Unix time of an expiry that never comes. It is later than any that RFC 3339 can spell.
#define TIME_NEVER INT64_C(253402300800)
enum { SECONDS_PER_DAY = 86400 };

// Seconds on a clock that never jumps.
double clock_seconds(void);
// Waits for the condition until clock_seconds() reaches `deadline`. False if it did.
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline);

// Unix time now, in seconds and in milliseconds.
double clock_unix_time(void);
int64_t clock_milliseconds(void);
// As Unix time.
int64_t clock_days_ago(double days);
// Reads a whole text in the form of RFC 3339, such as 2030-01-31T18:00:00.5+01:00, as Unix time.
bool clock_parse(const char *text, double *unix_time);
