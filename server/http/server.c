// Opens the listening socket, and starts and stops libmicrohttpd.
#include "server/base/text.h"
#include "server/http/exchange.h"
#include "server/http/origin.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    // Holds a request's line and headers. Half of it is one read, which takes in a whole crop.
    // All of it is zeroed after each request, so more would cost time.
    CONNECTION_MEMORY = 32 << 10,
    THREAD_STACK = 1 << 20,
    STOP_SECONDS = 5,
};

static bool cannot_listen(const char *address, const char *reason, FacedError *error) {
    return faced_fail(error, FACED_INVALID, "cannot_listen",
                      "Cannot listen on %s: %s. Set listen to a free HOST:PORT of this machine, "
                      "such as 127.0.0.1:8080.",
                      address, reason);
}

// Takes HOST:PORT, [IPV6]:PORT, or :PORT for every address.
static bool resolve(const char *address, struct addrinfo **found, FacedError *error) {
    const char *colon = strrchr(address, ':');
    int64_t port;
    if (!colon || !text_to_integer(colon + 1, &port) || port < 0 || port > UINT16_MAX)
        return cannot_listen(address, "it does not end with a port from 0 to 65535", error);
    int brackets = *address == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * brackets, address + brackets);
    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    int status = getaddrinfo(*host ? host : NULL, colon + 1, &hints, found);
    return status == 0 || cannot_listen(address, gai_strerror(status), error);
}

// The socket on the first of the host's addresses that can be had, or -1.
static int open_listener(const char *address, FacedError *error) {
    struct addrinfo *found;
    if (!resolve(address, &found, error))
        return -1;
    int listener = -1;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        listener = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (listener >= 0 &&
            setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
            bind(listener, each->ai_addr, each->ai_addrlen) == 0 &&
            listen(listener, SOMAXCONN) == 0)
            break;
        cannot_listen(address, strerror(errno), error);
        if (listener >= 0)
            close(listener);
        listener = -1;
    }
    freeaddrinfo(found);
    return listener;
}

static void write_url(HttpServer *server, int listener) {
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[8] = "";
    getsockname(listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(server->url, sizeof server->url,
             address.ss_family == AF_INET6 ? "%s://[%s]:%s" : "%s://%s:%s",
             server->key ? "https" : "http", host, port);
}

static bool read_pem(const char *path, char **text, FacedError *error) {
    errno = 0;
    FILE *file = fopen(path, "re");
    bool ok = file && getdelim(text, &(size_t){0}, 0, file) > 0;
    if (!ok)
        faced_error_set(error, FACED_INVALID, "invalid_tls", "Cannot read %s for TLS: %s.", path,
                        errno ? strerror(errno) : "it is empty");
    if (file)
        fclose(file);
    return ok;
}

// The target is decoded by url.c, from the copy that exchange_on_target() makes.
static size_t leave_escaped(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    return strlen(text);
}

static bool start_daemon(HttpServer *server, int listener, FacedError *error) {
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listener, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, http_max_sockets(&server->options), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_THREAD_STACK_SIZE, THREAD_STACK, NULL},
        {MHD_OPTION_UNESCAPE_CALLBACK, (intptr_t)leave_escaped, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)exchange_on_connection, server},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)exchange_on_target, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)exchange_on_end, server},
        {server->key ? MHD_OPTION_ARRAY : MHD_OPTION_END, 0, tls},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (server->key ? MHD_USE_TLS : 0);
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, exchange_on_progress, server,
                                      MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!server->daemon && server->key)
        return faced_fail(error, FACED_INVALID, "invalid_tls",
                          "Cannot start TLS with %s and %s. They must be a PEM certificate and its "
                          "own PEM key, without a password.",
                          server->options.tls_certificate, server->options.tls_key);
    return server->daemon || faced_fail(error, FACED_INTERNAL, "cannot_listen",
                                        "Cannot start the HTTP server: %s.", strerror(errno));
}

static bool start(HttpServer *server, FacedError *error) {
    uint64_t seed;
    if (getentropy(&seed, sizeof seed) != 0)
        return faced_fail(error, FACED_INTERNAL, "no_entropy", "Cannot get random numbers: %s.",
                          strerror(errno));
    server->next_id = seed;
    const HttpOptions *options = &server->options;
    if (!origin_check_list(options->allowed_origins, error))
        return false;
    if (!options->tls_certificate != !options->tls_key)
        return faced_fail(error, FACED_INVALID, "invalid_tls",
                          "TLS needs both tls_certificate and tls_key. Set the other one too.");
    if (options->tls_key && (!read_pem(options->tls_certificate, &server->certificate, error) ||
                             !read_pem(options->tls_key, &server->key, error)))
        return false;
    server->connections = connections_new(options->max_connections, error);
    int listener = server->connections ? open_listener(options->listen, error) : -1;
    if (listener < 0)
        return false;
    write_url(server, listener);
    return start_daemon(server, listener, error);
}

HttpServer *http_start(const HttpOptions *options, const HttpHandler *handler, FacedError *error) {
    HttpServer *server = faced_allocate(sizeof *server, error);
    if (!server)
        return NULL;
    *server = (HttpServer){.options = *options,
                           .handler = *handler,
                           .budget = BUDGET_INITIALIZER(options->max_buffered)};
    if (start(server, error))
        return server;
    http_stop(server);
    return NULL;
}

const char *http_url(const HttpServer *server) {
    return server->url;
}

void http_stop(HttpServer *server) {
    if (!server)
        return;
    if (server->daemon) {
        server->stopping = true;
        // Once shut down, the socket refuses new clients, who would otherwise hang in its backlog.
        int listener = MHD_quiesce_daemon(server->daemon);
        shutdown(listener, SHUT_RDWR);
        connections_drain(server->connections, STOP_SECONDS);
        MHD_stop_daemon(server->daemon);
        close(listener);
    }
    connections_free(server->connections);
    free(server->certificate);
    free(server->key);
    free(server);
}
