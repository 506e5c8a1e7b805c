// Time. Safe on any thread.
#pragma once

#include <pthread.h>
#include <stdbool.h>

// Seconds on a clock that never jumps.
double clock_seconds(void);
// Waits for the condition until clock_seconds() reaches `deadline`. False if it did.
bool clock_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, double deadline);
