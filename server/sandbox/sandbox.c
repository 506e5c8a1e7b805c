// The daemon's side: it starts workers, limits their memory and time, and checks what they answer.
//
// Starting a worker takes some milliseconds, so idle ones are kept. A worker that a file has taken
// over could read or forge the images that it gets later, so it only ever serves one key.
#include "server/sandbox/sandbox.h"

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/sandbox/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_IDLE = 8 };
// A decode may take these seconds, and one more for each so many bytes of its memory. That is
// several times what HEIC takes on a small ARM board.
enum { BASE_SECONDS = 5, BYTES_PER_SECOND = 5 << 20 };
// Room beside the image, for a decoder's tables and for the stacks of its threads.
enum { SPARE_BYTES = 48 << 20, SPARE_PER_CORE = 4 << 20 };
// How often a wait for the worker looks at the clock and at the client.
static const struct timeval check_interval = {.tv_usec = 250000};

typedef struct {
    pid_t pid;
    int socket;
    int64_t owner;
    size_t reserved; // 0 until it has greeted
} Worker;

struct Sandbox {
    int64_t max_pixels;
    size_t spare;
    pthread_mutex_t mutex; // guards the rest, and no other lock is taken under it
    Worker idle[MAX_IDLE]; // the longest idle first
    int idle_count;
};

// One request to a worker.
typedef struct {
    Worker worker;
    const BudgetShare *share;
    int seconds;
    double deadline;
    FacedError *error;
} Job;

Sandbox *sandbox_new(int64_t max_pixels, FacedError *error) {
    Sandbox *sandbox = faced_allocate(sizeof *sandbox, error);
    if (!sandbox)
        return NULL;
    const size_t cores = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    *sandbox = (Sandbox){max_pixels, SPARE_BYTES + cores * SPARE_PER_CORE,
                         .mutex = PTHREAD_MUTEX_INITIALIZER};
    return sandbox;
}

static void end_worker(Worker worker) {
    kill(worker.pid, SIGKILL);
    waitpid(worker.pid, NULL, 0);
    close(worker.socket);
}

void sandbox_free(Sandbox *sandbox) {
    for (int i = 0; sandbox && i < sandbox->idle_count; i++)
        end_worker(sandbox->idle[i]);
    free(sandbox);
}

// The daemon's environment may hold keys and passwords, so a worker gets only what finds libraries.
static int spawn(pid_t *pid, int socket) {
    static const char *const inherited[] = {"LD_LIBRARY_PATH=", "LIBHEIF_PLUGIN_PATH="};
    char *environment[FACED_COUNT(inherited) + 2] = {"OPENBLAS_NUM_THREADS=1"};
    size_t count = 1;
    for (char **variable = environ; *variable && count <= FACED_COUNT(inherited); variable++)
        for (size_t i = 0; i < FACED_COUNT(inherited); i++)
            if (strncmp(*variable, inherited[i], strlen(inherited[i])) == 0)
                environment[count++] = *variable;

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int status = ENOMEM;
    if (posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
        posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO) == 0 &&
        posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1) == 0)
        status = posix_spawn(pid, "/proc/self/exe", &files, NULL,
                             (char *[]){"faced", SANDBOX_ARGUMENT, NULL}, environment);
    posix_spawn_file_actions_destroy(&files);
    return status;
}

static bool cannot_start(FacedError *error, const char *cause) {
    log_message(LOG_LEVEL_WARNING, "Cannot start a decoder: %s.", cause);
    return faced_fail(error, FACED_UNAVAILABLE, "decoder_unavailable",
                      "The server cannot start a decoder (%s). Try again, or send a JPEG.", cause);
}

static bool start_worker(Worker *worker, FacedError *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        worker->socket = ends[0];
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &check_interval, sizeof check_interval);
        setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &check_interval, sizeof check_interval);
        const int status = spawn(&worker->pid, ends[1]);
        close(ends[1]);
        if (status == 0)
            return true;
        close(ends[0]);
        errno = status;
    }
    return cannot_start(error, strerror(errno));
}

static Worker remove_idle(Sandbox *sandbox, int position) {
    Worker *place = &sandbox->idle[position], worker = *place;
    memmove(place, place + 1, (size_t)(--sandbox->idle_count - position) * sizeof *place);
    return worker;
}

static bool take_worker(Sandbox *sandbox, int64_t owner, Worker *worker, FacedError *error) {
    *worker = (Worker){.owner = owner};
    pthread_mutex_lock(&sandbox->mutex);
    for (int i = sandbox->idle_count - 1; i >= 0 && !worker->pid; i--)
        if (sandbox->idle[i].owner == owner)
            *worker = remove_idle(sandbox, i);
    pthread_mutex_unlock(&sandbox->mutex);
    if (worker->pid && waitpid(worker->pid, NULL, WNOHANG) == 0)
        return true;
    if (worker->pid) // it has died since its last job
        close(worker->socket);
    worker->reserved = 0;
    return start_worker(worker, error);
}

static void keep_worker(Sandbox *sandbox, Worker worker) {
    pthread_mutex_lock(&sandbox->mutex);
    const Worker oldest = sandbox->idle_count == MAX_IDLE ? remove_idle(sandbox, 0) : (Worker){0};
    sandbox->idle[sandbox->idle_count++] = worker;
    pthread_mutex_unlock(&sandbox->mutex);
    if (oldest.pid)
        end_worker(oldest);
}

static bool worker_failed(const Job *job) {
    log_message(LOG_LEVEL_WARNING, "A decoder crashed, or ran out of memory.");
    return faced_fail(job->error, FACED_UNUSABLE, "bad_image",
                      "The decoder crashed on this file, or ran out of memory. Save it as a JPEG.");
}

