#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void faced_error_set(FacedError *error, FacedErrorKind kind, const char *code, const char *format,
                     ...) {
    error->kind = kind;
    error->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void *faced_allocate(size_t size, FacedError *error) {
    void *memory = calloc(1, size);
    if (!memory)
        faced_out_of_memory(error);
    return memory;
}
