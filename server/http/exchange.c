// An exchange is one request and its reply. libmicrohttpd reports it in steps: its target, its
// headers, each piece of its body, the body's end, and its own end. A reply can be queued after the
// headers, which closes the connection, or after the body, but not in between.
#include "server/http/exchange.h"

#include "core/base/common.h"
#include "core/base/random.h"
#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/base/text.h"
#include "server/http/origin.h"
#include "server/http/response.h"
#include "server/http/url.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>

enum {
    // A refused body up to this size is read and dropped, which keeps the connection.
    MAX_SKIPPED_BODY = 64 << 10,
    // How much is dropped beyond max_body, so that a client still sending gets to read its refusal.
    MAX_DISCARDED = 256 << 20,
    MIN_REPLY_BYTES_PER_SECOND = 64 << 10,
    STATUS_CLIENT_LEFT = 499,
    CHUNK_BYTES = 16 << 10,
};

struct HttpExchange {
    struct MHD_Connection *mhd; // NULL between requests
    HttpRequest request;
    HttpResponse response; // has a status once the request is refused or handled
    const char *method;    // static, and NULL until the headers have arrived
    const char *origin;    // of a listed page that may read the reply
    char id[17];
    char *target; // the path and query, which the request's strings point into
    FacedBuffer body;
    double started;
    uint64_t declared; // the Content-Length
    size_t received, sent;
    size_t piece_sent; // of the response's body, if it comes in pieces
    HttpStep step;     // that gave that piece
    bool chunked, replied_early, closing;
};

// A connection, with room for one request at a time.
typedef struct {
    Connection connection;
    const HttpServer *server;
    bool has_room; // false if it came when every place was taken
    char address[INET6_ADDRSTRLEN];
    HttpExchange exchange;
    HttpParameter query[URL_MAX_PARAMETERS];
    max_align_t state[]; // the handler's
} Client;

// The headers that say where a body ends.
typedef struct {
    const char *length, *encoding;
    bool ambiguous;
} Framing;

const char *http_header(const HttpRequest *request, const char *name) {
    return MHD_lookup_connection_value(request->exchange->mhd, MHD_HEADER_KIND, name);
}

static void release_body(Client *client) {
    faced_buffer_free(&client->exchange.body);
    budget_release(&client->connection.memory);
}

static void clear_exchange(Client *client) {
    release_body(client);
    response_clear_body(&client->exchange.response);
    free(client->exchange.target);
    client->exchange = (HttpExchange){0};
}

static Client *open_client(HttpServer *server, struct MHD_Connection *mhd) {
    int socket = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    Client *client = calloc(1, sizeof *client + server->handler.state_size);
    if (!client) {
        shutdown(socket, SHUT_RDWR);
        return NULL;
    }
    getnameinfo(MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
                sizeof(struct sockaddr_in6), client->address, sizeof client->address, NULL, 0,
                NI_NUMERICHOST);
    client->has_room = connections_add(server->connections, &client->connection, socket,
                                       clock_seconds() + server->options.request_seconds);
    client->server = server;
    client->connection.memory.budget = &server->budget;
    return client;
}

void exchange_on_connection(void *context, struct MHD_Connection *mhd, void **client,
                            enum MHD_ConnectionNotificationCode code) {
    HttpServer *server = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *client = open_client(server, mhd);
    } else if (*client) {
        Client *closed = *client;
        connections_remove(server->connections, &closed->connection);
        clear_exchange(closed);
        free(closed);
    }
}

void *exchange_on_target(void *context, const char *target, struct MHD_Connection *mhd) {
    HttpServer *server = context;
    Client *client =
        MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!client)
        return NULL;
    HttpExchange *exchange = &client->exchange;
    exchange->mhd = mhd;
    exchange->started = clock_seconds();
    exchange->target = strdup(target ? target : "");
    // The generator maps counters to ids one to one, so no id repeats within a run.
    uint64_t bits = faced_random_next(&(FacedRandom){server->next_id++});
    for (int i = 0; i < 16; i++, bits >>= 4)
        exchange->id[i] = "0123456789abcdef"[bits & 15];
    double deadline = exchange->started + server->options.request_seconds;
    exchange->request = (HttpRequest){.body = &exchange->body,
                                      .client = client->address,
                                      .secure = server->options.tls_key,
                                      .deadline = deadline,
                                      .state = memset(client->state, 0, server->handler.state_size),
                                      .memory = &client->connection.memory,
                                      .exchange = exchange};
    client->connection.memory.owner = 0;
    client->connection.memory.deadline = deadline;
    connection_set_phase(&client->connection, PHASE_WAITING, exchange->started, deadline);
    return client;
}

