/* Text and numbers for a page. Whatever comes from a file goes through put_text or put_name. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Safe in an element or a quoted attribute. Control characters and bytes that are not UTF-8 become
 * U+FFFD, and an ellipsis stands for whatever follows `limit` bytes. */
void put_text(FILE *page, const char *text, size_t limit);

/* Likewise, as an element, so that its direction of writing leaves the text around it alone. */
void put_name(FILE *page, const char *name);

void put_base64(FILE *page, const unsigned char *bytes, size_t size);

typedef struct {
    char text[40];
} short_text;

short_text format_count(int64_t count);     /* 1,234,567 */
short_text format_real(double value);       /* 1,235, 1.235 or 1.235e+20 */
short_text format_percent(double share);    /* 12.3% */
short_text format_duration(double seconds); /* 12.3 ms */

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

extern const char page_style[];
