#include "base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The length of the character at `text`, or 0 if Jansson takes none there for UTF-8. */
static size_t character_length(const char *text) {
    for (size_t length = 1; length <= 4 && text[length - 1]; length++) {
        json_t *character = json_stringn(text, length);
        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

static void release(void *holder) {
    json_decref(*(json_t **)holder);
}

json_t *cv_json_in(cv_arena *arena, json_t *value) {
    json_t **holder = (json_t **)cv_arena_object(arena, sizeof(json_t *), release);
    if (holder && value)
        return *holder = value;
    json_decref(value);
    cv_fail_allocating(arena->error);
    return NULL;
}

json_t *cv_json_text(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (!text || value)
        return value;
    char *mended = calloc(3 * strlen(text) + 1, 1);
    for (char *end = mended; mended && *text;) {
        size_t length = character_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, "\xEF\xBF\xBD");
        text += length ? length : 1;
    }
    value = json_string(mended);
    free(mended);
    return value;
}

json_t *cv_json_number(double number) {
    if (!isfinite(number))
        return json_null();
    bool whole = number == trunc(number) && fabs(number) <= 0x1p53;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

json_t *cv_json_checksum(uint64_t checksum) {
    return json_sprintf("%016" PRIx64, checksum);
}

char *cv_json_dump(const json_t *value) {
    /* Fifteen digits show 1e-06 as it was typed; seventeen are for when that loses bits. */
    char *text = json_dumps(value, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_t *reread = json_loads(text, 0, NULL);
    if (!json_equal(value, reread)) {
        free(text);
        text = json_dumps(value, JSON_INDENT(2));
    }
    char *line = NULL;
    if (text && asprintf(&line, "%s\n", text) < 0)
        line = NULL;
    json_decref(reread);
    free(text);
    return line;
}

/* A value on one line: an array's items with commas, an object's fields with their keys. */
static void write_plainly(FILE *stream, json_t *value) {
    const char *key = NULL;
    const char *separator = "";
    size_t index = 0;
    json_t *item = NULL;
    if (json_is_string(value)) {
        fputs(json_string_value(value), stream);
    } else if (json_is_array(value)) {
        json_array_foreach(value, index, item) {
            fputs(index > 0 ? ", " : "", stream);
            write_plainly(stream, item);
        }
    } else if (json_is_object(value)) {
        json_object_foreach(value, key, item) {
            fprintf(stream, "%s%s=", separator, key);
            write_plainly(stream, item);
            separator = " ";
        }
    } else {
        json_dumpf(value, stream, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    }
}

char *cv_json_plain(json_t *value) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream)
        return NULL;
    write_plainly(stream, value);
    fclose(stream);
    return text;
}
