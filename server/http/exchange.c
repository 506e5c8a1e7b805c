// libmicrohttpd reports a request in steps: its target, its headers, each piece of its body, the
// body's end, and its own end. A reply can be queued after the headers, which closes the
// connection, or after the body, but not in between.
#include "server/http/exchange.h"

#include "core/base/common.h"
#include "core/base/random.h"
#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/base/text.h"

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
};

// A connection, with room for one request at a time.
typedef struct {
    WatchMember member;
    BudgetShare memory;
    bool has_room;
    char address[INET6_ADDRSTRLEN];
    HttpExchange exchange; // in use while it has a connection
    HttpParameter query[URL_MAX_PARAMETERS];
    max_align_t state[];
} Client;

static Client *open_client(HttpServer *server, struct MHD_Connection *connection) {
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    Client *client = calloc(1, sizeof *client + server->handler.state_size);
    if (!client) {
        shutdown(socket, SHUT_RDWR);
        return NULL;
    }
    getnameinfo(
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        sizeof(struct sockaddr_in6), client->address, sizeof client->address, NULL, 0,
        NI_NUMERICHOST);
    client->memory.budget = &server->budget;
    client->has_room = watch_join(server->watch, &client->member, socket, &client->memory,
                                  clock_seconds() + server->options.request_seconds);
    return client;
}

static void release_body(HttpExchange *exchange) {
    faced_buffer_free(&exchange->body);
    exchange->request.body = (FacedBytes){0};
    if (exchange->request.memory)
        budget_release(exchange->request.memory);
}

static void clear_exchange(HttpExchange *exchange) {
    release_body(exchange);
    response_clear_body(&exchange->response);
    free(exchange->target);
    *exchange = (HttpExchange){0};
}

void exchange_on_connection(void *context, struct MHD_Connection *connection, void **client,
                            enum MHD_ConnectionNotificationCode code) {
    HttpServer *server = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *client = open_client(server, connection);
    } else if (*client) {
        Client *closed = *client;
        watch_leave(server->watch, &closed->member);
        clear_exchange(&closed->exchange);
        free(closed);
    }
}

// The generator maps counters to ids one to one, so no id repeats within a run.
static void write_id(HttpServer *server, char id[17]) {
    uint64_t bits = faced_random_next(&(FacedRandom){server->next_id++});
    for (int i = 0; i < 16; i++, bits >>= 4)
        id[i] = "0123456789abcdef"[bits & 15];
    id[16] = 0;
}

void *exchange_on_target(void *context, const char *target, struct MHD_Connection *connection) {
    HttpServer *server = context;
    Client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!client)
        return NULL;
    HttpExchange *exchange = &client->exchange;
    exchange->connection = connection;
    exchange->started = clock_seconds();
    exchange->target = strdup(target ? target : "");
    write_id(server, exchange->id);
    exchange->request =
        (HttpRequest){.id = exchange->id,
                      .client = client->address,
                      .deadline = exchange->started + server->options.request_seconds,
                      .state = memset(client->state, 0, server->handler.state_size),
                      .memory = &client->memory,
                      .exchange = exchange};
    client->memory.owner = 0;
    client->memory.deadline = exchange->request.deadline;
    watch_move(&client->member, PHASE_WAITING, exchange->started, exchange->request.deadline);
    return client;
}

static bool reply(HttpServer *server, Client *client) {
    HttpExchange *exchange = &client->exchange;
    exchange->closing |= server->stopping;
    if (!response_send(exchange))
        return false;
    double now = clock_seconds(), seconds = (double)exchange->sent / MIN_REPLY_BYTES_PER_SECOND;
    return watch_move(&client->member, PHASE_TRANSFERRING, now,
                      now + server->options.request_seconds + seconds);
}

static const char *known_method(const char *method) {
    static const char *const methods[] = {"POST",   "GET",  "PUT",     "PATCH",
                                          "DELETE", "HEAD", "OPTIONS", NULL};
    int index;
    return text_to_choice(method, methods, &index) ? methods[index] : "OTHER";
}

