#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>

cv_status cv_fail(cv_error *error, cv_status status, const char *format, ...) {
    if (error->status != CV_OK)
        return error->status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return status;
}
