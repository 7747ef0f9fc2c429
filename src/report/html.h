/* Text and numbers for a page. Whatever comes from a file goes through cv_html_text or
 * cv_html_name. */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum {
    CV_MAX_HTML_NAME = 200, /* bytes, before they are escaped */
    CV_MAX_HTML_TEXT = 8000,
};

typedef struct {
    char text[5 * CV_MAX_HTML_NAME + sizeof "<bdi>…</bdi>"];
} cv_html_snippet;

/* The length of the text, or of as many whole characters as fit in `limit` bytes. */
size_t cv_whole_characters(const char *text, size_t limit);

/* Escapes UTF-8 for an element or a quoted attribute; Jansson has checked all that a provenance
 * holds. Control characters become U+FFFD, and an ellipsis replaces what follows `limit` bytes. */
void cv_html_text(FILE *page, const char *text, size_t limit);

/* Likewise inside <bdi>, so that a right-to-left name does not reorder the text around it. */
cv_html_snippet cv_html_name(const char *name);

void cv_html_base64(FILE *page, const unsigned char *bytes, size_t size);

typedef struct {
    char text[40];
} cv_html_number;

cv_html_number cv_html_count(int64_t count);     /* 1,234,567 */
cv_html_number cv_html_real(double value);       /* 1,235, 1.235 or 1.235e+20 */
cv_html_number cv_html_percent(double share);    /* 12.3% */
cv_html_number cv_html_duration(double seconds); /* 12.3 ms */

static inline const char *cv_plural(int64_t count) {
    return count == 1 ? "" : "s";
}
