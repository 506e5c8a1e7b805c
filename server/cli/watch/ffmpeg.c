// Runs the ffmpeg program, which turns any video into a row of JPEG files at a steady rate.
// Other users can read a command line, so a URL reaches it as a playlist on its standard input.
#include "server/base/clock.h"
#include "server/cli/watch/readers.h"
#include "server/cli/watch/splitter.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// ffmpeg studies a stream for some seconds before its first frame.
enum { STUDY_SECONDS = 10, MAX_WORDS = 40 };

typedef struct {
    const Reading *reading;
    pid_t process;
    int frames[2], log[2]; // pipes
    Splitter splitter;
    size_t count;
    double duration, deadline;
    char line[3 * SOURCE_SIZE], complaint[240]; // since the last frame
    size_t line_size;
    bool refused, lasts; // the password is wrong; the URL is
    FacedError *error;
} Run;

static bool cannot_run(FacedError *error, int number) {
    if (number == ENOENT)
        return faced_fail(
            error, FACED_UNSUPPORTED, "no_ffmpeg",
            "Videos, webcams and RTSP need the ffmpeg program, which is not in the PATH. "
            "Install it (apt install ffmpeg), or use the camera's MJPEG or snapshot URL.");
    return faced_fail(error, FACED_INTERNAL, "no_ffmpeg", "Cannot run ffmpeg: %s.",
                      strerror(number));
}

static bool write_playlist(const Source *source, int file, FacedError *error) {
    char *url = source_whole_url(source);
    if (!url)
        return faced_out_of_memory(error);
    bool ok = dprintf(file, "ffconcat version 1.0\nfile ") > 0;
    for (const char *next = url; ok && *next; next++)
        ok = dprintf(file, *next == '\'' || *next == '\\' ? "\\%c" : "%c", *next) > 0;
    // Over UDP, lost packets smear the picture.
    if (ok && strncmp(url, "rtsp", 4) == 0)
        ok = dprintf(file, "\noption rtsp_flags prefer_tcp") > 0;
    free(url);
    return (ok && dprintf(file, "\n") > 0 && lseek(file, 0, SEEK_SET) == 0) ||
           cannot_run(error, errno);
}

static const char **add_words(const char **end, const char *const *words) {
    while (*words)
        *end++ = *words++;
    return end;
}
#define ADD(...) (end = add_words(end, (const char *[]){__VA_ARGS__, NULL}))

