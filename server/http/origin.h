// Which web pages may call the server from a browser. Safe on any thread.
#pragma once

#include "server/http/http.h"

// Checks a comma-separated list of origins, or "*". NULL is the empty list.
bool origin_check_list(const char *allowed, FacedError *error);
// Whether the list has this origin.
bool origin_listed(const char *allowed, const char *origin);
// Whether the page was served by the address that the request was sent to.
bool origin_is_own(const HttpRequest *request, const char *origin);
