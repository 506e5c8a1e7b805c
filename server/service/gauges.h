// The daemon's metrics, with the state of its galleries and queues. Safe on any thread.
#pragma once

#include "server/service/service.h"

// Appends them in Prometheus's text format.
bool gauges_write(Service *service, FacedBuffer *text, FacedError *error);