static int spawn(Run *run, int input) {
    const Source *source = run->reading->source;
    char path[SOURCE_SIZE + 8], filter[40];
    snprintf(path, sizeof path, "file:%s", source->address);
    snprintf(filter, sizeof filter, "fps=%g", run->reading->fps);
    const char *words[MAX_WORDS] = {0}, **end = words;
    ADD("ffmpeg", "-nostdin", "-hide_banner", "-nostats", "-loglevel", "level+info");
    if (source->kind == SOURCE_HTTP) // where video comes in bursts of several seconds
        ADD("-re");
    if (source->kind == SOURCE_FILE)
        ADD("-i", path);
    else if (source->kind == SOURCE_WEBCAM)
        ADD("-f", "v4l2", "-i", source->address);
    else
        ADD("-f", "concat", "-safe", "0", "-protocol_whitelist",
            "pipe,rtp,udp,tcp,tls,http,https,crypto,rtmp,rtmps,srt", "-i", "pipe:0");
    ADD("-map", "0:v:0", "-vf", filter, "-pix_fmt", "yuvj420p", "-c:v", "mjpeg", "-q:v", "3",
        "-threads", "1", "-flush_packets", "1", "-f", "image2pipe", "pipe:1");

    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    // In a group of its own, it does not get the terminal's Ctrl-C, which would look like a
    // failure.
    const int failure =
        posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP) ||
                posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO) ||
                posix_spawn_file_actions_adddup2(&files, run->frames[1], STDOUT_FILENO) ||
                posix_spawn_file_actions_adddup2(&files, run->log[1], STDERR_FILENO)
            ? ENOMEM
            : posix_spawnp(&run->process, *words, &files, &attributes, (char **)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

static bool start(Run *run) {
    const Source *source = run->reading->source;
    const bool is_url = source->kind == SOURCE_HTTP || source->kind == SOURCE_STREAM;
    const int input = memfd_create("playlist", MFD_CLOEXEC);
    bool ok =
        (input >= 0 && pipe2(run->frames, O_CLOEXEC) == 0 && pipe2(run->log, O_CLOEXEC) == 0) ||
        cannot_run(run->error, errno);
    ok = ok && (!is_url || write_playlist(source, input, run->error));
    const int failure = ok ? spawn(run, input) : 0;
    close(input);
    close(run->frames[1]);
    close(run->log[1]);
    return ok && (!failure || cannot_run(run->error, failure));
}

static void read_line(Run *run) {
    const char *length = strstr(run->line, "[info]   Duration: ");
    struct tm parts = {0};
    if (length && !run->duration && (length = strptime(length, "[info] Duration: %T", &parts)))
        run->duration =
            parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec + strtod(length, NULL);
    char *level = strstr(run->line, "[error] ");
    level = level ? level : strstr(run->line, "[fatal] ");
    if (!level)
        return;
    run->refused |= strstr(level, "401 Unauthorized") || strstr(level, "403 Forbidden");
    const bool lasts = strstr(level, "404 ") || strstr(level, "not on whitelist");
    run->lasts |= lasts;
    // The first complaint is the cause, but for a status of HTTP, which ffmpeg gives last.
    if (!*run->complaint || lasts) {
        level += strlen("[error] ");
        source_hide(run->reading->source, level);
        snprintf(run->complaint, sizeof run->complaint, "%s", level);
    }
}

// False at its end.
static bool read_log(Run *run) {
    char text[4096];
    const ssize_t size = read(run->log[0], text, sizeof text);
    for (ssize_t i = 0; i < size; i++)
        if (text[i] == '\n') {
            run->line[run->line_size] = '\0';
            run->line_size = 0;
            read_line(run);
        } else if (run->line_size + 1 < sizeof run->line) {
            run->line[run->line_size++] = text[i];
        }
    return size > 0;
}

static bool read_frames(Run *run, bool *more) {
    const Reading *reading = run->reading;
    uint8_t bytes[64 << 10];
    const ssize_t size = read(run->frames[0], bytes, sizeof bytes);
    *more = size > 0;
    bool ok = !*more || splitter_add(&run->splitter, (FacedBytes){bytes, (size_t)size}, run->error);
    for (FacedBytes image; ok && splitter_next(&run->splitter, &image); run->count++) {
        ok = reading->deliver(reading->context, image, run->duration, run->error);
        run->deadline = clock_seconds() + STALL_SECONDS + 1 / reading->fps;
        *run->complaint = '\0';
    }
    return ok;
}

// Until ffmpeg has closed both pipes, or `stop` is set.
static bool follow(Run *run) {
    const Reading *reading = run->reading;
    run->deadline = clock_seconds() + STUDY_SECONDS + STALL_SECONDS + 1 / reading->fps;
    for (bool has_log = true, has_frames = true; (has_log || has_frames) && !*reading->stop;) {
        struct pollfd pipes[] = {{.fd = has_log ? run->log[0] : -1, .events = POLLIN},
                                 {.fd = has_frames ? run->frames[0] : -1, .events = POLLIN}};
        poll(pipes, FACED_COUNT(pipes), 100);
        // The log goes first, since it gives the duration before the first frame.
        if (pipes[0].revents)
            has_log = read_log(run);
        else if (pipes[1].revents && !read_frames(run, &has_frames))
            return false;
        if (reading->source->kind != SOURCE_FILE && clock_seconds() > run->deadline)
            return faced_fail(run->error, FACED_UNAVAILABLE, "bad_camera",
                              "No picture from the camera: It has stalled.");
    }
    return true;
}

static bool explain(const Run *run, int status) {
    const char *complaint = run->complaint;
    if (run->reading->source->kind == SOURCE_FILE)
        return (status == 0 && run->count) || faced_fail(run->error, FACED_UNUSABLE, "bad_video",
                                                         "ffmpeg cannot read the video: %s",
                                                         *complaint ? complaint
                                                         : status   ? "It ended without saying why."
                                                                    : "It has no frames.");
    if (run->refused)
        return refuse_password(run->error);
    const bool lasts = run->lasts || run->reading->source->kind == SOURCE_WEBCAM;
    return faced_fail(run->error, lasts ? FACED_UNUSABLE : FACED_UNAVAILABLE, "bad_camera",
                      "No picture from the camera: %s",
                      *complaint ? complaint : "Its stream has ended.");
}

bool read_ffmpeg(const Reading *reading, FacedError *error) {
    Run run = {.reading = reading, .frames = {-1, -1}, .log = {-1, -1}, .error = error};
    bool ok = start(&run);
    if (ok) {
        ok = follow(&run);
        if (!ok || *reading->stop)
            kill(run.process, SIGKILL);
        int status = -1;
        waitpid(run.process, &status, 0);
        ok = ok && (*reading->stop || explain(&run, status));
    }
    close(run.frames[0]);
    close(run.log[0]);
    splitter_free(&run.splitter);
    return ok;
}
