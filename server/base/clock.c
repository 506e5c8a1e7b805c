#include "server/base/clock.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline) {
    struct timespec until = {.tv_sec = (time_t)deadline};
    until.tv_nsec = (long)((deadline - (double)until.tv_sec) * 1e9);
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) == 0;
}

double clock_unix_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int64_t clock_milliseconds(void) {
    return (int64_t)(clock_unix_time() * 1000);
}

int64_t clock_days_ago(double days) {
    return time(NULL) - (int64_t)ceil(days * SECONDS_PER_DAY);
}

// In the pattern, 0 stands for any digit.
static bool starts_like(const char *text, const char *pattern) {
    for (; *pattern; text++, pattern++)
        if (*pattern == '0' ? !isdigit((unsigned char)*text) : *text != *pattern)
            return false;
    return true;
}

// strptime() alone would take blanks, short numbers and 31 February.
bool clock_parse(const char *text, double *unix_time) {
    struct tm parts = {0}, zone = {0};
    if (!starts_like(text, "0000-00-00") || !text[10] || !strchr("Tt ", text[10]) ||
        !starts_like(text + 11, "00:00:00") || strptime(text, "%F", &parts) != text + 10 ||
        strptime(text + 11, "%T", &parts) != text + 19 || parts.tm_sec > 60)
        return false;
    struct tm midnight = {
        .tm_year = parts.tm_year, .tm_mon = parts.tm_mon, .tm_mday = parts.tm_mday};
    timegm(&midnight);
    if (midnight.tm_mday != parts.tm_mday)
        return false;
    double seconds = (double)timegm(&parts), unit = 1;
    const char *rest = text + 19;
    if (starts_like(rest, ".0"))
        for (rest++; isdigit((unsigned char)*rest); rest++)
            seconds += (*rest - '0') * (unit /= 10);
    // A query that does not escape its plus sign has a space there.
    if (*rest && strchr("+- ", *rest) && starts_like(rest + 1, "00:00") && !rest[6] &&
        strptime(rest + 1, "%R", &zone) == rest + 6)
        seconds -= (*rest == '-' ? -60 : 60) * (zone.tm_hour * 60 + zone.tm_min);
    else if (strcasecmp(rest, "Z") != 0)
        return false;
    *unix_time = seconds;
    const double year_zero = -62167219200;
    return seconds >= year_zero && seconds < (double)TIME_NEVER;
}
