// What server.c, which starts and stops libmicrohttpd, shares with exchange.c, which follows each
// connection through its requests. Nothing else includes this.
#pragma once

#include "server/http/connections.h"
#include "server/http/http.h"

#include <microhttpd.h>
#include <netdb.h>

struct HttpServer {
    HttpOptions options;
    HttpHandler handler;
    struct MHD_Daemon *daemon;
    Connections *connections;
    Budget budget;
    atomic_bool stopping;
    atomic_uint_least64_t next_id; // seeds each request's id
    char *certificate, *key;       // PEM text, or NULL without TLS
    char url[NI_MAXHOST + 32];
};

// libmicrohttpd's callbacks, in the order in which it calls them. Their context is the HttpServer.
void exchange_on_connection(void *context, struct MHD_Connection *mhd, void **client,
                            enum MHD_ConnectionNotificationCode code);
void *exchange_on_target(void *context, const char *target, struct MHD_Connection *mhd);
enum MHD_Result exchange_on_progress(void *context, struct MHD_Connection *mhd, const char *path,
                                     const char *method, const char *version, const char *data,
                                     size_t *size, void **client);
void exchange_on_end(void *context, struct MHD_Connection *mhd, void **client,
                     enum MHD_RequestTerminationCode code);
