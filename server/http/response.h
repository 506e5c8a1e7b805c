// Hands a response to libmicrohttpd. Only for exchange.c; handlers use http.h.
#pragma once

#include "server/http/http.h"

#include <microhttpd.h>

// The reply to a response without a producer, or NULL. `size` is that of its body.
struct MHD_Response *response_whole(HttpResponse *response, size_t *size);
// Queues and releases the reply, which may be NULL. The response's memory must then stay until the
// request ends. Adds the `defaults` that have a value and that it does not set itself.
bool response_send(struct MHD_Connection *mhd, const HttpResponse *response,
                   struct MHD_Response *reply, const HttpParameter *defaults, size_t default_count);
void response_clear_body(HttpResponse *response);
