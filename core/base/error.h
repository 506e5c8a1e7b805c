// How every call reports failure: it returns false or NULL, fills the caller's FacedError, and
// leaves nothing for the caller to free.
#pragma once

#include <stdbool.h>

// Whose fault a failure is, which decides what the caller can do about it.
typedef enum {
    FACED_INTERNAL,        // ours
    FACED_INVALID,         // an argument is malformed
    FACED_UNSUPPORTED,     // a format that we do not read
    FACED_UNUSABLE,        // well-formed, but unfit for the job
    FACED_TOO_LARGE,       // past a stated limit
    FACED_NOT_FOUND,       // no such thing
    FACED_CONFLICT,        // clashes with what exists
    FACED_UNAUTHENTICATED, // the caller is not known
    FACED_FORBIDDEN,       // the caller may not do this
    FACED_UNAVAILABLE,     // may succeed later
    FACED_NO_SPACE,        // the disk is full
} FacedErrorKind;

typedef struct {
    FacedErrorKind kind;
    const char *code;  // stable and static, such as "no_face"
    char message[400]; // names the cause and the remedy
} FacedError;

void faced_error_set(FacedError *error, FacedErrorKind kind, const char *code, const char *format,
                     ...) __attribute__((format(printf, 4, 5)));

// Both are false, for `return faced_fail(...)`. As macros they let analysers see that.
#define faced_fail(...) (faced_error_set(__VA_ARGS__), faced_false())
#define faced_out_of_memory(error)                                                                 \
    faced_fail(error, FACED_UNAVAILABLE, "out_of_memory", "Out of memory. Try again later.")

static inline bool faced_false(void) {
    return false;
}
