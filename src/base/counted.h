/* Counts as messages show them. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    char text[80];
} cv_count_text;

/* Such as "9,412", whatever the locale. The count is not negative. */
static inline cv_count_text cv_with_commas(int64_t count) {
    char digits[24];
    cv_count_text shown = {""};
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    for (int at = 0, end = 0; at < length; at++) {
        if (at > 0 && (length - at) % 3 == 0)
            shown.text[end++] = ',';
        shown.text[end++] = digits[at];
    }
    return shown;
}

/* Such as "1 row" or "9,412 rows", for a noun whose plural adds an s. */
static inline cv_count_text cv_counted(int64_t count, const char *noun) {
    cv_count_text shown;
    snprintf(shown.text, sizeof shown.text, "%.26s %.48s%s", cv_with_commas(count).text, noun,
             count == 1 ? "" : "s");
    return shown;
}
