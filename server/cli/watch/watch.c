// `faced watch` sends a source's frames to the daemon one at a time, and prints the visits.
#include "server/base/clock.h"
#include "server/base/names.h"
#include "server/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/common/dates.h"
#include "server/cli/common/remote.h"
#include "server/cli/common/signals.h"
#include "server/cli/watch/feed.h"
#include "server/cli/watch/journal.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

// The daemon forgets a source that is silent for that long, and no reply tells of its visits' ends.
enum { FORGET_SECONDS = 10, REPLY_SECONDS = 30, DEFAULT_FPS = 10, MAX_FPS = 60 };

typedef char Trouble[sizeof(FacedError)];

typedef struct {
    Remote *remote;
    Source source;
    double fps;
    const atomic_bool *stop;
    Journal journal;
    size_t sent;
    Trouble camera, daemon; // what was last said of each, or empty while all is well
} Watch;

// Says each trouble once, and says when it is over. A NULL error stands for none.
static void report(const Watch *watch, Trouble last, const FacedError *error, const char *over) {
    const char *message = error ? error->message : "";
    if (strcmp(last, message) != 0)
        terminal_line(stderr, "%s  %s: %s%s", time_for_people((double)time(NULL)).text,
                      watch->journal.source, error ? message : over, error ? " Trying again." : "");
    snprintf(last, sizeof(Trouble), "%s", message);
}

// Fails only if it is no use going on. While the daemon is away, a file waits and a camera's frames
// are dropped.
static bool send_frame(Watch *watch, const Frame *frame, double time) {
    Remote *remote = watch->remote;
    FacedError *error = &remote->error;
    const bool is_file = watch->journal.is_file;
    const TimeText stamp = time_for_api(time);
    remote->query[remote->query_size] = (HttpParameter){"source", watch->journal.source};
    remote->query[remote->query_size + 1] = (HttpParameter){"time", stamp.text};
    const ClientRequest request = {"POST",
                                   .path = {"collections", remote->arguments[0], "identify"},
                                   .query = remote->query,
                                   .content_type = "application/octet-stream",
                                   .body = faced_buffer_bytes(&frame->image),
                                   .patience = REPLY_SECONDS,
                                   .give_up = watch->stop};
    cJSON *reply;
    while (!remote_call(remote, request, &reply)) {
        const bool is_away = error->kind == FACED_UNAVAILABLE || error->kind == FACED_INTERNAL;
        const bool is_damaged = error->kind == FACED_UNUSABLE || error->kind == FACED_UNSUPPORTED;
        if (*watch->stop)
            return true;
        if (!(is_away || is_damaged) || (is_file && !watch->sent))
            return false;
        report(watch, watch->daemon, error, NULL);
        if (is_damaged || !wait_until(clock_seconds() + 1, watch->stop) || !is_file)
            return true;
    }
    report(watch, watch->daemon, NULL, "The daemon takes the frames again.");
    watch->sent++;
    const bool ok = journal_add(&watch->journal, reply, time, error);
    cJSON_Delete(reply);
    return ok;
}

static bool follow(Watch *watch, Feed *feed) {
    Journal *journal = &watch->journal;
    FacedError *error = &watch->remote->error;
    Frame frame = {0};
    bool ok = true;
    FeedNews news = FEED_QUIET;
    for (double due = 0; ok && news != FEED_ENDED && wait_until(due, watch->stop);) {
        news = feed_take(feed, &frame, error);
        ok = news != FEED_FAILED;
        if (news == FEED_LOST || news == FEED_FRAME)
            report(watch, watch->camera, news == FEED_LOST ? error : NULL,
                   "The camera sends pictures.");
        // Unless it is known when a video began, it has just ended: no frame is from the future.
        if (news == FEED_FRAME && isnan(journal->start))
            journal->start = floor((double)time(NULL) - frame.duration);
        if (news == FEED_FRAME && !journal->is_file)
            due = FACED_MAX(due + 1 / watch->fps, clock_seconds() + 0.5 / watch->fps);
        if (news == FEED_FRAME)
            ok = send_frame(watch, &frame, journal->start + frame.time);
        const double now = journal->is_file ? journal->start + frame.time : (double)time(NULL);
        ok = ok && (isnan(now) || journal_end(journal, now - FORGET_SECONDS, error));
        if (frame.duration > 0 && journal->is_file)
            terminal_progress("Watching", frame.time / frame.duration);
        else if (watch->sent && !*watch->camera && !*watch->daemon)
            journal_show(journal);
    }
    // ffmpeg takes a file that is cut short for a success.
    if (news == FEED_ENDED && frame.duration > frame.time + 1 / watch->fps + 2)
        terminal_line(stderr,
                      "The pictures end at %.0f of %.0f seconds. The file may be cut short.",
                      frame.time, frame.duration);
    faced_buffer_free(&frame.image);
    FacedError later;
    return journal_end(journal, INFINITY, ok ? error : &later) && ok;
}