static bool on_headers(HttpServer *server, Client *client, const char *method) {
    HttpExchange *exchange = &client->exchange;
    HttpRequest *request = &exchange->request;
    exchange->method = known_method(method);
    request->method = strcmp(method, "HEAD") == 0 ? "GET" : exchange->method;
    admission_decide(server, exchange, client->has_room, client->query);
    if (!exchange->response.status)
        return watch_move(&client->member, PHASE_TRANSFERRING, exchange->started,
                          request->deadline);
    exchange->replied_early = exchange->closing || exchange->chunked ||
                              exchange->declared > MAX_SKIPPED_BODY ||
                              http_header(request, "Expect");
    exchange->closing = exchange->replied_early;
    return !exchange->replied_early || reply(server, client);
}

// Memory is taken as bytes arrive, not as they are promised, so a silent client holds none.
static bool keep(HttpServer *server, HttpExchange *exchange, FacedBytes piece, FacedError *error) {
    size_t first = exchange->body.data ? 0 : FACED_MIN(exchange->declared, BUDGET_FREE_BYTES);
    return admission_check_size(server, exchange->received, error) &&
           budget_charge(exchange->request.memory, piece.size, error) &&
           faced_buffer_reserve(&exchange->body, first, error) &&
           faced_buffer_append(&exchange->body, piece.data, piece.size, error);
}

static bool on_piece(HttpServer *server, HttpExchange *exchange, FacedBytes piece) {
    exchange->received += piece.size;
    FacedError error;
    if (!exchange->response.status && !keep(server, exchange, piece, &error)) {
        release_body(exchange);
        http_reply_error(&exchange->response, &error);
    }
    return exchange->received <= server->options.max_body + MAX_DISCARDED;
}

static bool on_whole_request(HttpServer *server, Client *client) {
    HttpExchange *exchange = &client->exchange;
    if (!exchange->response.status) {
        if (!watch_move(&client->member, PHASE_WORKING, exchange->started, INFINITY))
            return false;
        exchange->request.body = faced_buffer_bytes(&exchange->body);
        server->handler.handle(server->handler.context, &exchange->request, &exchange->response);
        release_body(exchange);
    }
    return reply(server, client);
}

enum MHD_Result exchange_on_progress(void *context, struct MHD_Connection *connection,
                                     const char *path, const char *method, const char *version,
                                     const char *data, size_t *size, void **client) {
    (void)connection, (void)path, (void)version;
    Client *current = *client;
    FacedBytes piece = {(const uint8_t *)data, *size};
    *size = 0;
    bool ok = current && (!current->exchange.method ? on_headers(context, current, method)
                          : piece.size              ? on_piece(context, &current->exchange, piece)
                                                    : on_whole_request(context, current));
    return ok ? MHD_YES : MHD_NO;
}

static int status_to_log(const HttpExchange *exchange, double now) {
    int status = exchange->response.status;
    if (!status)
        return now >= exchange->request.deadline ? MHD_HTTP_REQUEST_TIMEOUT : STATUS_CLIENT_LEFT;
    // Work that was stopped for want of a client is no sign of overload.
    bool stopped = status == MHD_HTTP_SERVICE_UNAVAILABLE && exchange->request.memory->abandoned;
    return stopped ? STATUS_CLIENT_LEFT : status;
}

static void record(const HttpExchange *exchange, double now) {
    LogRequest line = {.id = exchange->id,
                       .client = exchange->request.client,
                       .method = exchange->method ? exchange->method : "OTHER",
                       .route = exchange->response.route ? exchange->response.route : "none",
                       .status = status_to_log(exchange, now),
                       .seconds = now - exchange->started,
                       .received = exchange->received,
                       .sent = exchange->sent};
    metrics_request(line.route, line.status, line.seconds);
    log_request(&line);
}

// Closing a socket with unread bytes resets it, and a client that sends all before it reads would
// lose the reply. This ends when the client closes, or when the watch does.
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

void exchange_on_end(void *context, struct MHD_Connection *connection, void **client,
                     enum MHD_RequestTerminationCode code) {
    (void)connection;
    const HttpServer *server = context;
    Client *current = *client;
    if (!current || !current->exchange.connection)
        return;
    HttpExchange *exchange = &current->exchange;
    double now = clock_seconds();
    bool linger = exchange->replied_early && code == MHD_REQUEST_TERMINATED_COMPLETED_OK;
    double deadline = linger ? exchange->request.deadline : now + server->options.idle_seconds;
    record(exchange, now);
    clear_exchange(exchange);
    if (watch_move(&current->member, PHASE_WAITING, now, deadline) && linger) {
        shutdown(current->member.socket, SHUT_WR);
        discard_input(current->member.socket, server->options.max_body + MAX_DISCARDED);
    }
}
