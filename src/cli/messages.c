#include "cli/messages.h"

#include <ctype.h>
#include <stdarg.h>

static bool notes_are_silent;
static bool warnings_are_silent;

static void print_clean(FILE *stream, const char *prefix, const char *format, va_list arguments) {
    char line[8192];
    vsnprintf(line, sizeof line, format, arguments);
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    fprintf(stream, "%s%s\n", prefix, line);
}

void print_line(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_clean(stream, "", format, arguments);
    va_end(arguments);
}

void silence_notes(bool silent) {
    notes_are_silent = silent;
}

void print_note(const char *format, ...) {
    if (notes_are_silent)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_clean(stderr, "cudaverse: ", format, arguments);
    va_end(arguments);
}

void silence_warnings(void) {
    warnings_are_silent = true;
}

void print_warning(const char *format, ...) {
    if (warnings_are_silent)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_clean(stderr, "cudaverse: warning: ", format, arguments);
    va_end(arguments);
}

size_text format_size(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 999.5; unit++)
        amount /= 1024;
    size_text size;
    snprintf(size.text, sizeof size.text, "%.3g %s", amount, units[unit]);
    return size;
}