// Sends or receives exactly `size` bytes.
static bool transfer(const Job *job, bool sending, void *data, size_t size) {
    while (size) {
        const ssize_t moved = sending ? send(job->worker.socket, data, size, MSG_NOSIGNAL)
                                      : recv(job->worker.socket, data, size, MSG_WAITALL);
        if (moved > 0) {
            data = (char *)data + moved;
            size -= (size_t)moved;
        } else if (moved == 0 || (errno != EAGAIN && errno != EINTR)) {
            return worker_failed(job);
        }
        if (size && !budget_check(job->share, job->error))
            return false;
        if (size && clock_seconds() > job->deadline) {
            log_message(LOG_LEVEL_WARNING, "A decoder was stopped after %d s.", job->seconds);
            return faced_fail(job->error, FACED_UNUSABLE, "bad_image",
                              "The file was still not decoded after %d seconds. Save it as a JPEG.",
                              job->seconds);
        }
    }
    return true;
}

static bool await_greeting(Job *job) {
    WorkerGreeting greeting;
    if (!transfer(job, false, &greeting, sizeof greeting)) // no fault of the file's
        return budget_check(job->share, job->error) &&
               cannot_start(job->error, "it ended or hung before it was ready");
    job->worker.reserved = greeting.reserved;
    return greeting.confined ||
           faced_fail(job->error, FACED_UNSUPPORTED, "unsupported_format",
                      "This server cannot confine a decoder with seccomp, so it reads only JPEG. "
                      "Send a JPEG.");
}

static bool limit_memory(const Job *job, size_t bytes) {
    struct rlimit limit;
    getrlimit(RLIMIT_DATA, &limit);
    limit.rlim_cur = FACED_MIN(job->worker.reserved + bytes, limit.rlim_max);
#ifdef FACED_SANITIZED // which holds on to freed memory
    limit.rlim_cur = limit.rlim_max;
#endif
    return prlimit(job->worker.pid, RLIMIT_DATA, &limit, NULL) == 0 ||
           cannot_start(job->error, strerror(errno));
}

static bool refuse(const Job *job, const DecodeReply *reply) {
    const int length = sizeof reply->message - 1;
    FacedError *error = job->error;
    switch (reply->outcome) {
    case BAD_IMAGE:
        return faced_fail(error, FACED_UNUSABLE, "bad_image", "%.*s", length, reply->message);
    case UNSUPPORTED_FORMAT:
        return faced_fail(error, FACED_UNSUPPORTED, "unsupported_format", "%.*s", length,
                          reply->message);
    case IMAGE_TOO_LARGE:
        return faced_fail(error, FACED_TOO_LARGE, "image_too_large", "%.*s", length,
                          reply->message);
    case OUT_OF_MEMORY:
        return faced_fail(error, FACED_TOO_LARGE, "image_too_large",
                          "Decoding the file takes more memory than its size should. Save it as a "
                          "JPEG.");
    default:
        return worker_failed(job);
    }
}

// Whether a worker's account of an image could be true.
static bool is_plausible(const DecodeReply *reply, const DecodeRequest *request) {
    const int64_t pixels = (int64_t)reply->width * reply->height;
    if (reply->width < 1 || reply->height < 1 || pixels > request->max_pixels)
        return false;
    return reply->outcome == DECODED ? (size_t)pixels * request->channels <= request->memory
                                     : reply->memory <= (size_t)pixels * FACED_MOST_PIXEL_MEMORY;
}

bool sandbox_decode(Sandbox *sandbox, const BudgetShare *share, FacedBytes file, int channels,
                    int cores, size_t *memory, FacedImage *image, FacedError *error) {
    *image = (FacedImage){0};
    Job job = {.share = share, .error = error};
    if (!take_worker(sandbox, share->owner, &job.worker, error))
        return false;
    job.seconds = BASE_SECONDS + (int)((*memory + file.size) / BYTES_PER_SECOND);
    job.deadline = clock_seconds() + job.seconds;
    // The figure for memory is an estimate, and some decoders copy the file.
    const size_t allowance = sandbox->spare + *memory + *memory / 2 + 3 * file.size;

    DecodeRequest request = {file.size, *memory, sandbox->max_pixels, channels, cores};
    DecodeReply reply = {0};
    bool ok = (job.worker.reserved || await_greeting(&job)) && limit_memory(&job, allowance) &&
              transfer(&job, true, &request, sizeof request) &&
              transfer(&job, true, (void *)file.data, file.size) &&
              transfer(&job, false, &reply, sizeof reply);
    const bool answered = ok;
    if (ok && reply.outcome != DECODED && reply.outcome != NEEDS_MEMORY) {
        ok = refuse(&job, &reply);
    } else if (ok && !is_plausible(&reply, &request)) {
        ok = worker_failed(&job);
    } else if (ok && reply.outcome == DECODED) {
        ok = faced_image_allocate(image, reply.width, reply.height, channels, error) &&
             transfer(&job, false, image->pixels, (size_t)reply.width * reply.height * channels);
    } else if (ok) {
        *image = (FacedImage){.width = reply.width, .height = reply.height};
        *memory = reply.memory;
    }
    // After a refusal the two sides are still in step, so the worker can go on.
    if (ok || (answered && reply.outcome >= BAD_IMAGE && reply.outcome <= IMAGE_TOO_LARGE))
        keep_worker(sandbox, job.worker);
    else
        end_worker(job.worker);
    if (!ok)
        faced_image_free(image);
    return ok;
}
