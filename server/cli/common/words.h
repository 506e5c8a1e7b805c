// Small helpers for what the commands read and print. Safe on any thread.
#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <stddef.h>

// In any case, with patterns such as @(a|b).
static inline bool matches(const char *pattern, const char *text) {
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}
