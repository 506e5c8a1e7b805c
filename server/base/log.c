// Lines are put together without printf and written in batches by one thread, since formatting and
// writing a line for each request would otherwise slow the smallest ones.
#include "server/base/log.h"

#include "server/base/clock.h"
#include "server/base/metrics.h"
#include "server/base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { MAX_MESSAGE = 1024, MAX_OVERHEAD = 512, BATCH_SIZE = 1 << 20, STOP_SECONDS = 2 };
static const double BATCH_SECONDS = 0.01;

// Lines gather in one batch while the writer has the other.
static char batches[2][BATCH_SIZE];
static struct {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    pthread_t writer;
    bool running, asleep;
    int filling;
    size_t size;
} queue = {.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
static LogLevel most_detailed = LOG_LEVEL_INFO;

static void write_all(const char *text, size_t size) {
    while (size) {
        ssize_t written = write(STDERR_FILENO, text, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return;
        text += written;
        size -= (size_t)written;
    }
}

static void *write_batches(void *unused) {
    pthread_mutex_lock(&queue.mutex);
    while (queue.running || queue.size) {
        queue.asleep = !queue.size;
        if (queue.asleep) {
            pthread_cond_wait(&queue.changed, &queue.mutex);
            continue;
        }
        const char *batch = batches[queue.filling];
        size_t size = queue.size;
        queue.filling = !queue.filling;
        queue.size = 0;
        pthread_mutex_unlock(&queue.mutex);
        write_all(batch, size);
        pthread_mutex_lock(&queue.mutex);
        if (queue.running)
            clock_wait(&queue.changed, &queue.mutex, clock_seconds() + BATCH_SECONDS);
    }
    pthread_mutex_unlock(&queue.mutex);
    return unused;
}

static void submit(const char *line, const char *end) {
    size_t size = (size_t)(end - line);
    pthread_mutex_lock(&queue.mutex);
    if (!queue.running) {
        write_all(line, size);
    } else if (size > BATCH_SIZE - queue.size) {
        metrics_count(METRIC_LOG_LINES_DROPPED);
    } else {
        memcpy(batches[queue.filling] + queue.size, line, size);
        queue.size += size;
        if (queue.asleep)
            pthread_cond_signal(&queue.changed);
    }
    pthread_mutex_unlock(&queue.mutex);
}

// Writes the time and the level, up to the level's closing quote, and returns their end.
static char *begin_line(char *line, LogLevel level) {
    static const char *const names[] = {"error", "warning", "info"};
    static _Thread_local time_t second;
    static _Thread_local char opening[48];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (now.tv_sec != second) {
        struct tm parts;
        second = now.tv_sec;
        strftime(opening, sizeof opening, "{\"time\":\"%FT%T.", gmtime_r(&second, &parts));
    }
    char *end = text_digits(stpcpy(line, opening), (uint64_t)now.tv_nsec / 1000000, 3);
    return stpcpy(stpcpy(end, "Z\",\"level\":\""), names[level]);
}

void log_message(LogLevel level, const char *format, ...) {
    if (level > most_detailed)
        return;
    char message[MAX_MESSAGE], line[MAX_MESSAGE * TEXT_ESCAPE_GROWTH + MAX_OVERHEAD];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    char *end = stpcpy(begin_line(line, level), "\",\"message\":\"");
    submit(line, stpcpy(text_escape_json(end, text_bytes(message)), "\"}\n"));
}

static char *add_word(char *end, const char *opening, const char *word) {
    return mempcpy(stpcpy(end, opening), word, strnlen(word, MAX_MESSAGE / 4));
}

void log_request(const LogRequest *request) {
    LogLevel level = request->status >= 500 ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO;
    if (level > most_detailed)
        return;
    char line[MAX_MESSAGE + MAX_OVERHEAD];
    uint64_t microseconds = (uint64_t)(request->seconds * 1e6);
    char *end = add_word(begin_line(line, level), "\",\"id\":\"", request->id);
    end = add_word(end, "\",\"client\":\"", request->client);
    end = add_word(end, "\",\"method\":\"", request->method);
    end = add_word(end, "\",\"route\":\"", request->route);
    end = text_digits(stpcpy(end, "\",\"status\":"), (uint64_t)request->status, 1);
    end = text_digits(stpcpy(end, ",\"ms\":"), microseconds / 1000, 1);
    end = text_digits(stpcpy(end, "."), microseconds % 1000, 3);
    end = text_digits(stpcpy(end, ",\"received\":"), request->received, 1);
    end = text_digits(stpcpy(end, ",\"sent\":"), request->sent, 1);
    submit(line, stpcpy(end, "}\n"));
}

bool log_start(LogLevel level, FacedError *error) {
    most_detailed = level;
    queue.running = true;
    int status = pthread_create(&queue.writer, NULL, write_batches, NULL);
    if (status == 0)
        return true;
    queue.running = false;
    return faced_fail(error, FACED_UNAVAILABLE, "no_thread", "Cannot start the log's thread: %s.",
                      strerror(status));
}

void log_stop(void) {
    pthread_mutex_lock(&queue.mutex);
    bool was_running = queue.running;
    queue.running = false;
    pthread_cond_signal(&queue.changed);
    pthread_mutex_unlock(&queue.mutex);
    // A pipe that nobody reads must not keep the program from ending.
    if (was_running)
        pthread_timedjoin_np(queue.writer, NULL,
                             &(struct timespec){.tv_sec = time(NULL) + STOP_SECONDS});
}
