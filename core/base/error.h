// How every call reports failure: it returns false or NULL, fills the caller's FacedError, and
// leaves nothing for the caller to free.
#pragma once

#include "core/faced.h"

void faced_error_set(FacedError *error, FacedErrorKind kind, const char *code, const char *format,
                     ...) __attribute__((format(printf, 4, 5)));

// Both are false, for `return faced_fail(...)`. As macros they let analysers see that.
#define faced_fail(...) (faced_error_set(__VA_ARGS__), faced_false())
#define faced_out_of_memory(error)                                                                 \
    faced_fail(error, FACED_UNAVAILABLE, "out_of_memory", "Out of memory. Try again later.")

static inline bool faced_false(void) {
    return false;
}

// Zeroed memory for free(), or NULL with the error set.
void *faced_allocate(size_t size, FacedError *error) __attribute__((malloc));
