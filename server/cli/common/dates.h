// Dates and times as people type them and spreadsheets save them. A time without a zone is local,
// which reads the environment, so one thread only.
#pragma once

#include "core/base/error.h"

#include <stdint.h>

// How to read 01/02/2030.
typedef enum { ORDER_UNKNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST } DateOrder;
// What a date without a time stands for. A spreadsheet that shows the times of a column gives its
// plain dates 0:00, so DAY_END_IN_SHEET takes that for no time too.
typedef enum { DAY_START, DAY_END, DAY_END_IN_SHEET } DayEdge;

// Gives Unix time, which is TIME_NEVER for the year 9999. A date that can be read in two ways fails
// with the code "ambiguous_date".
bool date_parse(const char *text, DateOrder order, DayEdge edge, int64_t *time, FacedError *error);
// Reads a length of time such as 90s, 30m, 8h, 7d or 2w.
bool span_parse(const char *text, int64_t *seconds);

typedef struct {
    char text[40];
} TimeText;

// As RFC 3339 in UTC, with milliseconds unless the second is whole.
TimeText time_for_api(double time);
// In the local zone, such as 2030-01-31 18:00:00 CET.
TimeText time_for_people(double time);
