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
    [METRIC_REPORTS_DROPPED] = {"faced_sighting_reports_dropped_total",
                                "Reports of visits, or their faces, that found no room in memory."},
    [METRIC_EVENTS_DELIVERED] = {"faced_events_delivered_total", "Events that a receiver took."},
    [METRIC_EVENTS_FAILED] = {"faced_event_failures_total", "Attempts to deliver that failed."},
    [METRIC_EVENTS_DROPPED] = {"faced_events_dropped_total", "Events that were given up."},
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

// The text of a scrape. Once it has run out of memory, nothing more is added.
typedef struct {
    FacedBuffer *text;
    FacedError *error;
    bool ok;
} Output;

__attribute__((format(printf, 2, 3))) static bool print(Output *out, const char *format, ...) {
    char line[4 * MAX_LABEL];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    out->ok = out->ok && faced_buffer_append(out->text, line, strlen(line), out->error);
    return out->ok;
}

static bool announce(Output *out, const char *name, const char *type, const char *help) {
    return print(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

// Prometheus's buckets are cumulative: each also counts those below it.
static void write_histogram(Output *out, const char *name, const char *label, const char *value,
                            const Histogram *histogram) {
    double count = 0;
    for (size_t i = 0; i <= FACED_COUNT(BOUNDS); i++) {
        char bound[16] = "+Inf";
        if (i < FACED_COUNT(BOUNDS))
            snprintf(bound, sizeof bound, "%g", BOUNDS[i]);
        count += (double)histogram->buckets[i];
        print(out, "%s_bucket{%s=\"%s\",le=\"%s\"} %.0f\n", name, label, value, bound, count);
    }
    print(out, "%s_sum{%s=\"%s\"} %.6f\n", name, label, value,
          (double)histogram->nanoseconds * 1e-9);
    print(out, "%s_count{%s=\"%s\"} %.0f\n", name, label, value, count);
}

bool metrics_write(FacedBuffer *text, FacedError *error) {
    Output out = {text, error, true};
    announce(&out, "faced_requests_total", "counter", "Requests, by route and status.");
    for (size_t i = 0; i < MAX_ROUTES && route_names[i]; i++)
        for (int status = 0; status < MAX_STATUS; status++)
            if (routes[i].statuses[status])
                print(&out, "faced_requests_total{route=\"%s\",status=\"%d\"} %.0f\n",
                      route_names[i], status, (double)routes[i].statuses[status]);
    announce(&out, "faced_request_seconds", "histogram",
             "From the request line to the reply's end.");
    for (size_t i = 0; i < MAX_ROUTES && route_names[i]; i++)
        write_histogram(&out, "faced_request_seconds", "route", route_names[i], &routes[i].seconds);
    announce(&out, "faced_stage_seconds", "histogram", "Time in each stage of the pipeline.");
    for (size_t i = 0; i < FACED_COUNT(STAGES); i++)
        write_histogram(&out, "faced_stage_seconds", "stage", STAGES[i], &stages[i]);
    for (size_t i = 0; i < FACED_COUNT(COUNTERS); i++) {
        announce(&out, COUNTERS[i].name, "counter", COUNTERS[i].help);
        print(&out, "%s %.0f\n", COUNTERS[i].name, (double)counters[i]);
    }
    for (size_t i = 0; i < FACED_COUNT(LEVELS); i++) {
        announce(&out, LEVELS[i].name, "gauge", LEVELS[i].help);
        print(&out, "%s %.0f\n", LEVELS[i].name, (double)levels[i]);
    }
    return out.ok;
}

bool metrics_write_gauge(FacedBuffer *text, const char *name, const char *help, FacedError *error) {
    return announce(&(Output){text, error, true}, name, "gauge", help);
}

bool metrics_write_value(FacedBuffer *text, const char *name, const char *label,
                         const char *label_value, double value, FacedError *error) {
    Output out = {text, error, true};
    if (!label)
        return print(&out, "%s %.15g\n", name, value);
    char escaped[2 * MAX_LABEL + 1], *end = escaped;
    for (size_t i = 0; i < MAX_LABEL && label_value[i]; i++) {
        if (strchr("\\\"\n", label_value[i]))
            *end++ = '\\';
        *end++ = label_value[i] == '\n' ? 'n' : label_value[i];
    }
    *end = 0;
    return print(&out, "%s{%s=\"%s\"} %.15g\n", name, label, escaped, value);
}
