// What the parts of the transport share. Nothing outside server/http includes this.
//
//   server.c     listens, starts and stops libmicrohttpd
//   exchange.c   follows a connection through its requests
//   admission.c  decides from the headers whether a request may go on
//   response.c   sends the reply
#pragma once

#include "server/http/http.h"
#include "server/http/url.h"
#include "server/http/watch.h"

#include <microhttpd.h>
#include <netdb.h>
#include <netinet/in.h>

struct HttpServer {
    HttpOptions options;
    HttpHandler handler;
    struct MHD_Daemon *daemon;
    Watch *watch;
    Budget budget;
    atomic_bool stopping;
    atomic_uint_least64_t next_id;
    char *certificate, *key;
    char url[NI_MAXHOST + 32];
};

// One request and its reply.
struct HttpExchange {
    struct MHD_Connection *connection;
    HttpRequest request;
    HttpResponse response; // has a status once the request is refused or handled
    const char *method;    // static, and NULL until the headers have arrived
    const char *origin;    // of a listed page that may read the reply
    char id[17];
    char *target;
    FacedBuffer body;
    double started;
    uint64_t declared; // the Content-Length
    size_t received, sent;
    bool chunked, replied, replied_early, closing;
};

// libmicrohttpd's callbacks. Their context is the HttpServer.
void exchange_on_connection(void *context, struct MHD_Connection *connection, void **client,
                            enum MHD_ConnectionNotificationCode code);
void *exchange_on_target(void *context, const char *target, struct MHD_Connection *connection);
enum MHD_Result exchange_on_progress(void *context, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *data, size_t *size, void **client);
void exchange_on_end(void *context, struct MHD_Connection *connection, void **client,
                     enum MHD_RequestTerminationCode code);

// Fills in the request. If it is not to be handled, also fills the response.
void admission_decide(const HttpServer *server, HttpExchange *exchange, bool has_room,
                      HttpParameter query[URL_MAX_PARAMETERS]);
bool admission_check_size(const HttpServer *server, uint64_t size, FacedError *error);

// Queues the response, whose memory must then stay until the request ends.
bool response_send(HttpExchange *exchange);
void response_clear_body(HttpResponse *response);
