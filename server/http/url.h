// Percent-encoded paths, queries and forms. Each is decoded in place, and what comes out points
// into it. Safe on any thread.
#pragma once

#include "server/http/http.h"

enum { URL_MAX_PARAMETERS = 100 };

// Splits "a=1&b=2". A name alone has the value "".
bool url_parse_query(char *query, HttpParameter parameters[URL_MAX_PARAMETERS], size_t *count,
                     FacedError *error);
// Fills the request's segments and query from what follows the method in the request line.
bool url_parse_target(char *target, HttpParameter parameters[URL_MAX_PARAMETERS],
                      HttpRequest *request, FacedError *error);
