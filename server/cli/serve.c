// `faced serve` starts the log, the service and the transport, waits for a signal, and stops them
// in the opposite order.
#include "server/api/api.h"
#include "server/base/log.h"
#include "server/cli/commands.h"
#include "server/config/settings.h"

#include <cblas.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { OTHER_FILES = 128 };      // descriptors for the database, networks, backups and receivers
enum { MAPPED_BYTES = 8 << 20 }; // more than a decoded 1080p frame

static void prepare_process(int threads, sigset_t *stop_signals) {
    umask(077);
    // Each malloc arena keeps tens of megabytes after a large photo. By default a core has eight.
    mallopt(M_ARENA_MAX, threads);
    // Otherwise glibc raises these to 32 and 64 MB, and arenas keep the memory of freed images.
    mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * MAPPED_BYTES);
    // A closed connection or a file size limit then fails one call, and does not end the process.
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    // Threads inherit the mask, so these signals reach only wait_for_signal().
    sigemptyset(stop_signals);
    sigaddset(stop_signals, SIGTERM);
    sigaddset(stop_signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, stop_signals, NULL);
}

// Connections must never use up the descriptors that the database needs.
static void fit_open_files(HttpOptions *http) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    int asked = http->max_connections;
    while (http->max_connections > 1 &&
           (rlim_t)http_max_sockets(http) + OTHER_FILES > files.rlim_cur)
        http->max_connections--;
    if (http->max_connections < asked)
        log_message(LOG_LEVEL_WARNING,
                    "The limit of %llu open files allows only %d connections. Raise it with ulimit "
                    "-n, or lower max_connections.",
                    (unsigned long long)files.rlim_cur, http->max_connections);
}

static void announce(const HttpServer *server, const Settings *settings) {
    const char *kernel = openblas_get_corename();
    log_message(
        LOG_LEVEL_INFO,
        "faced %s serves %s. Threads: %d. Memory for requests: %zu MiB. OpenBLAS kernel: %s.",
        FACED_VERSION, http_url(server), settings->service.threads,
        settings->http.max_buffered >> 20, kernel);
#ifdef __x86_64__
    if (strcasecmp(kernel, "Prescott") == 0 && __builtin_cpu_supports("avx2"))
        log_message(LOG_LEVEL_WARNING, "OpenBLAS does not know this processor and runs slowly. Set "
                                       "OPENBLAS_CORETYPE=Haswell.");
#endif
    printf("faced listening on %s\n", http_url(server));
    fflush(stdout);
}

// Once a second it gives freed memory back to the system, which malloc keeps after a large request.
static void wait_for_signal(Service *service, const sigset_t *stop_signals) {
    int received;
    while ((received = sigtimedwait(stop_signals, NULL, &(struct timespec){1, 0})) < 0) {
        service_tick(service);
        malloc_trim(0);
    }
    log_message(LOG_LEVEL_INFO, "Stopping on %s.", received == SIGINT ? "SIGINT" : "SIGTERM");
}

static bool serve(const Settings *settings, const sigset_t *stop_signals, FacedError *error) {
    Service *service = service_open(&settings->service, error);
    if (!service)
        return false;
    HttpHandler handler = api_handler(service);
    HttpServer *server = http_start(&settings->http, &handler, error);
    bool started = server != NULL;
    if (started) {
        // The client commands find the daemon by this file. It can do without one.
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/" URL_FILE, settings->service.data);
        FILE *file = fopen(path, "we");
        if (file) {
            fprintf(file, "%s\n", http_url(server));
            fclose(file);
        }
        announce(server, settings);
        wait_for_signal(service, stop_signals);
        remove(path);
    }
    service_drain(service);
    http_stop(server);
    service_close(service);
    return started;
}

int command_serve(int argc, char **argv) {
    Settings settings;
    int status = EXIT_SUCCESS;
    if (settings_load(&settings, argc, argv, &status)) {
        sigset_t stop_signals;
        prepare_process(settings.service.threads, &stop_signals);
        fit_open_files(&settings.http);
        FacedError error;
        if (!log_start(settings.log_level, &error) || !serve(&settings, &stop_signals, &error)) {
            log_message(LOG_LEVEL_ERROR, "%s", error.message);
            status = EXIT_FAILURE;
        }
        log_stop();
    }
    settings_free(&settings);
    return status;
}
