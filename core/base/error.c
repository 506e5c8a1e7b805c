#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void faced_error_set(FacedError *error, FacedErrorKind kind, const char *code, const char *format,
                     ...) {
    error->kind = kind;
    error->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}
