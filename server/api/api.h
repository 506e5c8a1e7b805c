// The routes of the daemon, as a handler for the transport. Safe on any thread.
#pragma once

#include "server/http/http.h"
#include "server/service/service.h"

// The service must outlive the handler.
HttpHandler api_handler(Service *service);
