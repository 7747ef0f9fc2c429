#include "report/html.h"

#include <inttypes.h>

#include "base/scalars.h"

size_t cv_whole_characters(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

/* `to` needs room for 5 bytes for each of `limit`, an ellipsis and a NUL. Returns the text's end.
 */
static char *escape(char *to, const char *text, size_t limit) {
    const size_t length = cv_whole_characters(text, limit);
    for (const char *c = text; c < text + length; c++) {
        if (strchr("<>&\"'", *c))
            to += snprintf(to, sizeof "&#00;", "&#%d;", *c);
        else if ((unsigned char)*c < ' ' || *c == 0x7f)
            to = stpcpy(to, "\uFFFD");
        else
            *to++ = *c;
    }
    return stpcpy(to, text[length] ? "…" : "");
}

void cv_html_text(FILE *page, const char *text, size_t limit) {
    char escaped[5 * CV_MAX_HTML_TEXT + sizeof "…"];
    escape(escaped, text, cv_min((int64_t)limit, CV_MAX_HTML_TEXT));
    fputs(escaped, page);
}

cv_html_snippet cv_html_name(const char *name) {
    cv_html_snippet html;
    stpcpy(escape(stpcpy(html.text, "<bdi>"), name, CV_MAX_HTML_NAME), "</bdi>");
    return html;
}

void cv_html_base64(FILE *page, const unsigned char *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = 0; i < 3; i++)
            bits = bits << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            putc_unlocked(at + i <= size ? digits[bits >> (18 - 6 * i) & 63] : '=', page);
    }
}

cv_html_number cv_html_count(int64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    cv_html_number grouped = {""};
    char *end = grouped.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    return grouped;
}

cv_html_number cv_html_real(double value) {
    if (value >= 1e3 && value < 1e10)
        return cv_html_count(llround(value));
    cv_html_number real;
    snprintf(real.text, sizeof real.text, "%.4g", value);
    return real;
}

cv_html_number cv_html_percent(double share) {
    cv_html_number percent = {"&lt;0.1%"};
    if (!(share > 0 && share < 0.0005))
        snprintf(percent.text, sizeof percent.text, "%.1f%%", 100 * share);
    return percent;
}

cv_html_number cv_html_duration(double seconds) {
    cv_html_number duration;
    if (seconds < 0.9995)
        snprintf(duration.text, sizeof duration.text, "%.3g ms", seconds * 1e3);
    else
        snprintf(duration.text, sizeof duration.text, "%.*g s", seconds < 999.5 ? 3 : 6, seconds);
    return duration;
}
