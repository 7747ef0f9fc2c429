#include "cli/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/messages.h"
#include "cli/process.h"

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

json_t *text_value(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (!text || value)
        return value;
    char *mended = allocate_zeroed(3 * strlen(text) + 1);
    for (char *end = mended; *text;) {
        size_t length = character_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, "\xEF\xBF\xBD");
        text += length ? length : 1;
    }
    value = json_string(mended);
    free(mended);
    return value;
}

json_t *number_value(double number) {
    if (!isfinite(number))
        return json_null();
    bool whole = number == trunc(number) && fabs(number) <= 0x1p53;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

json_t *seconds_value(double seconds) {
    return json_real(round(seconds * 1e6) / 1e6);
}

json_t *checksum_value(uint64_t checksum) {
    return json_sprintf("%016" PRIx64, checksum);
}

json_t *gpu_value(const cv_gpu *gpu, int ordinal) {
    return json_pack("{s:i, s:o, s:o, s:I}", "ordinal", ordinal, "name", text_value(gpu->name),
                     "compute_capability", json_sprintf("%d.%d", gpu->major, gpu->minor),
                     "total_bytes", (json_int_t)gpu->total_bytes);
}

json_t *cuda_version_value(int version) {
    return version ? json_sprintf("%d.%d", version / 1000, version % 1000 / 10) : json_null();
}

char *dump_json(const json_t *value) {
    /* Fifteen digits show 1e-06 as it was typed; seventeen are for when that loses bits. */
    char *text = json_dumps(value, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_t *reread = json_loads(text, 0, NULL);
    if (!json_equal(value, reread)) {
        free(text);
        text = json_dumps(value, JSON_INDENT(2));
    }
    char *line = format_text("%s\n", text);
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

char *plain_text(json_t *value) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = require_memory(open_memstream(&text, &length));
    write_plainly(stream, value);
    fclose(stream);
    return require_memory(text);
}

void print_json(const json_t *value) {
    char *text = dump_json(value);
    fputs(text, stdout);
    free(text);
}

static void print_field(const char *key, json_t *value) {
    char *text = plain_text(value);
    if (*text && !json_is_null(value))
        print_line(stdout, "%-23s%s", key, text);
    free(text);
}

void print_fields(json_t *object) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        if (!json_is_object(json_array_get(value, 0))) {
            print_field(key, value);
            continue;
        }
        for (size_t i = 0; i < json_array_size(value); i++)
            print_field(i == 0 ? key : "", json_array_get(value, i));
    }
}
