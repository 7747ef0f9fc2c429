#include "io/text/utf8.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

bool cv_is_utf8(const char *text) {
    while (*text && (unsigned char)*text < 128)
        text++;
    if (!*text)
        return true;
    json_t *checked = json_string(text);
    const bool accepted = checked;
    json_decref(checked);
    return accepted;
}

const char *cv_as_utf8(const char *text, cv_arena *arena) {
    if (cv_is_utf8(text))
        return text;
    char *spelled = cv_arena_alloc(arena, (int64_t)strlen(text) + 1, 4);
    for (char *end = spelled; end && *text; text++)
        end += snprintf(end, 5, (unsigned char)*text < 128 ? "%c" : "\\x%X", (unsigned char)*text);
    return spelled ? spelled : "";
}

void cv_make_spaces_plain(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++) {
        const bool is_space = from[0] == '\xc2' && from[1] == '\xa0';
        *to++ = (char)(is_space ? ' ' : *from);
        from += is_space;
    }
    *to = '\0';
}
