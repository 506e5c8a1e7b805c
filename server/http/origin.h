// Which web pages may call the server from a browser. Safe on any thread.
#pragma once

#include "core/base/error.h"

// Checks a comma-separated list of origins, or "*". NULL is the empty list.
bool origin_check_list(const char *allowed, FacedError *error);
// Whether the list has this origin.
bool origin_listed(const char *allowed, const char *origin);
// Whether the page was served by the address that the request was sent to, judging by the headers
// Sec-Fetch-Site, X-Forwarded-Host and Host. Each is NULL if absent.
bool origin_is_own(const char *origin, const char *fetch_site, const char *forwarded_host,
                   const char *host);
