#include "cli/messages.h"

#include <ctype.h>
#include <stdarg.h>

#include "cli/progress.h"

message_level least_printed;

void print_line(FILE *stream, const char *format, ...) {
    char line[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    erase_bar();
    fprintf(stream, "%s\n", line);
}

void print_warning(const char *text) {
    if (least_printed <= WARNINGS)
        print_line(stderr, "cudaverse: warning: %s", text);
}
