// Hands a response to libmicrohttpd. Only for exchange.c; handlers use http.h.
#pragma once

#include "server/http/http.h"

#include <microhttpd.h>

// Queues the response, whose memory must then stay until the request ends. Adds the `defaults`
// that have a value and that it does not set itself. `size` is that of its body.
bool response_send(struct MHD_Connection *mhd, HttpResponse *response,
                   const HttpParameter *defaults, size_t default_count, size_t *size);
void response_clear_body(HttpResponse *response);