// Gives the client the time to take so many bytes.
static bool begin_sending(Client *client, size_t bytes) {
    const double now = clock_seconds(), seconds = (double)bytes / MIN_REPLY_BYTES_PER_SECOND;
    return connection_set_phase(&client->connection, PHASE_TRANSFERRING, now,
                                now + client->server->options.request_seconds + seconds);
}

// libmicrohttpd asks for more once it has sent the last, on the connection's own thread.
static ssize_t next_chunk(void *context, uint64_t position, char *chunk, size_t room) {
    (void)position;
    Client *client = context;
    HttpExchange *exchange = &client->exchange;
    FacedBuffer *piece = &exchange->response.body;
    while (exchange->piece_sent == piece->size) {
        if (exchange->step == HTTP_LAST)
            return MHD_CONTENT_READER_END_OF_STREAM;
        // While there is nothing to send, no failed write shows that the client has left.
        struct pollfd peer = {.fd = client->connection.socket, .events = POLLRDHUP};
        if ((!piece->size && poll(&peer, 1, 0) > 0) ||
            !connection_set_phase(&client->connection, PHASE_TRANSFERRING, clock_seconds(),
                                  INFINITY))
            return MHD_CONTENT_READER_END_WITH_ERROR;
        piece->size = exchange->piece_sent = 0;
        if ((exchange->step = exchange->response.produce(client->state, piece)) == HTTP_BROKEN)
            return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    const size_t size = FACED_MIN(room, piece->size - exchange->piece_sent);
    memcpy(chunk, piece->data + exchange->piece_sent, size);
    exchange->piece_sent += size;
    exchange->sent += size;
    return begin_sending(client, size) ? (ssize_t)size : MHD_CONTENT_READER_END_WITH_ERROR;
}

static bool reply(HttpServer *server, Client *client) {
    HttpExchange *exchange = &client->exchange;
    HttpResponse *response = &exchange->response;
    const HttpParameter defaults[] = {
        {"Content-Type", response->content_type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"X-Request-Id", exchange->id},
        {"Connection", exchange->closing || server->stopping ? "close" : NULL},
        {"WWW-Authenticate", response->status == MHD_HTTP_UNAUTHORIZED ? "Bearer" : NULL},
        {"Retry-After", response->status == MHD_HTTP_SERVICE_UNAVAILABLE ? "1" : NULL},
        {"Access-Control-Allow-Origin", exchange->origin},
        {"Access-Control-Expose-Headers", exchange->origin ? "X-Request-Id, Retry-After" : NULL},
        {"Vary", exchange->origin ? "Origin" : NULL},
    };
    struct MHD_Response *queued =
        response->produce ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CHUNK_BYTES,
                                                              next_chunk, client, NULL)
                          : response_whole(response, &exchange->sent);
    return response_send(exchange->mhd, response, queued, defaults, FACED_COUNT(defaults)) &&
           begin_sending(client, exchange->sent);
}

static enum MHD_Result note_framing(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value) {
    (void)kind;
    Framing *framing = context;
    if (strcasecmp(name, "Content-Length") == 0) {
        framing->ambiguous |= framing->length && strcmp(framing->length, value) != 0;
        framing->length = value;
    } else if (strcasecmp(name, "Transfer-Encoding") == 0) {
        framing->ambiguous |= framing->encoding || strcasecmp(value, "chunked") != 0;
        framing->encoding = value;
    }
    return MHD_YES;
}

