#include "cli/messages.h"

#include <ctype.h>
#include <stdarg.h>

#include "cli/progress.h"

static bool notes_are_silent;
static bool warnings_are_silent;

static void print_clean(FILE *stream, const char *prefix, const char *format, va_list arguments) {
    char line[8192];
    vsnprintf(line, sizeof line, format, arguments);
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    erase_bar();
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
