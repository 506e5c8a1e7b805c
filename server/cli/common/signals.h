// For the commands that run until they are stopped.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

// Gives a flag that SIGINT, SIGTERM and SIGHUP set. The same signal again ends the program at once.
// A closed pipe becomes an error of the write.
const atomic_bool *catch_signals(void);
// Until clock_seconds() reaches `deadline`. False if `stop` was set first. Safe on any thread.
bool wait_until(double deadline, const atomic_bool *stop);
