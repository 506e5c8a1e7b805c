#include "server/base/metrics.h"

#include "core/base/common.h"
#include "server/base/clock.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { MAX_ROUTES = 128, MAX_STATUS = 600, MAX_LABEL = 256 };

static const double BOUNDS[] = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                0.1,    0.25,    0.5,    1,     2.5,    10,    60,   600};

typedef struct {
    atomic_uint_least64_t buckets[FACED_COUNT(BOUNDS) + 1], nanoseconds;
} Histogram;

typedef struct {
    const char *name, *help;
} Description;

static const char *const STAGES[] = {
    [METRIC_STAGE_QUEUE] = "queue",     [METRIC_STAGE_DESCRIBE] = "describe",
    [METRIC_STAGE_PROJECT] = "project", [METRIC_STAGE_SEARCH] = "search",
    [METRIC_STAGE_STORE] = "store",     [METRIC_STAGE_TRAIN] = "train",
};
static const Description COUNTERS[] = {
    [METRIC_MATCHES] = {"faced_matches_total", "Faces that were given a name."},
    [METRIC_UNKNOWNS] = {"faced_unknowns_total", "Faces that were answered as unknown."},
    [METRIC_TRAININGS_DONE] = {"faced_trainings_total", "Training runs that gave a model."},
    [METRIC_TRAININGS_FAILED] = {"faced_training_failures_total", "Training runs that failed."},
    [METRIC_CONNECTIONS_EVICTED] = {"faced_connections_evicted_total",
                                    "Connections closed to make room for a new one."},
    [METRIC_CONNECTIONS_EXPIRED] = {"faced_connections_expired_total",
                                    "Connections closed for being idle or slow."},
    [METRIC_LOG_LINES_DROPPED] = {"faced_log_lines_dropped_total",
                                  "Log lines that standard error did not take in time."},
};
static const Description LEVELS[] = {
    [METRIC_CONNECTIONS] = {"faced_connections", "Open connections."},
    [METRIC_BUFFERED_BYTES] = {"faced_buffered_bytes", "Bytes that count towards max_buffered."},
};

static Histogram stages[FACED_COUNT(STAGES)];
static atomic_uint_least64_t counters[FACED_COUNT(COUNTERS)];
static atomic_int_least64_t levels[FACED_COUNT(LEVELS)];
// A route takes the first free place when it is first seen, and keeps it.
static _Atomic(const char *) route_names[MAX_ROUTES];
static struct {
    Histogram seconds;
    atomic_uint_least64_t statuses[MAX_STATUS];
} routes[MAX_ROUTES];

static void observe(Histogram *histogram, double seconds) {
    size_t bucket = 0;
    while (bucket < FACED_COUNT(BOUNDS) && seconds > BOUNDS[bucket])
        bucket++;
    histogram->buckets[bucket]++;
    histogram->nanoseconds += (uint64_t)(FACED_MAX(seconds, 0) * 1e9);
}

void metrics_count(MetricCounter counter) {
    counters[counter]++;
}

void metrics_adjust(MetricLevel level, int64_t change) {
    levels[level] += change;
}

double metrics_stage(MetricStage stage, double started) {
    double now = clock_seconds();
    observe(&stages[stage], now - started);
    return now;
}

void metrics_request(const char *route, int status, double seconds) {
    for (size_t i = 0; i < MAX_ROUTES; i++) {
        const char *name = route_names[i];
        if (!name && atomic_compare_exchange_strong(&route_names[i], &name, route))
            name = route;
        if (name == route || strcmp(name, route) == 0) {
            observe(&routes[i].seconds, seconds);
            routes[i].statuses[(unsigned)status % MAX_STATUS]++;
            return;
        }
    }
}

__attribute__((format(printf, 3, 4))) static bool print(FacedBuffer *text, FacedError *error,
                                                        const char *format, ...) {
    char line[4 * MAX_LABEL];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return faced_buffer_append(text, line, strlen(line), error);
}

static bool announce(FacedBuffer *text, const char *name, const char *type, const char *help,
                     FacedError *error) {
    return print(text, error, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static bool write_histogram(FacedBuffer *text, const char *name, const char *label,
                            const char *value, const Histogram *histogram, FacedError *error) {
    double count = 0;
    for (size_t i = 0; i <= FACED_COUNT(BOUNDS); i++) {
        char bound[16] = "+Inf";
        if (i < FACED_COUNT(BOUNDS))
            snprintf(bound, sizeof bound, "%g", BOUNDS[i]);
        count += (double)histogram->buckets[i];
        if (!print(text, error, "%s_bucket{%s=\"%s\",le=\"%s\"} %.0f\n", name, label, value, bound,
                   count))
            return false;
    }
    return print(text, error, "%s_sum{%s=\"%s\"} %.6f\n%s_count{%s=\"%s\"} %.0f\n", name, label,
                 value, (double)histogram->nanoseconds * 1e-9, name, label, value, count);
}

static bool write_requests(FacedBuffer *text, FacedError *error) {
    const char *name = "faced_requests_total";
    bool ok = announce(text, name, "counter", "Requests, by route and status.", error);
    for (size_t i = 0; i < MAX_ROUTES && route_names[i]; i++)
        for (int status = 0; ok && status < MAX_STATUS; status++)
            if (routes[i].statuses[status])
                ok = print(text, error, "%s{route=\"%s\",status=\"%d\"} %.0f\n", name,
                           route_names[i], status, (double)routes[i].statuses[status]);
    name = "faced_request_seconds";
    ok =
        ok && announce(text, name, "histogram", "From the request line to the reply's end.", error);
    for (size_t i = 0; ok && i < MAX_ROUTES && route_names[i]; i++)
        ok = write_histogram(text, name, "route", route_names[i], &routes[i].seconds, error);
    return ok;
}

bool metrics_write(FacedBuffer *text, FacedError *error) {
    const char *name = "faced_stage_seconds";
    bool ok = write_requests(text, error) &&
              announce(text, name, "histogram", "Time in each stage of the pipeline.", error);
    for (size_t i = 0; ok && i < FACED_COUNT(STAGES); i++)
        ok = write_histogram(text, name, "stage", STAGES[i], &stages[i], error);
    for (size_t i = 0; ok && i < FACED_COUNT(COUNTERS); i++)
        ok = announce(text, COUNTERS[i].name, "counter", COUNTERS[i].help, error) &&
             metrics_write_value(text, COUNTERS[i].name, NULL, NULL, (double)counters[i], error);
    for (size_t i = 0; ok && i < FACED_COUNT(LEVELS); i++)
        ok = metrics_write_gauge(text, LEVELS[i].name, LEVELS[i].help, error) &&
             metrics_write_value(text, LEVELS[i].name, NULL, NULL, (double)levels[i], error);
    return ok;
}

bool metrics_write_gauge(FacedBuffer *text, const char *name, const char *help, FacedError *error) {
    return announce(text, name, "gauge", help, error);
}

bool metrics_write_value(FacedBuffer *text, const char *name, const char *label,
                         const char *label_value, double value, FacedError *error) {
    if (!label)
        return print(text, error, "%s %.15g\n", name, value);
    char escaped[2 * MAX_LABEL + 1], *end = escaped;
    for (size_t i = 0; i < MAX_LABEL && label_value[i]; i++) {
        if (strchr("\\\"\n", label_value[i]))
            *end++ = '\\';
        *end++ = label_value[i] == '\n' ? 'n' : label_value[i];
    }
    *end = 0;
    return print(text, error, "%s{%s=\"%s\"} %.15g\n", name, label, escaped, value);
}
