// The whole daemon, in this process, on a loopback port: no request may crash it or get a 500.
//
// An input is a request without its dull parts, "METHOD TARGET", header lines, an empty line and
// the body, with LF for CRLF. The version, the key and the length are added, so that most inputs
// get past them. An input that begins with "!" is sent as it is.
#include "core/base/common.h"
#include "server/api/api.h"
#include "server/base/log.h"
#include "server/base/text.h"
#include "tests/fuzz/fuzz.h"

#include <arpa/inet.h>
#include <ftw.h>
#include <signal.h>
#include <unistd.h>

#define KEY "the-fuzzers-admin-key"
#define CROPS "/v1/collections/c"
#define MATRICES "/v1/collections/m"
#define PGM "P2 3 3 9 1 5 2 8 3 9 4 7 0"
#define FACE(name, matrix) "{\"identity\":\"" name "\",\"matrix\":" matrix "}"

// Inputs change the galleries, and may delete them.
enum { RUNS_BETWEEN_RESETS = 300 };

static const char *const RESET[] = {
    "DELETE " CROPS,
    "DELETE " MATRICES,
    "PUT " CROPS "\n\n{\"input\":\"crop\",\"descriptor\":\"pixels\",\"size\":[8,8]}",
    "PUT " MATRICES "\n\n{\"input\":\"matrix\",\"size\":[2,2],\"metric\":\"euclidean\"}",
    "PATCH " CROPS "?sighting_days=1",
    "POST " CROPS "/identify?source=door\n\n" PGM,
    "POST " CROPS "/faces?identity=a\n\n" PGM,
    "POST " MATRICES "/faces/batch\n\n{\"faces\":[" FACE("a", "[1,2,3,4]") "," FACE(
        "a", "[1,2,3,5]") "," FACE("b", "[[9,2],[0,1]]") "," FACE("b", "[8,3,0,2]") "]}",
};

static const char *const SEEDS[] = {
    "POST " CROPS "/identify?top_k=2\nContent-Type: image/x-portable-graymap\n\n" PGM,
    "POST " CROPS "/verify\n\n--b\r\nContent-Disposition: form-data; name=image\r\n\r\n" PGM
    "\r\n--b\r\nContent-Disposition: form-data; name=identity\r\n\r\na\r\n--b--",
    "POST " MATRICES "/identify\n\n{\"matrix\":\"AACAPwAAAEAAAEBAAACAQA==\",\"top_k\":3}",
    "POST " MATRICES "/train?wait=true\n\n{\"method\":\"glram\",\"dims\":[1,2],\"whiten\":true}",
    "POST " MATRICES "/preview\n\n{\"method\":\"pca\",\"dims\":1}",
    "PATCH " MATRICES "\n\n{\"threshold\":0.5,\"false_match_rate\":0.01,\"auto_train\":false}",
    "PATCH " MATRICES "/identities/a\n\n{\"name\":\"b\",\"merge\":true,\"metadata\":{\"a\":[1]}}",
    "DELETE " MATRICES "/identities/b",
    "GET " MATRICES "/identities?limit=1&cursor=YQ",
    "GET " MATRICES "/faces?identity=a&limit=1&cursor=1",
    "GET " CROPS "/faces/00000000-0000-4000-8000-000000000000/image",
    "GET " CROPS "/model/bases/0",
    "GET " MATRICES "/model",
    "GET " CROPS "/sightings?known=false&since=2020-01-01T00:00:00.5Z&limit=1&cursor=31.1",
    "GET " CROPS "/sightings?format=csv&source=door",
    "GET " CROPS "/sightings/stream?identity=a\nLast-Event-ID: 1",
    "GET " CROPS "/strangers?limit=1",
    "POST " CROPS "/sightings/0/enroll\n\n{\"identity\":\"a\",\"sightings\":[\"0\"]}",
    "POST /v1/keys\n\nrole=enroll&collection=c",
    "GET /v1/audit?limit=2",
    "HEAD /metrics\nOrigin: http://faced\nHost: faced:80",
    "OPTIONS /v1/keys\nOrigin: https://app.example.com\nAccess-Control-Request-Headers: a",
    "!POST " CROPS "/identify HTTP/1.1\r\nAuthorization: Bearer " KEY
    "\r\nTransfer-Encoding: chunked\r\n\r\n1a\r\n" PGM "\r\n0\r\n\r\nGET /readyz HTTP/1.0\r\n\r\n",
};

