#include "server/cli/common/dates.h"

#include "core/base/common.h"
#include "server/base/clock.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// For strptime(), with _ for any of the separators.
static const struct {
    const char *format, *separators;
    DateOrder order;
    bool needs_order; // 30/01/31 could also begin with the year
} FORMS[] = {
    {"%Y_%m_%d", "-/.", ORDER_UNKNOWN, false},     {"%d_%b_%Y", "-/ ", ORDER_UNKNOWN, false},
    {"%d_%b_%y", "-/ ", ORDER_UNKNOWN, false},     {"%b %d_%Y", ", ", ORDER_UNKNOWN, false},
    {"%a_ %b %d, %Y", ", ", ORDER_UNKNOWN, false}, {"%a_ %d %b %Y", ", ", ORDER_UNKNOWN, false},
    {"%d_%m_%Y", "-/.", ORDER_DAY_FIRST, false},   {"%m_%d_%Y", "-/.", ORDER_MONTH_FIRST, false},
    {"%d_%m_%y", "-/.", ORDER_DAY_FIRST, true},    {"%m_%d_%y", "-/.", ORDER_MONTH_FIRST, true},
};

// Gives what follows the time of day, or NULL.
static const char *read_clock(const char *text, struct tm *parts) {
    static const char *const formats[] = {"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M"};
    for (size_t i = 0; i < FACED_COUNT(formats); i++) {
        struct tm trial = *parts;
        const char *rest = strptime(text, formats[i], &trial);
        if (!rest)
            continue;
        *parts = trial;
        return *rest == '.' ? rest + 1 + strspn(rest + 1, "0123456789") : rest;
    }
    return NULL;
}

static bool read_form(const char *text, const char *format, DayEdge edge, int64_t *time) {
    struct tm parts = {0}, zone = {0};
    const char *rest = strptime(text, format, &parts);
    struct tm checked = parts;
    // %Y takes a year of two digits too, and %d takes 31 February.
    if (!rest || parts.tm_year < 0 || timegm(&checked) == -1 || checked.tm_mday != parts.tm_mday)
        return false;
    const bool has_time = *rest;
    if (has_time && !(strchr("Tt ,", *rest) && (rest = read_clock(rest + 1, &parts))))
        return false;
    rest += strspn(rest, " ");
    const bool is_local = !*rest;
    if (!is_local && strcasecmp(rest, "UTC") != 0 && strcasecmp(rest, "GMT") != 0 &&
        !((rest = strptime(rest, "%z", &zone)) && !*rest))
        return false;
    const bool is_midnight = is_local && !parts.tm_hour && !parts.tm_min && !parts.tm_sec;
    if ((edge == DAY_END && !has_time) || (edge == DAY_END_IN_SHEET && is_midnight))
        parts.tm_mday++;
    parts.tm_isdst = -1;
    *time = parts.tm_year + 1900 == 9999 ? TIME_NEVER
            : is_local                   ? mktime(&parts)
                                         : timegm(&parts) - zone.tm_gmtoff;
    return true;
}

bool date_parse(const char *text, DateOrder order, DayEdge edge, int64_t *time, FacedError *error) {
    bool found = false, ambiguous = false;
    for (size_t i = 0; i < FACED_COUNT(FORMS); i++) {
        if (order && FORMS[i].order && FORMS[i].order != order)
            continue;
        for (const char *separator = FORMS[i].separators; *separator; separator++) {
            char format[16];
            snprintf(format, sizeof format, "%s", FORMS[i].format);
            for (char *gap = format; (gap = strchr(gap, '_'));)
                *gap = *separator;
            int64_t reading;
            if (!read_form(text, format, edge, &reading))
                continue;
            ambiguous |= (found && reading != *time) || (FORMS[i].needs_order && !order);
            found = true;
            *time = reading;
        }
    }
    if (ambiguous)
        return faced_fail(error, FACED_INVALID, "ambiguous_date",
                          "\"%.40s\" can be read as more than one date. Write it like 2030-01-31.",
                          text);
    if (found)
        return true;
    const bool is_number = *text && !text[strspn(text, "0123456789")];
    return faced_fail(error, FACED_INVALID, "invalid_date",
                      "\"%.40s\" is %s. Write it like 2030-01-31 or 2030-01-31 18:00.", text,
                      is_number ? "a number, which may be a date that has lost its format"
                      : order   ? "not a date in the order that was given"
                                : "not a date");
}

bool span_parse(const char *text, int64_t *seconds) {
    static const char units[] = "smhdw";
    static const int lengths[] = {1, 60, 3600, SECONDS_PER_DAY, 7 * SECONDS_PER_DAY};
    const size_t digits = strspn(text, "0123456789");
    const char *unit = text[digits] ? strchr(units, text[digits]) : NULL;
    if (digits < 1 || digits > 5 || !unit || text[digits + 1])
        return false;
    *seconds = strtol(text, NULL, 10) * lengths[unit - units];
    return true;
}

TimeText time_for_api(double time) {
    const int64_t milliseconds = llround(time * 1000),
                  fraction = (milliseconds % 1000 + 1000) % 1000;
    const time_t seconds = (milliseconds - fraction) / 1000;
    struct tm parts;
    TimeText out;
    const size_t length = strftime(out.text, sizeof out.text, "%FT%T", gmtime_r(&seconds, &parts));
    snprintf(out.text + length, sizeof out.text - length, fraction ? ".%03dZ" : "Z", (int)fraction);
    return out;
}

TimeText time_for_people(double time) {
    const time_t seconds = (time_t)time;
    struct tm parts;
    TimeText out = {""};
    if (localtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, "%F %T %Z", &parts);
    return out;
}
