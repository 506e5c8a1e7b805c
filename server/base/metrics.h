// Process-wide counters and histograms in Prometheus's text format. Safe on any thread.
#pragma once

#include "core/base/bytes.h"

typedef enum {
    METRIC_STAGE_QUEUE,
    METRIC_STAGE_DESCRIBE,
    METRIC_STAGE_PROJECT,
    METRIC_STAGE_SEARCH,
    METRIC_STAGE_STORE,
    METRIC_STAGE_TRAIN,
} MetricStage;

typedef enum {
    METRIC_MATCHES,
    METRIC_UNKNOWNS,
    METRIC_TRAININGS_DONE,
    METRIC_TRAININGS_FAILED,
    METRIC_CONNECTIONS_EVICTED,
    METRIC_CONNECTIONS_EXPIRED,
    METRIC_LOG_LINES_DROPPED,
    METRIC_REPORTS_DROPPED,
    METRIC_EVENTS_DELIVERED,
    METRIC_EVENTS_FAILED,
    METRIC_EVENTS_DROPPED,
} MetricCounter;

typedef enum { METRIC_CONNECTIONS, METRIC_BUFFERED_BYTES } MetricLevel;

void metrics_count(MetricCounter counter);
void metrics_adjust(MetricLevel level, int64_t change);
// `route` is static.
void metrics_request(const char *route, int status, double seconds);
// Records the time since `started`, on clock_seconds(), and returns the time now.
double metrics_stage(MetricStage stage, double started);

// Appends all of the above to `text`.
bool metrics_write(FacedBuffer *text, FacedError *error);
// For gauges that the caller measures: writes one's heading, then each value. `label` may be NULL.
bool metrics_write_gauge(FacedBuffer *text, const char *name, const char *help, FacedError *error);
bool metrics_write_value(FacedBuffer *text, const char *name, const char *label,
                         const char *label_value, double value, FacedError *error);