static bool read_password(const char *path, char password[static SECRET_SIZE + 1],
                          FacedError *error) {
    FacedBuffer file = {0};
    FacedError cause;
    const bool ok =
        (faced_read_file(path, 1, &file, &cause) && faced_buffer_append(&file, "", 1, &cause)) ||
        faced_fail(error, FACED_INVALID, "unreadable", "--password-file: %.300s", cause.message);
    if (ok) {
        const char *text = (const char *)file.data + text_mark_size(faced_buffer_bytes(&file));
        snprintf(password, SECRET_SIZE + 1, "%.*s", (int)strcspn(text, "\r\n"), text);
    }
    faced_buffer_free(&file);
    return ok;
}

static bool find_source(Remote *remote, Source *source) {
    FacedError *error = &remote->error;
    char *argument = remote->arguments[1], from_file[SECRET_SIZE + 1];
    const char *text = argument ? argument : getenv("FACED_CAMERA_URL"),
               *path = remote_flag(remote, "password-file"),
               *password = path ? from_file : getenv("FACED_CAMERA_PASSWORD");
    // Were there no such flag, it would pass for --password-file, and be printed as a path.
    if (remote_flag(remote, "password"))
        return faced_fail(error, FACED_INVALID, "invalid_flag",
                          "Other users can read a command line. Give the password in "
                          "FACED_CAMERA_PASSWORD or --password-file.");
    if (!text || !*text)
        return faced_fail(error, FACED_INVALID, "invalid_source",
                          "Name a SOURCE, or set FACED_CAMERA_URL.");
    if ((path && !read_password(path, from_file, error)) ||
        !source_parse(text, password && *password ? password : NULL, source, error))
        return false;
    // From here on neither `ps` nor ffmpeg sees a secret.
    if (argument && source->kind != SOURCE_FILE)
        memset(argument, '*', strlen(argument));
    unsetenv("FACED_CAMERA_URL");
    unsetenv("FACED_CAMERA_PASSWORD");
    unsetenv("FACED_KEY");
    unsetenv("FACED_ADMIN_KEY");
    unsetenv("FFREPORT");
    if (source->kind != SOURCE_FILE)
        return true;
    // It is not repeated, since it may be a URL that lacks its scheme.
    struct stat status;
    if (stat(source->address, &status) != 0)
        return faced_fail(
            error, FACED_INVALID, "invalid_source",
            "The source is no URL such as rtsp://HOST/PATH, and cannot be read as a file: %s.",
            strerror(errno));
    source->kind = S_ISCHR(status.st_mode) ? SOURCE_WEBCAM : SOURCE_FILE;
    return !S_ISDIR(status.st_mode) ||
           faced_fail(error, FACED_INVALID, "invalid_source",
                      "The source is a folder. `faced identify` takes those.");
}