// After any of these refusals the connection is closed.
static bool check_connection(const HttpServer *server, Client *client, FacedError *error) {
    HttpExchange *exchange = &client->exchange;
    Framing framing = {0};
    MHD_get_connection_values(exchange->mhd, MHD_HEADER_KIND, note_framing, &framing);
    exchange->chunked = framing.encoding != NULL;
    exchange->declared = framing.length ? strtoull(framing.length, NULL, 10) : 0;
    // If a proxy found another end to the body than we do, a request could be smuggled inside it.
    if (framing.ambiguous || (framing.length && framing.encoding))
        return faced_fail(error, FACED_INVALID, "invalid_framing",
                          "The body's length is unclear. Send either one Content-Length or "
                          "Transfer-Encoding: chunked.");
    if (!client->has_room)
        return faced_fail(error, FACED_UNAVAILABLE, "overloaded",
                          "All %d connections that max_connections allows are busy. Try again "
                          "shortly.",
                          server->options.max_connections);
    return !server->stopping || faced_fail(error, FACED_UNAVAILABLE, "stopping",
                                           "The server is stopping. Try again shortly.");
}

static bool check_size(const HttpServer *server, uint64_t size, FacedError *error) {
    return size <= server->options.max_body ||
           faced_fail(error, FACED_TOO_LARGE, "body_too_large",
                      "The body is larger than the limit of %zu bytes. Send a smaller image or "
                      "batch, or raise max_body.",
                      server->options.max_body);
}

// Fills in the request from its line and headers. False, with an error, if the transport refuses
// it. A preflight request, or one that the handler does not admit, gets its response here.
static bool admit(const HttpServer *server, Client *client, FacedError *error) {
    HttpExchange *exchange = &client->exchange;
    HttpRequest *request = &exchange->request;
    HttpResponse *response = &exchange->response;
    const char *origin = http_header(request, "Origin");
    if (origin && origin_listed(server->options.allowed_origins, origin))
        exchange->origin = origin;
    exchange->closing = !check_connection(server, client, error);
    if (exchange->closing)
        return false;
    if (origin && !exchange->origin &&
        !origin_is_own(origin, http_header(request, "Sec-Fetch-Site"),
                       http_header(request, "X-Forwarded-Host"), http_header(request, "Host")))
        return faced_fail(error, FACED_FORBIDDEN, "origin_not_allowed",
                          "Pages from this origin may not call the server. Add it to "
                          "allowed_origins.");
    if (!exchange->target)
        return faced_out_of_memory(error);
    if (!url_parse_target(exchange->target, client->query, request, error))
        return false;
    request->content_type = http_header(request, "Content-Type");

    if (exchange->origin && strcmp(exchange->method, "OPTIONS") == 0) {
        const char *asked = http_header(request, "Access-Control-Request-Headers");
        *response = (HttpResponse){.status = MHD_HTTP_NO_CONTENT, .route = "preflight"};
        http_add_header(response, "Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE");
        http_add_header(response, "Access-Control-Max-Age", "600");
        if (asked && *asked)
            http_add_header(response, "Access-Control-Allow-Headers", asked);
        return true;
    }
    if (!server->handler.admit(server->handler.context, request, response))
        return true;
    const char *encoding = http_header(request, "Content-Encoding");
    if (!check_size(server, exchange->declared, error))
        return false;
    if (encoding && (strcasestr(encoding, "zip") || strcasecmp(encoding, "deflate") == 0 ||
                     strcasecmp(encoding, "br") == 0 || strcasecmp(encoding, "zstd") == 0))
        return faced_fail(error, FACED_UNSUPPORTED, "unsupported_encoding",
                          "The body is compressed. Send it without a Content-Encoding.");
    return true;
}

static bool on_headers(HttpServer *server, Client *client, const char *method) {
    // Only these reach the log, which must hold no text of a client's.
    static const char *const methods[] = {"POST",   "GET",  "PUT",     "PATCH",
                                          "DELETE", "HEAD", "OPTIONS", NULL};
    HttpExchange *exchange = &client->exchange;
    HttpRequest *request = &exchange->request;
    int known;
    exchange->method = text_to_choice(method, methods, &known) ? methods[known] : "OTHER";
    request->method = strcmp(method, "HEAD") == 0 ? "GET" : exchange->method;
    FacedError error;
    if (!admit(server, client, &error))
        http_reply_error(&exchange->response, &error);
    if (!exchange->response.status)
        return connection_set_phase(&client->connection, PHASE_TRANSFERRING, exchange->started,
                                    request->deadline);
    exchange->replied_early = exchange->closing || exchange->chunked ||
                              exchange->declared > MAX_SKIPPED_BODY ||
                              http_header(request, "Expect");
    exchange->closing = exchange->replied_early;
    return !exchange->replied_early || reply(server, client);
}

