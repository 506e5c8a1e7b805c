// The process that decodes. It gives up its rights before it reads the first byte of a file.
#include "core/image/frame.h"
#include "server/sandbox/messages.h"
#include "server/sandbox/sandbox.h"

#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

static const int allowed_calls[] = {
    // The socket to the daemon. There is no other descriptor, and no way to make one.
    SCMP_SYS(recvfrom), SCMP_SYS(writev),
    // Memory.
    SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(mremap), SCMP_SYS(mprotect), SCMP_SYS(madvise),
    SCMP_SYS(munmap),
    // The HEVC and AV1 decoders start threads.
    SCMP_SYS(futex), SCMP_SYS(rseq), SCMP_SYS(set_robust_list), SCMP_SYS(sched_yield),
    SCMP_SYS(sched_getaffinity), SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack), SCMP_SYS(gettid), SCMP_SYS(getpid),
    // ThreadSanitizer's own thread would spin if it could not sleep.
    SCMP_SYS(nanosleep), SCMP_SYS(clock_gettime), SCMP_SYS(restart_syscall), SCMP_SYS(exit),
    SCMP_SYS(exit_group)};

// Other calls fail instead of killing, so that a newer library which merely tries one still works.
bool sandbox_confine(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    bool ok = filter && seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) == 0;
    for (size_t i = 0; ok && i < FACED_COUNT(allowed_calls); i++)
        ok = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0) == 0;
    // Threads, but no processes. A filter cannot see clone3's flags, so glibc is sent to clone.
    ok = ok &&
         seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
                          SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)) == 0 &&
         seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0) == 0 &&
         seccomp_load(filter) == 0;
    seccomp_release(filter);
    return ok;
}

static WorkerGreeting prepare(FacedPool **pool) {
    // A large image's memory goes back to the system as soon as it is freed.
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    // Stacks count towards the limit on memory, so their size must not follow `ulimit -s`.
    pthread_attr_t threads;
    pthread_attr_init(&threads);
    pthread_attr_setstacksize(&threads, 8 << 20);
    pthread_setattr_default_np(&threads);
    pthread_attr_destroy(&threads);
    // If the machine runs out of memory, the kernel should end a worker and not the daemon.
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
    faced_image_load_plugins();
    // Started now, its threads' stacks are not taken from the room for an image.
    *pool = faced_pool_new((int)sysconf(_SC_NPROCESSORS_ONLN), &(FacedError){0});
    size_t pages = 0;
    FILE *sizes = fopen("/proc/self/statm", "re");
    const bool measured = sizes && fscanf(sizes, "%*s %*s %*s %*s %*s %zu", &pages) == 1;
    if (sizes)
        fclose(sizes);
    return (WorkerGreeting){measured && sandbox_confine(), pages * (size_t)getpagesize()};
}

static void receive(void *data, size_t size) {
    for (ssize_t got; size; data = (char *)data + got, size -= (size_t)got)
        if ((got = recv(STDIN_FILENO, data, size, MSG_WAITALL)) <= 0)
            _exit(EXIT_SUCCESS);
}

// One call wakes the daemon once. If it is cut short, the daemon takes the worker for dead.
static void answer(const void *message, size_t size, const FacedImage *image) {
    const size_t bytes = (size_t)image->width * (size_t)image->height * (size_t)image->channels;
    const struct iovec parts[] = {{(void *)message, size}, {image->pixels, bytes}};
    if (writev(STDIN_FILENO, parts, 2) != (ssize_t)(size + bytes))
        _exit(EXIT_FAILURE);
}

static DecodeReply refusal(const FacedError *error) {
    DecodeReply reply = {.outcome = error->kind == FACED_UNSUPPORTED   ? UNSUPPORTED_FORMAT
                                    : error->kind == FACED_TOO_LARGE   ? IMAGE_TOO_LARGE
                                    : error->kind == FACED_UNAVAILABLE ? OUT_OF_MEMORY
                                                                       : BAD_IMAGE};
    snprintf(reply.message, sizeof reply.message, "%s", error->message);
    return reply;
}

static DecodeReply decode(const DecodeRequest *request, FacedBytes file, FacedPool *pool,
                          FacedImage *image) {
    FacedFrame frame;
    FacedError error;
    if (!faced_frame_of_file(file, request->max_pixels, &frame, &error))
        return refusal(&error);
    if (frame.memory > request->memory)
        return (DecodeReply){NEEDS_MEMORY, frame.width, frame.height, .memory = frame.memory};
    faced_pool_set_cores(pool, request->cores);
    const FacedDecodeOptions options = {request->channels, request->max_pixels, .pool = pool};
    if (!faced_image_decode(file, &options, image, NULL, &error))
        return refusal(&error);
    return (DecodeReply){DECODED, image->width, .height = image->height};
}

_Noreturn void sandbox_work(void) {
    FacedPool *pool;
    const WorkerGreeting greeting = prepare(&pool);
    FacedImage image = {0};
    answer(&greeting, sizeof greeting, &image);
    while (greeting.confined) {
        DecodeRequest request;
        receive(&request, sizeof request);
        uint8_t *file = faced_allocate_large(request.file_size + 1);
        if (!file)
            break;
        receive(file, request.file_size);
        const DecodeReply reply =
            decode(&request, (FacedBytes){file, request.file_size}, pool, &image);
        free(file);
        answer(&reply, sizeof reply, &image);
        faced_image_free(&image);
    }
    _exit(EXIT_FAILURE);
}
