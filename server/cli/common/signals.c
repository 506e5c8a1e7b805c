#include "server/cli/common/signals.h"

#include "core/base/common.h"
#include "server/base/clock.h"

#include <signal.h>
#include <unistd.h>

static atomic_bool stopped;

static void on_signal(int number) {
    (void)number;
    stopped = true;
}

const atomic_bool *catch_signals(void) {
    const struct sigaction action = {.sa_handler = on_signal,
                                     .sa_flags = SA_RESTART | SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) // as it is under nohup
        sigaction(SIGHUP, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    return &stopped;
}

bool wait_until(double deadline, const atomic_bool *stop) {
    for (double left; !*stop && (left = deadline - clock_seconds()) > 0;)
        usleep((useconds_t)(FACED_MIN(left, 0.05) * 1e6));
    return !*stop;
}