// Memory is charged as bytes arrive, not as they are declared, so a silent client holds none.
static bool on_piece(HttpServer *server, Client *client, FacedBytes piece) {
    HttpExchange *exchange = &client->exchange;
    FacedBuffer *body = &exchange->body;
    exchange->received += piece.size;
    if (exchange->response.status)
        return exchange->received <= server->options.max_body + MAX_DISCARDED;
    // A small body gets all its room at once.
    size_t expected = body->data ? 0 : FACED_MIN(exchange->declared, BUDGET_FREE_BYTES);
    FacedError error;
    if (check_size(server, exchange->received, &error) &&
        budget_charge(&client->connection.memory, piece.size, &error) &&
        faced_buffer_reserve(body, FACED_MAX(expected, piece.size) + 1, &error)) {
        *(uint8_t *)mempcpy(body->data + body->size, piece.data, piece.size) = 0;
        body->size += piece.size;
    } else {
        release_body(client);
        http_reply_error(&exchange->response, &error);
    }
    return true;
}

static bool on_whole_request(HttpServer *server, Client *client) {
    HttpExchange *exchange = &client->exchange;
    if (!exchange->response.status) {
        if (!connection_set_phase(&client->connection, PHASE_WORKING, exchange->started, INFINITY))
            return false;
        server->handler.handle(server->handler.context, &exchange->request, &exchange->response);
        release_body(client);
    }
    return reply(server, client);
}

// A step that returns false makes libmicrohttpd drop the connection.
enum MHD_Result exchange_on_progress(void *context, struct MHD_Connection *mhd, const char *path,
                                     const char *method, const char *version, const char *data,
                                     size_t *size, void **client) {
    (void)mhd, (void)path, (void)version;
    Client *current = *client;
    FacedBytes piece = {(const uint8_t *)data, *size};
    *size = 0;
    bool ok = current && (!current->exchange.method ? on_headers(context, current, method)
                          : piece.size              ? on_piece(context, current, piece)
                                                    : on_whole_request(context, current));
    return ok ? MHD_YES : MHD_NO;
}

static void record(const Client *client, double now) {
    const HttpExchange *exchange = &client->exchange;
    int status = exchange->response.status;
    if (!status)
        status = now >= exchange->request.deadline ? MHD_HTTP_REQUEST_TIMEOUT : STATUS_CLIENT_LEFT;
    // Work that was stopped because its client left is no sign of overload.
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE && client->connection.memory.abandoned)
        status = STATUS_CLIENT_LEFT;
    LogRequest line = {.id = exchange->id,
                       .client = client->address,
                       .method = exchange->method ? exchange->method : "OTHER",
                       .route = exchange->response.route ? exchange->response.route : "none",
                       .status = status,
                       .seconds = now - exchange->started,
                       .received = exchange->received,
                       .sent = exchange->sent};
    metrics_request(line.route, line.status, line.seconds);
    log_request(&line);
}

// Closing a socket with unread bytes resets it, and a client that sends all before it reads would
// lose the reply. This ends when the client closes, or at the deadline.
static void discard_input(int socket, size_t limit) {
    struct pollfd readable = {.fd = socket, .events = POLLIN};
    char bytes[16 << 10];
    for (size_t total = 0; total < limit && poll(&readable, 1, -1) > 0;) {
        ssize_t size = recv(socket, bytes, sizeof bytes, 0);
        if (size == 0 || (size < 0 && errno != EAGAIN))
            return;
        total += (size_t)FACED_MAX(size, 0);
    }
}

void exchange_on_end(void *context, struct MHD_Connection *mhd, void **client,
                     enum MHD_RequestTerminationCode code) {
    (void)mhd;
    const HttpServer *server = context;
    Client *current = *client;
    if (!current || !current->exchange.mhd)
        return;
    HttpExchange *exchange = &current->exchange;
    double now = clock_seconds();
    bool linger = exchange->replied_early && code == MHD_REQUEST_TERMINATED_COMPLETED_OK;
    double deadline = linger ? exchange->request.deadline : now + server->options.idle_seconds;
    record(current, now);
    clear_exchange(current);
    if (connection_set_phase(&current->connection, PHASE_WAITING, now, deadline) && linger) {
        shutdown(current->connection.socket, SHUT_WR);
        discard_input(current->connection.socket, server->options.max_body + MAX_DISCARDED);
    }
}
