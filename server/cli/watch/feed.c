#include "server/cli/watch/feed.h"

#include "server/base/clock.h"
#include "server/cli/common/signals.h"

#include <stdlib.h>

static const double MOMENT = 0.1, FIRST_PAUSE = 0.5, LONGEST_PAUSE = 10;

struct Feed {
    Reading reading;
    bool (*read)(const Reading *, FacedError *);
    pthread_t thread;
    atomic_bool stop;
    size_t count;         // of the frames so far; the thread's own
    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    Frame frame;
    bool has_frame;
    FeedNews news;
    bool news_is_older; // than the frame, so that a slow taker still hears of a short break
    FacedError error;
};

static bool deliver(void *context, FacedBytes image, double duration, FacedError *error) {
    Feed *feed = context;
    const bool is_file = feed->reading.source->kind == SOURCE_FILE;
    const double now = clock_unix_time();
    pthread_mutex_lock(&feed->lock);
    while (is_file && feed->has_frame && !feed->stop)
        pthread_cond_wait(&feed->changed, &feed->lock);
    Frame *frame = &feed->frame;
    frame->time = is_file ? (double)feed->count / feed->reading.fps : now;
    frame->duration = duration;
    frame->image.size = 0;
    const bool ok = feed->has_frame =
        faced_buffer_append(&frame->image, image.data, image.size, error);
    feed->news_is_older = feed->news != FEED_QUIET;
    feed->count++;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
    return ok;
}

static void *run(void *context) {
    Feed *feed = context;
    FeedNews news;
    double pause = FIRST_PAUSE;
    do {
        const size_t before = feed->count;
        FacedError error = {0};
        const bool ok = feed->read(&feed->reading, &error);
        // A camera that has never worked is not asked again with a password that it has refused,
        // which could lock the account. One that has worked may be starting up.
        const bool may_pass = feed->reading.source->kind != SOURCE_FILE &&
                              (feed->count || error.kind == FACED_UNAVAILABLE);
        news = ok ? FEED_ENDED : may_pass ? FEED_LOST : FEED_FAILED;
        pause = feed->count > before ? FIRST_PAUSE : FACED_MIN(2 * pause, LONGEST_PAUSE);
        pthread_mutex_lock(&feed->lock);
        feed->news = news;
        feed->news_is_older = false;
        feed->error = error;
        pthread_cond_broadcast(&feed->changed);
        pthread_mutex_unlock(&feed->lock);
    } while (news == FEED_LOST && wait_until(clock_seconds() + pause, &feed->stop));
    return NULL;
}

Feed *feed_start(Reading reading, bool (*read)(const Reading *, FacedError *), FacedError *error) {
    Feed *feed = faced_allocate(sizeof *feed, error);
    if (!feed)
        return NULL;
    reading.stop = &feed->stop;
    reading.deliver = deliver;
    reading.context = feed;
    feed->reading = reading;
    feed->read = read;
    feed->news = FEED_QUIET;
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->changed, NULL);
    if (pthread_create(&feed->thread, NULL, run, feed) == 0)
        return feed;
    free(feed);
    faced_error_set(error, FACED_UNAVAILABLE, "no_thread", "Cannot start a thread.");
    return NULL;
}

FeedNews feed_take(Feed *feed, Frame *frame, FacedError *error) {
    const double deadline = clock_seconds() + MOMENT;
    pthread_mutex_lock(&feed->lock);
    while (!feed->has_frame && feed->news == FEED_QUIET &&
           clock_wait(&feed->changed, &feed->lock, deadline))
        continue;
    const FeedNews news = feed->has_frame && !feed->news_is_older ? FEED_FRAME : feed->news;
    if (news == FEED_FRAME) {
        const Frame spare = *frame;
        *frame = feed->frame;
        feed->frame = spare;
        feed->has_frame = false;
        pthread_cond_broadcast(&feed->changed);
    } else if (news != FEED_QUIET) {
        *error = feed->error;
        feed->news = FEED_QUIET;
        feed->news_is_older = false;
    }
    pthread_mutex_unlock(&feed->lock);
    return news;
}

void feed_close(Feed *feed) {
    pthread_mutex_lock(&feed->lock);
    feed->stop = true;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
    pthread_join(feed->thread, NULL);
    pthread_cond_destroy(&feed->changed);
    pthread_mutex_destroy(&feed->lock);
    faced_buffer_free(&feed->frame.image);
    free(feed);
}
