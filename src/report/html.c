#include "report/html.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "cli/process.h"

enum {
    MAX_NAME = 200
};

void put_text(FILE *page, const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    for (int i = 0; i < 3 && length > 0 && (text[length] & 0xc0) == 0x80; i++)
        length--; /* to the start of a character */
    char *kept = format_text("%.*s", (int)length, text);
    json_t *valid = cv_json_text(kept);
    for (const unsigned char *c = (const unsigned char *)json_string_value(valid); *c; c++) {
        if (strchr("<>&\"'", *c))
            fprintf(page, "&#%d;", *c);
        else if (*c < ' ' || *c == 0x7f)
            fputs("\uFFFD", page);
        else
            fputc(*c, page);
    }
    fputs(text[length] ? "…" : "", page);
    json_decref(valid);
    free(kept);
}

void put_name(FILE *page, const char *name) {
    fputs("<bdi>", page);
    put_text(page, name, MAX_NAME);
    fputs("</bdi>", page);
}

void put_base64(FILE *page, const unsigned char *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc(at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=', page);
    }
}

short_text format_count(int64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    short_text grouped = {""};
    char *end = grouped.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return grouped;
}

short_text format_real(double value) {
    if (value >= 1e3 && value < 1e10)
        return format_count(llround(value));
    short_text real;
    snprintf(real.text, sizeof real.text, "%.4g", value);
    return real;
}

short_text format_percent(double share) {
    short_text percent = {"&lt;0.1%"};
    if (!(share > 0 && share < 0.0005))
        snprintf(percent.text, sizeof percent.text, "%.1f%%", 100 * share);
    return percent;
}

short_text format_duration(double seconds) {
    short_text duration;
    if (seconds < 0.9995)
        snprintf(duration.text, sizeof duration.text, "%.3g ms", seconds * 1e3);
    else
        snprintf(duration.text, sizeof duration.text, "%.*g s", seconds < 999.5 ? 3 : 6, seconds);
    return duration;
}