static bool read_flags(Watch *watch) {
    Remote *remote = watch->remote;
    FacedError *error = &remote->error;
    const char *fps = remote_flag(remote, "fps"), *start = remote_flag(remote, "start"),
               *name = remote_flag(remote, "source");
    const bool is_file = watch->source.kind == SOURCE_FILE;
    watch->journal = (Journal){.source = name ? name : watch->source.name,
                               .json = remote_flag(remote, "json"),
                               .arrivals = remote_flag(remote, "arrivals"),
                               .is_file = is_file,
                               .start = is_file ? NAN : 0};
    if (fps && !(text_to_number(fps, &watch->fps) && watch->fps >= 0.1 && watch->fps <= MAX_FPS))
        return faced_fail(error, FACED_INVALID, "invalid_flag", "--fps must be from 0.1 to %d.",
                          MAX_FPS);
    if (!start)
        return true;
    int64_t began;
    if (!is_file)
        return faced_fail(error, FACED_INVALID, "invalid_flag", "--start is only for a file.");
    if (!date_parse(start, ORDER_UNKNOWN, DAY_START, &began, error))
        return false;
    // The daemon allows a day for clocks and zones that are wrong.
    if (began < 0 || began > time(NULL) + SECONDS_PER_DAY)
        return faced_fail(
            error, FACED_INVALID, "invalid_flag",
            "--start is when the recording began, so it must lie between 1970 and now.");
    watch->journal.start = (double)began;
    return true;
}

static bool watch_source(Remote *remote) {
    Watch watch = {.remote = remote, .fps = DEFAULT_FPS};
    // A URL in the collection's place must not travel to the daemon and its log.
    if (!collection_name_check(remote->arguments[0], &remote->error) ||
        !find_source(remote, &watch.source) || !read_flags(&watch))
        return false;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return faced_out_of_memory(&remote->error);
    watch.stop = catch_signals();
    const Reading reading = {
        .source = &watch.source, .fps = watch.fps, .insecure = remote_flag(remote, "insecure")};
    const bool by_ourselves = watch.source.kind == SOURCE_HTTP && !remote_flag(remote, "ffmpeg");
    Feed *feed = feed_start(reading, by_ourselves ? read_http : read_ffmpeg, &remote->error);
    if (!feed)
        return false;
    const bool ok = follow(&watch, feed);
    feed_close(feed);
    if (ok)
        terminal_line(stderr, "Sent %zu frames of %s. Visits: %zu named, %zu not.", watch.sent,
                      watch.journal.source, watch.journal.named, watch.journal.unknown);
    journal_free(&watch.journal);
    return ok;
}

static const RemoteCommand watch_command = {
    .usage = "watch COLLECTION [SOURCE]",
    .description =
        "Sends the frames of a camera or a video, and prints each visit when it ends. SOURCE is "
        "an\n"
        "MJPEG or snapshot URL or, through the ffmpeg program, an RTSP URL, a file or a webcam.\n"
        "It connects again to a camera or a daemon that is lost, until it is stopped.\n\n"
        "Other users can read a command line. Give a camera's password in FACED_CAMERA_PASSWORD "
        "or\n"
        "--password-file, or its whole URL in FACED_CAMERA_URL.",
    .example = "faced watch staff rtsp://admin@192.0.2.7/stream --source 'front door'\n"
               "  faced watch staff recording.mp4 --json",
    .flags =
        {
            {"source", "NAME", "what to call the camera in sightings and events", FLAG_LOCAL},
            {"group", "NAME", "search only this group", FLAG_SENT},
            {"fps", "N", "the most frames a second to send (10)", FLAG_LOCAL},
            {"arrivals", NULL, "also print each visit as soon as it has a name", FLAG_LOCAL},
            {"json", NULL, "print a line of JSON for each", FLAG_LOCAL},
            {"start", "TIME", "when a file's recording began", FLAG_LOCAL},
            {"password-file", "FILE", "holds the camera's password", FLAG_LOCAL},
            {"password", "TEXT", "is refused, since other users could read it", FLAG_LOCAL},
            {"insecure", NULL, "take any certificate from an https camera", FLAG_LOCAL},
            {"ffmpeg", NULL, "read an http URL through ffmpeg, as HLS needs", FLAG_LOCAL},
            {"min-confidence", "SHARE", "how sure the detector must be of a face", FLAG_SENT},
            {"max-faces", "N", "only the N largest faces of a frame", FLAG_SENT},
        },
    .run = watch_source,
};

int command_watch(int argc, char **argv) {
    return remote_run(&watch_command, argc, argv);
}