static char folder[] = "/dev/shm/faced-fuzz-XXXXXX";
static Service *service;
static HttpServer *server;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void stop_daemon(void) {
    service_drain(service);
    http_stop(server);
    service_close(service);
    log_stop();
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

// A made-up receiver would have the daemon call a made-up address.
static bool admit_but_receivers(void *context, HttpRequest *request, HttpResponse *response) {
    if (request->segment_count > 1 && strcmp(request->segments[1], "receivers") == 0)
        request->segment_count = 1;
    return api_handler(service).admit(context, request, response);
}

static void start_daemon(void) {
    FacedError error;
    signal(SIGPIPE, SIG_IGN);
    // libFuzzer's timer must not interrupt the client's calls, which would pass for a finding.
    struct sigaction timer;
    sigaction(SIGALRM, NULL, &timer);
    timer.sa_flags |= SA_RESTART;
    sigaction(SIGALRM, &timer, NULL);
    require(mkdtemp(folder) && log_start(LOG_LEVEL_ERROR, &error));
    ServiceOptions options = {.data = folder,
                              .models = folder,
                              .admin_key = KEY,
                              .max_pixels = 1 << 16,
                              .threads = 1,
                              .erasure_seconds = 600};
    require(service = service_open(&options, &error));
    HttpHandler handler = api_handler(service);
    handler.admit = admit_but_receivers;
    HttpOptions http = {.listen = "127.0.0.1:0",
                        .allowed_origins = "https://app.example.com",
                        .max_body = 2048,
                        .max_buffered = 1 << 20,
                        .max_connections = 16,
                        .request_seconds = 60,
                        .idle_seconds = 60};
    require(server = http_start(&http, &handler, &error));
    atexit(stop_daemon);
}

static void write_request(FILE *stream, FacedBytes input) {
    if (input.size && *input.data == '!') {
        fwrite(input.data + 1, 1, input.size - 1, stream);
        return;
    }
    const uint8_t *end = input.data + input.size, *gap = memmem(input.data, input.size, "\n\n", 2);
    const uint8_t *at = input.data, *body = gap ? gap + 2 : end;
    for (; at < end && *at != '\n'; at++)
        putc(*at, stream);
    fprintf(stream, " HTTP/1.1\r\nAuthorization: Bearer " KEY "\r\nContent-Length: %td",
            end - body);
    for (; at < (gap ? gap : end); at++)
        *at == '\n' ? fputs("\r\n", stream) : putc(*at, stream);
    fputs("\r\n\r\n", stream);
    fwrite(body, 1, (size_t)(end - body), stream);
}

// Gives the status of the first reply, or 0 if there is none.
static int exchange(FacedBytes input) {
    uint16_t port = (uint16_t)strtol(strrchr(http_url(server), ':') + 1, NULL, 10);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int client = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(client, (struct sockaddr *)&address, sizeof address) == 0);
    FILE *stream = fdopen(client, "w");
    write_request(stream, input);
    fflush(stream);
    shutdown(client, SHUT_WR);
    char reply[1024] = {0}, rest[1 << 14];
    recv(client, reply, sizeof reply - 1, MSG_WAITALL);
    while (recv(client, rest, sizeof rest, 0) > 0)
        continue;
    fclose(stream);
    int status = (int)strtol(reply + strlen("HTTP/1.1"), NULL, 10);
    if (status == 500)
        fprintf(stderr, "%s\n", reply);
    return status;
}

static void seed_request(void) {
    for (size_t i = 0; i < FACED_COUNT(RESET); i++)
        add_text_seed(RESET[i]);
    for (size_t i = 0; i < FACED_COUNT(SEEDS); i++)
        add_text_seed(SEEDS[i]);
}

static void run_request(FacedBytes input) {
    static size_t runs;
    if (!server)
        start_daemon();
    if (runs++ % RUNS_BETWEEN_RESETS == 0)
        for (size_t i = 0; i < FACED_COUNT(RESET); i++)
            require(exchange(text_bytes(RESET[i])) / 100 == 2 ||
                    strncmp(RESET[i], "DELETE", 6) == 0);
    require(exchange(input) != 500);
}

const FuzzTarget request_target = {"request", seed_request, run_request};
